//! Each Rust name in the prose and tables of the releases' docs, by page. Compiling is the test.

#![expect(dead_code, unused_imports, reason = "the names need only exist")]

mod embedding {
    use qvm_runtime::traps::{Description, StandardTraps};
    use qvm_runtime::{
        CallError, Caller, Compilation, Config, Instance, LoadError, Module, TrapTable,
    };

    fn names(error: CallError, traps: TrapTable<()>) {
        fn is_shared<T: Clone + Send + Sync>() {}
        is_shared::<Module>();
        let _ = (
            Instance::<()>::call,
            Instance::<()>::reset,
            Caller::<()>::call,
        );
        let _ = (Instance::<()>::snapshot, Instance::<()>::restore);
        let _ = (Instance::<()>::set_timeout, Instance::<()>::set_fuel);
        let _ = (Config::interruptible, Config::fuel, Module::jit_refusal);
        let _ = Config::new().builtins(traps.builtins());
        let _ = (Compilation::Eager, Compilation::Lazy);
        let _ = CallError::host(std::fmt::Error);
        match error {
            CallError::Fault(fault) => println!("{fault:#}"),
            CallError::Host(error) => _ = error.downcast_ref::<std::fmt::Error>(),
            _ => {}
        }
    }
}

mod traps {
    use qvm_runtime::traps::abi::{Unalign, Vec3};
    use qvm_runtime::traps::bindings::{ClientMap, GameWorld};
    use qvm_runtime::traps::exports::{cgame, qagame, ui};
    use qvm_runtime::traps::services::{
        BotLibrary, Cinematics, Clients, Clock, Commands, Console, Cvars, DebugPolygons, Display,
        Files, Formatter, Keys, MapModels, MenuCvars, Menus, Network, NoBots, NoNetwork,
        Quake3eExtensions, Renderer, Scripts, ServerBrowser, Session, Sound, Usercmds, World,
    };
    use qvm_runtime::traps::{
        BStr, Catalog, Description, Dialect, GameData, Guest, List, ModuleKind, Text, Trap,
    };
    use qvm_runtime::{FaultKind, Memory, TrapNumber};

    fn ready_made(
        files: &qvm_filesystem::Filesystem,
        clients: &[qvm_usercmd::Client],
        world: &GameWorld,
        map: &ClientMap,
    ) {
        fn serves_usercmds(_: &(impl Usercmds + ?Sized)) {}
        fn serves_bots(_: &(impl Scripts + BotLibrary + DebugPolygons)) {}
        fn serves_the_rest(_: &impl Files, _: &impl World, _: &impl MapModels, _: &impl Network) {}
        serves_usercmds(clients);
        serves_bots(&NoBots);
        serves_the_rest(files, world, map, &NoNetwork);
    }

    fn names<B: BotLibrary>(text: &mut Text, memory: Memory, _: &mut dyn Guest<B>) {
        text.pad_with_zeros();
        let _ = (FaultKind::Aborted, FaultKind::BadTrapCall);
        let catalog = Catalog::new(ModuleKind::Qagame, Dialect::Q3);
        let trap: &Trap = catalog.get(TrapNumber(0)).unwrap();
        let _ = trap.resolve(memory, &[0; 16], 8);
    }
}

mod dialects {
    use qvm_runtime::traps::abi::Vec3;
    use qvm_runtime::traps::{Description, Dialect, GameData, Guest, Layout, ModuleKind, exports};

    fn names(guest: &mut dyn Guest<()>, time: i32) {
        fn is_copy<T: Copy>() {}
        is_copy::<Description>();
        let _ = Description::from_file("mine.toml");
        let _ = (
            Description::find,
            Description::with_toml,
            Description::constant,
        );
        let _ = (Description::layout, Layout::field);
        let _ = (GameData::entity_bytes, GameData::player_bytes);
        let _ = (Description::decode::<Vec3>, Description::encode::<Vec3>);
        let catalog = Description::from(Dialect::Jk2).catalog(ModuleKind::Qagame);
        let _ = catalog.call(exports::qagame::run_frame(time));
        let _ = guest.call(exports::qagame::run_frame(time));
    }
}

mod recording {
    use qvm_runtime::{HostError, MemoryMut, Mismatch, Replay, Snapshot};

    fn names(error: HostError, replay: Replay<&[u8]>, snapshot: Snapshot) {
        let _ = error.downcast_ref::<Mismatch>();
        let report = replay.run().unwrap();
        let _ = (report.interrupted_calls, report.last_fault, MemoryMut::keep);
        let _ = (snapshot.write_to(Vec::new()), Snapshot::read_from(&[][..]));
    }
}

mod security {
    use qvm_runtime::{Backend, Config, Limits, Module, Optimisation};

    fn names() {
        let _ = (Config::verify_code, Module::accesses, Backend::Interp);
        let _ = Config::new().relayout(false).optimise(Optimisation::None);
    }
}

mod tools {
    use qvm_core::Opcode;
    use qvm_runtime::{Observer, text};
    use qvm_tools::{Sources, inspect::Fingerprint};
    use qvm_workbench::{Coverage, Sanitizer, stepping};

    fn names() {
        let _ = (<Sanitizer as Observer>::step, <Coverage as Observer>::step);
    }
}

mod server {
    use qvm_runtime::traps::services::NoNetwork;
    use qvm_server::{Engine, Match, Options, Report, Server, scenario::Run};

    fn names(mut server: Server, options: Options, report: Report) {
        let _ = (
            Server::run,
            Server::instance,
            Server::instance_mut,
            Server::auth_packet,
        );
        let _ = (Match::instance, Match::instance_mut, Match::report_so_far);
        let _ = (Run::play, Run::instance_mut, Engine::stand_ins);
        server.set_network(NoNetwork);
        let _ = (
            options.basepath,
            options.homepath,
            options.game,
            options.map,
            options.cvars,
        );
        let _ = options.dialect;
        let _ = (
            report.state,
            report.seconds,
            report.thinks,
            report.kills,
            report.scoreboard,
        );
    }
}

mod client {
    use qvm_client::{Client, Engine, Error, Menu, Report};

    fn names(report: Report) {
        let _ = (
            Client::instance_mut,
            Client::set_menu,
            Menu::instance_mut,
            Engine::stand_ins,
        );
        let _ = (report.state, report.frames, report.scene, report.entities);
        let _ = (report.draws, report.audio, report.sounds);
    }
}

mod collision {
    use qvm_collision::{
        Contents, Entities, EntityId, Link, Map, MapBuilder, Model, Portals, Sweep, TokenCursor,
        Trace, World, WorldError,
    };

    fn names(link: Link, sweep: Sweep, trace: Trace) {
        let _ = (
            Map::floors,
            Map::model,
            Map::in_pvs,
            Map::with_body_contents,
        );
        let _ = (
            World::link,
            World::unlink,
            World::in_pvs,
            World::adjust_portal,
            World::clone,
        );
        let _ = (Portals::connected, Contents::BODY);
        let _ = (link.solid, link.abs_bounds, sweep.start, sweep.end);
        let _ = (trace.all_solid, trace.start_solid);
    }

    fn queries(world: &World, entities: &impl Entities, sweep: &Sweep, id: EntityId) {
        let _ = world.trace(entities, sweep, id);
        let _ = world.contents(entities, sweep.start, id);
        let _ = world.entities_in_box(entities, &sweep.size, &mut [id]);
        let _ = World::contact;
    }
}

mod filesystem {
    use qvm_filesystem::{Config, Downloads, Filesystem, Limits, OpenMode, Pak, find_paks};

    fn settings(config: Config, limits: Limits) {
        let _ = (config.install, config.home, config.paks);
        let _ = (config.game, config.parent_game, config.base_game);
        let _ = (limits.handles, limits.file_bytes, limits.open_member_bytes);
        let _ = (limits.written_bytes, limits.created_files);
    }

    fn names(mut files: Filesystem, pak: Pak, buffer: &mut [u8]) {
        let _ = (
            Filesystem::sources,
            Filesystem::skipped,
            Filesystem::stored_name,
        );
        let _ = (
            Pak::open("a"),
            Pak::from_bytes("a", Vec::new()),
            find_paks("a"),
        );
        let _ = (pak.members(), pak.checksum(), pak.read("a"));
        let _ = (Filesystem::set_stand_ins, Filesystem::last_missing);
        let _ = (files.open("a", OpenMode::Read), files.probe("a"));
        let _ = (
            Filesystem::read,
            Filesystem::write,
            Filesystem::close,
            Filesystem::seek,
        );
        let _ = files.list("maps", ".bsp").write_to(buffer);
        let _ = (
            Filesystem::restart,
            Filesystem::loaded_paks,
            Filesystem::referenced_paks,
        );
        let _ = (Filesystem::set_pure_list, Filesystem::conditional_restart);
        let _ = (
            Filesystem::missing_paks,
            Filesystem::pure_reply,
            Filesystem::check_pure_reply,
        );
        let _ = (Downloads::request, Downloads::first_batch);
    }
}

mod usercmd {
    use qvm_usercmd::{
        BitReader, BitWriter, Client, ClientState, Delivery, Event, Key, Packet, Purity, Usercmd,
    };

    fn names(mut client: Client) {
        let _ = (
            Event::Command,
            Event::ResendGamestate,
            Event::Drop,
            Event::Ignored,
        );
        let _ = (Client::record_server_command, Client::store_command);
        let _ = (
            Packet::encode,
            Key::derive,
            Usercmd::write_delta,
            Usercmd::read_delta,
        );
        let _ = (
            client.last_command.to_bytes(),
            client.gamestate_message,
            client.delta_message,
        );
        client.state = ClientState::Dropped;
        let _ = [client.purity, Purity::Unreported, Purity::Failed];
    }
}
