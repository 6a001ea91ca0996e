//! What a service sees, and what reaches guest memory.

use crate::guest::{END, Guest};
use qvm_core::{Address, CallError, FaultKind};
use qvm_syscalls::abi::{Matrix, NetAddress, Unalign, Vec3};
use qvm_syscalls::services::{BotLibrary, NoNetwork, Served};
use qvm_syscalls::{BStr, Dialect, List, ModuleKind, StandardTraps, Text};

#[derive(Default)]
struct Library {
    calls: usize,
}

impl BotLibrary for Library {
    fn variable(&mut self, name: &BStr, value: &mut Text) -> Served<i32> {
        self.calls += 1;
        value.set(name);
        if name == "fails" {
            Err(CallError::host("no"))
        } else {
            Ok(7)
        }
    }

    fn trace_areas(
        &mut self,
        start: Vec3,
        _: Vec3,
        areas: &mut List<i32>,
        points: Option<&mut List<Vec3>>,
    ) -> Served<i32> {
        self.calls += 1;
        points.map(|points| points.push(start));
        Ok(areas.extend_from_slice(&[1, 2, 3]) as i32)
    }

    fn replace_synonyms(&mut self, message: &mut Text, _context: i32) -> Served {
        message.set(format!("{0} {0}", &**message));
        Ok(())
    }

    fn choose_parents_and_child(
        &mut self,
        ranks: &[Unalign<f32>],
        first: &mut i32,
        _: &mut i32,
        _: &mut i32,
    ) -> Served<bool> {
        *first = ranks.iter().map(|rank| rank.get() as i32).sum();
        Ok(true)
    }
}

fn guest() -> Guest<Library> {
    let traps = StandardTraps::new(ModuleKind::Qagame, Dialect::Q3).bot_library(|state| state);
    let mut guest = Guest::new(traps, Library::default());
    guest.put(0x200, &[0xee_u8; 0x100]);
    guest
}

#[test]
fn text_is_cut_to_fit_and_nothing_else_is_written() {
    for (size, expected) in [
        (0, b"\xee\xee\xee\xee\xee"),
        (1, b"\0\xee\xee\xee\xee"),
        (3, b"ab\0\xee\xee"),
        (99, b"abc\0\xee"),
    ] {
        let mut guest = guest();
        let name = guest.put(0x100, b"abc\0");
        assert_eq!(guest.trap(203, &[name, 0x200, size]).unwrap(), 7);
        assert_eq!(&guest.get::<[u8; 5]>(0x200), expected);
    }
}

#[test]
fn a_result_may_overlap_an_argument() {
    let mut guest = guest();
    let name = guest.put(0x100, b"abc\0");
    guest.trap(203, &[name, name + 1, 16]).unwrap();
    assert_eq!(&guest.get::<[u8; 5]>(name), b"aabc\0");
}

#[test]
fn a_bad_buffer_never_reaches_the_service() {
    let mut guest = guest();
    assert_eq!(
        guest.fault(203, &[0x100, END - 4, 5]),
        FaultKind::BadBuffer(Address(0xfffc), 5)
    );
    assert_eq!(
        guest.fault(203, &[0x100, 0x200, -1]),
        FaultKind::BadBuffer(Address(0x200), -1)
    );
    // Four times this count is 4 in 32 bits.
    assert!(matches!(
        guest.fault(308, &[0, 0, 0x200, 0, 0x4000_0001]),
        FaultKind::BadBuffer(..)
    ));
    let unended = guest.put(END - 2, b"ab");
    assert_eq!(
        guest.fault(203, &[unended, 0x200, 4]),
        FaultKind::UnterminatedString(Address(0xfffe))
    );
    assert_eq!(guest.state.calls, 0);
}

#[test]
fn a_service_that_fails_writes_nothing() {
    let mut guest = guest();
    let name = guest.put(0x100, b"fails\0");
    assert!(matches!(
        guest.trap(203, &[name, 0x200, 16]),
        Err(CallError::Host(_))
    ));
    assert_eq!(guest.get::<u8>(0x200), 0xee);
}

#[test]
fn lists_share_a_count_and_need_no_alignment() {
    let mut guest = guest();
    let start = guest.put(0x101, &[1.5_f32, 2.5, 3.5]);
    assert_eq!(
        guest.trap(308, &[start, start, 0x201, 0x241, 2]).unwrap(),
        2
    );
    assert_eq!(guest.get::<[u32; 3]>(0x201), [1, 2, 0xeeee_eeee]);
    assert_eq!(guest.get::<Vec3>(0x241), [1.5, 2.5, 3.5]);
    assert_eq!(guest.trap(308, &[start, start, 0x201, 0, 9]).unwrap(), 3);
    assert_eq!(guest.get::<Vec3>(0), [0.0; 3]);

    assert_eq!(
        guest.trap(564, &[2, start, 0x280, 0x284, 0x288]).unwrap(),
        1
    );
    assert_eq!(guest.get::<[u32; 2]>(0x280), [3, 0xeeee_eeee]);
}

#[test]
fn an_unsized_text_grows_only_to_its_stated_extent() {
    let mut guest = guest();
    let message = guest.put(0x100, &[b'a'; 200]);
    guest.trap(521, &[message, 0]).unwrap();
    assert_eq!(guest.memory().string(Address(0x100)).unwrap().len(), 255);
    assert_eq!(guest.get::<u8>(0x200), 0xee);
    assert!(matches!(
        guest.fault(521, &[0x200, 0]),
        FaultKind::UnterminatedString(_)
    ));
}

#[test]
fn a_call_does_not_allocate() {
    let mut guest = guest();
    let name = guest.put(0x100, &[b'n'; 200]);
    let allocations = allocation_counter::measure(|| {
        guest.trap(203, &[name, 0x1000, 0x4000]).unwrap();
        guest.trap(308, &[0, 0, 0x1000, 0x2000, 1024]).unwrap();
        guest.trap(108, &[0, 0x1000, 0, 0x2000]).unwrap();
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn helpers_give_only_the_canonical_nan() {
    const NAN: u32 = 0xffc0_0000;
    let mut guest = Guest::new(StandardTraps::new(ModuleKind::Qagame, Dialect::Urt), ());
    for odd in [0x7fc0_1234_u32, 0xff80_0001, f32::INFINITY.to_bits()] {
        let input = guest.put(0x100, &[odd; 9]);
        let zeros = guest.put(0x180, &Matrix::default());
        guest.trap(107, &[input, zeros, 0x200]).unwrap();
        guest.trap(108, &[input, 0x224, 0x230, 0x23c]).unwrap();
        guest.trap(109, &[0x248, input]).unwrap();
        assert_eq!(guest.get::<[u32; 21]>(0x200), [NAN; 21]);
    }
    let vector = guest.put(0x100, &[0x7fc0_1234_u32; 3]);
    guest.trap(42, &[vector]).unwrap();
    assert_eq!(guest.get::<[u32; 3]>(vector), [NAN; 3]);
}

#[test]
fn each_module_prints_and_aborts_by_its_own_numbers() {
    for (module, print, error) in [
        (ModuleKind::Qagame, 0, 1),
        (ModuleKind::Cgame, 0, 1),
        (ModuleKind::Ui, 1, 0),
    ] {
        let traps = StandardTraps::new(module, Dialect::Q3);
        let mut guest = Guest::new(
            traps.print_with(|log: &mut String, text| *log += &text.to_string()),
            String::new(),
        );
        let text = guest.put(0x100, b"oh\0");
        guest.trap(print, &[text]).unwrap();
        assert_eq!(guest.fault(error, &[text]), FaultKind::Aborted("oh".into()));
        assert_eq!(guest.state, "oh");
    }
}

#[test]
fn the_default_network_resolves_only_numbers() {
    let traps = StandardTraps::new(ModuleKind::Qagame, Dialect::Urt).network(|network| network);
    let mut guest = Guest::new(traps, NoNetwork);
    for (name, port) in [
        ("127.0.0.2:258", Some([1, 2])),
        ("127.0.0.2", Some([0x6d, 0x38])),
        ("localhost", None),
    ] {
        let name = guest.put(0x100, format!("{name}\0").as_bytes());
        assert_eq!(
            guest.trap(600, &[name, 0x200]).unwrap(),
            i32::from(port.is_some())
        );
        if let Some(port) = port {
            let NetAddress { r#type, ip, .. } = guest.get(0x200);
            assert_eq!(
                (r#type, ip, guest.get::<[u8; 2]>(0x208)),
                (4, [127, 0, 0, 2], port)
            );
        }
    }
}
