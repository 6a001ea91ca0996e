//! The traps that the probe modules leave out.

use crate::rig::{ENTITIES, Int, RESULT, Rig, Str, with_files};
use qvm_runtime::FaultKind;
use qvm_server::Dialect;
use qvm_syscalls::services::{Network, Served};
use qvm_syscalls::{BStr, Catalog, ModuleKind, Provider, abi::NetAddress};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::mpsc::{Sender, channel};

#[test]
fn every_qagame_trap_is_served() {
    let mut rig = Rig::each(Dialect::Urt).into_iter().next_back().unwrap();
    for trap in Catalog::new(ModuleKind::Qagame, Dialect::Urt).iter() {
        let error = rig.try_trap(trap.number.0, &[Int(0); 16]).err();
        let kind = error.as_ref().map(|error| error.fault().unwrap().kind());
        let is_left_out = trap.provider == Provider::Nothing || trap.is_extension();
        assert_eq!(
            matches!(kind, Some(FaultKind::UnboundTrap(..))),
            is_left_out,
            "{}",
            trap.name
        );
    }
}

#[test]
fn snapping_takes_ties_to_even() {
    for (dialect, zero) in [(Dialect::Q3, 0.0), (Dialect::Urt, -0.0)] {
        for mut rig in Rig::each(dialect) {
            let bits = |value: f32| value.to_bits() as i32;
            rig.put(RESULT, &[0.5, 2.5, -0.5].map(bits));
            rig.trap(42, &[Int(RESULT)]);
            assert_eq!(
                [0, 4, 8].map(|at| rig.word(RESULT + at)),
                [0.0, 2.0, zero].map(bits)
            );
        }
    }
}

#[test]
fn trap_600_in_quake_3_names_urban_terror() {
    for mut rig in Rig::each(Dialect::Q3) {
        let fault = rig.fault(600, &[Str("127.0.0.1"), Int(RESULT)]).to_string();
        assert_eq!(
            fault,
            "unbound trap 600: G_NET_STRINGTOADR is in the urt dialect, not in q3"
        );
    }
}

#[test]
fn the_error_trap_aborts_with_its_text_escaped() {
    for mut rig in Rig::each(Dialect::Q3) {
        let fault = rig.fault(1, &[Str("no\x1b[2J spawn\n")]);
        assert_eq!(
            fault.to_string(),
            r"the module reported an error: no\u{1b}[2J spawn"
        );
    }
}

struct Wire(Sender<String>);

impl Network for Wire {
    fn resolve(&mut self, name: &BStr, address: &mut NetAddress) -> Served<bool> {
        *address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1).into();
        Ok(name == "auth")
    }

    fn send(&mut self, socket: i32, datagram: &[u8], to: &BStr) -> Served {
        self.0
            .send(format!("{socket} {} {to}", BStr::new(datagram)))
            .unwrap();
        Ok(())
    }
}

#[test]
fn urban_terror_reaches_its_auth_server_through_the_network_service() {
    for mut rig in Rig::each(Dialect::Urt) {
        assert_eq!(rig.trap(600, &[Str("auth"), Int(RESULT)]), 0);
        let (sender, sent) = channel();
        rig.server.set_network(Wire(sender));
        assert_eq!(rig.trap(600, &[Str("auth"), Int(RESULT)]), 1);
        rig.trap(601, &[Int(1), Int(5), Str("hello there"), Str("auth")]);
        assert_eq!(Vec::from_iter(sent.try_iter()), ["1 hello auth"]);
        rig.assert_refused(602, &[], "G_SYS_STARTPROCESS");

        rig.server.auth_packet(b"AUTH:SV 1").unwrap();
        rig.server.run(11, &[]).unwrap();
        assert_eq!(rig.log.take(), "(= 0 AUTH:SV)(; 0 AUTH:SV)");
    }
}

#[test]
fn dropping_a_client_tells_the_game_once() {
    for (mut rig, trap) in Rig::each(Dialect::Urt).into_iter().zip([16, 603]) {
        assert_eq!([rig.trap(34, &[]), rig.trap(34, &[])], [0, 1]);
        rig.trap(21, &[Int(1), Str(r"\name\bot")]);
        rig.trap(20, &[Int(1), Int(RESULT), Int(64)]);
        assert_eq!(rig.string(RESULT), r"\name\bot");
        for client in [1, 1, 99, -1] {
            rig.trap(trap, &[Int(client), Str("why"), Str("message")]);
        }
        assert_eq!(rig.log.take(), "(5 1 )");
        rig.trap(20, &[Int(1), Int(RESULT), Int(64)]);
        assert_eq!((rig.string(RESULT), rig.trap(34, &[])), (String::new(), 1));
    }
}

#[test]
fn a_bot_reads_its_server_commands_in_order() {
    let mut rig = Rig::plain();
    let bot = rig.trap(34, &[]);
    for number in 0..100 {
        rig.trap(17, &[Int(-1), Str(&format!("print {number}"))]);
    }
    let next = || (rig.trap(210, &[bot, RESULT, 64].map(Int)) != 0).then(|| rig.string(RESULT));
    let expected = (0..100).map(|number| format!("print {number}"));
    assert_eq!(
        Vec::from_iter(std::iter::from_fn(next)),
        Vec::from_iter(expected)
    );
}

#[test]
fn a_snapshot_lists_linked_entities_that_are_sent() {
    let mut rig = Rig::plain();
    rig.locate();
    for (number, flags) in [(10, 0), (11, 1), (12, 0)] {
        let entity = ENTITIES + 516 * number;
        rig.put(entity, &[number]);
        rig.put(entity + 424, &[flags]);
        rig.trap(30, &[Int(entity)]);
    }
    assert_eq!(
        [0, 1, 2].map(|index| rig.trap(209, &[Int(0), Int(index)])),
        [10, 12, -1]
    );
}

#[test]
fn config_strings_and_serverinfo() {
    let mut rig = Rig::plain();
    rig.trap(18, &[Int(1023), Str("last")]);
    rig.trap(19, &[1023, RESULT, 64].map(Int));
    assert_eq!(rig.string(RESULT), "last");
    rig.trap(3, &[Int(0), Str("shown"), Str("yes"), Int(4)]);
    rig.trap(3, &[Int(0), Str("forged"), Str(r"a\mapname\b"), Int(4)]);
    rig.trap(22, &[RESULT, 1024].map(Int));
    let info = rig.string(RESULT);
    assert!(
        info.contains(r"\mapname\arena\") && info.ends_with(r"\shown\yes"),
        "{info}"
    );
}

#[test]
fn files_are_listed_but_never_written_without_a_home() {
    let (mut rig, root) = with_files(&[("a.cfg", ""), ("b.txt", "")]);
    assert_eq!(
        rig.trap(38, &[Str(""), Str(".cfg"), Int(RESULT), Int(64)]),
        1
    );
    assert_eq!(rig.string(RESULT), "a.cfg");
    assert_eq!(rig.trap(10, &[Str("games.log"), Int(RESULT), Int(2)]), -1);
    rig.trap(12, &[Str("lost"), Int(4), Int(rig.word(RESULT))]);
    rig.trap(11, &[RESULT, -1, 0].map(Int));
    assert_eq!(root.path().join("baseq3").read_dir().unwrap().count(), 2);
}
