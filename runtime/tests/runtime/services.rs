//! Services that need the guest, as the engines' own do.

use crate::support::assemble;
use qvm_runtime::traps::abi::{ClientNumber, Vec3};
use qvm_runtime::traps::exports::qagame;
use qvm_runtime::traps::services::{BotLibrary, Clients, Served};
use qvm_runtime::traps::{BStr, Dialect, Guest, ModuleKind, StandardTraps, Text};
use qvm_runtime::{Address, Instance, Memory, Module};

#[derive(Default)]
struct Engine {
    config_string: String,
}

impl BotLibrary for Engine {
    fn point_contents(&mut self, memory: Memory<'_>, _: Vec3) -> Served<i32> {
        Ok(memory.word(Address(0)))
    }

    fn swimming(&mut self, _: Memory<'_>, _: Vec3) -> Served<bool> {
        Ok(true)
    }

    fn say(guest: &mut dyn Guest<Self>, client: ClientNumber, _: &Text) -> Served {
        guest.call(qagame::client_command(client)).map(drop)
    }
}

macro_rules! unused {
    ($($name:ident($($type:ty),*) -> $returns:ty;)*) => {$(
        fn $name($(_: $type),*) -> Served<$returns> {
            unreachable!()
        }
    )*};
}

impl Clients for Engine {
    fn set_config_string(guest: &mut dyn Guest<Self>, _: i32, value: Option<&Text>) -> Served {
        guest.service().config_string = value.unwrap().to_string();
        Ok(())
    }

    fn allocate_bot(guest: &mut dyn Guest<Self>) -> Served<ClientNumber> {
        guest.write(Address(0), &9i32.to_le_bytes())?;
        Ok(ClientNumber(3))
    }

    fn config_string(&mut self, _: i32, _: &mut Text) -> Served {
        unreachable!()
    }
    fn userinfo(&mut self, _: ClientNumber, _: &mut Text) -> Served {
        unreachable!()
    }
    fn set_userinfo(&mut self, _: ClientNumber, _: Option<&BStr>) -> Served {
        unreachable!()
    }
    fn serverinfo(&mut self, _: &mut Text) -> Served {
        unreachable!()
    }
    fn snapshot_entity(
        &mut self,
        _: Memory<'_>,
        _: ClientNumber,
        _: i32,
    ) -> Served<qvm_runtime::traps::abi::EntityNumber> {
        unreachable!()
    }
    fn next_server_command(&mut self, _: ClientNumber, _: &mut Text) -> Served<bool> {
        unreachable!()
    }

    unused! {
        free_bot(&mut dyn Guest<Self>, ClientNumber) -> ();
        drop_client(&mut dyn Guest<Self>, ClientNumber, &Text) -> ();
        drop_unauthorised(&mut dyn Guest<Self>, ClientNumber, &Text, &Text) -> ();
        send_server_command(&mut dyn Guest<Self>, ClientNumber, &Text) -> ();
    }
}

#[test]
fn services_can_read_and_write_the_guest_and_call_the_game() {
    // Command 6 stores its client at address 0. Any other is the trap to call with 5 and a string.
    let file = assemble(
        r#"ENTER 16|LOCAL 24|LOAD4|CONST 6|NE trap|CONST 0|LOCAL 28|LOAD4|STORE4|PUSH|LEAVE 16
           trap: CONST 5|ARG 8|CONST text|ARG 12|LOCAL 24|LOAD4|BCOM|CALL|LEAVE 16
           .data|.word 77|.lit|text: .string "hello""#,
    );
    let table = StandardTraps::<Engine>::new(ModuleKind::Qagame, Dialect::Q3)
        .bot_library(|engine| engine)
        .clients(|engine| engine)
        .into_table();
    let module = Module::new(&file).unwrap();
    let mut game = Instance::new(&module, &table, Engine::default()).unwrap();
    let mut trap = |number| game.call(number, &[]).unwrap();
    let (point_contents, swimming, say, allocate_bot, set_config_string) = (309, 317, 400, 34, 18);

    assert_eq!((trap(point_contents), trap(swimming)), (77, 1));
    assert_eq!((trap(say), trap(point_contents)), (0, 5));
    assert_eq!((trap(allocate_bot), trap(point_contents)), (3, 9));
    trap(set_config_string);
    assert_eq!(game.state().config_string, "hello");
}
