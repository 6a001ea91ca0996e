//! A cgame that its embedder drives.

use qvm_client::{Cgame, Picture, Speakers};
use qvm_runtime::traps::abi::Usercmd;
use qvm_runtime::{Address, Config};
use qvm_server::{Game, GameFile, Options};

/// It keeps its client's number at address 4, the screen's width at 8 and the latest snapshot's
/// time at 16. In each frame it asks for weapon 7 and sends `score`.
const CGAME: &str = r#"
    ENTER 24 | LOCAL 32 | LOAD4 | CONST 0 | NE frame
    CONST 4 | LOCAL 44 | LOAD4 | STORE4
    CONST display | ARG 8 | CONST trap(49) | CALL | POP
    CONST 8 | CONST display+11304 | LOAD4 | STORE4
    frame: LOCAL 32 | LOAD4 | CONST 3 | NE done
    CONST 12 | ARG 8 | CONST 16 | ARG 12 | CONST trap(51) | CALL | POP
    CONST 7 | ARG 8 | CONST 0 | ARG 12 | CONST trap(56) | CALL | POP
    CONST score | ARG 8 | CONST trap(16) | CALL | POP
    done: CONST 0 | LEAVE 24
    .data | .word 0, 0, 0, 0, 0 | .lit | score: .string "score" | .bss | display: .zero 80000"#;

fn assembled(source: &str) -> GameFile {
    let image = qvm_runtime::text::assemble(&source.replace('|', "\n"));
    GameFile::from_bytes(image.unwrap().encode())
}

#[test]
fn a_cgame_lives_on_a_games_updates_and_answers() {
    let (options, idle) = (Options::default(), assembled("ENTER 8 | CONST 0 | LEAVE 8"));
    let mut game = Game::new(&idle, &options, Config::new(), |_| Ok(())).unwrap();
    game.start(1).unwrap();
    let [_other, me] = [(); 2].map(|()| game.connect("").unwrap());

    let (file, picture) = (
        assembled(CGAME),
        Picture::new(game.engine().files().clone()),
    );
    let cgame = Cgame::new(
        &file,
        &options,
        Config::new(),
        picture,
        Speakers::default(),
        |_| Ok(()),
    );
    let mut cgame = cgame.unwrap();
    assert!(cgame.draw(0).is_err());
    cgame.engine_mut().screen_size = [1920, 1080];
    game.advance(50).unwrap();
    cgame.receive(game.take_update(me).unwrap()).unwrap();
    cgame.add_usercmd(Usercmd::default());
    cgame.execute("set a 1; say \"hello there\"; +attack");
    cgame.draw(game.time()).unwrap();

    assert_eq!(cgame.take_commands(), ["say \"hello there\"", "score"]);
    assert_eq!(cgame.feed().weapon(), 7);
    // Another thread can look at it.
    let read = || [4, 8, 16].map(|at| cgame.instance().memory().word(Address(at)));
    let words = std::thread::scope(|scope| scope.spawn(read).join().unwrap());
    assert_eq!(words, [me.0, 1920, 450]);
}
