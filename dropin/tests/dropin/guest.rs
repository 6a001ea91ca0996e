//! Small modules to test with.

/// Assembly that calls a trap and leaves its result on the operand stack.
pub fn trap(number: u32, arguments: &[&str]) -> String {
    let pushes = (8..)
        .step_by(4)
        .zip(arguments)
        .map(|(at, word)| format!("CONST {word}\nARG {at}\n"));
    format!("{}CONST trap({number})\nCALL\n", pushes.collect::<String>())
}

pub const DIVIDE_BY_ZERO: &str = "CONST 1\nCONST zero\nLOAD4\nDIVI\n";

/// A module that runs each piece of code for its command and returns the result, or else 0.
pub fn module(commands: &[(i32, &str)]) -> Vec<u8> {
    let mut source = String::from("ENTER 72\n");
    for (command, code) in commands {
        source += &format!("LOCAL 80\nLOAD4\nCONST {command}\nNE not{command}\n");
        source += &format!("{code}\nLEAVE 72\nnot{command}:\n");
    }
    source += r#"CONST 0
        LEAVE 72
        .data
        zero: .word 0
        .lit
        hello: .string "hello"
        bye: .string "bye\n"
        maxclients: .string "MaxClients"
        one: .string "1"
        home: .string "FS_HOMEPATH"
        base: .string "fs_basepath"
        library: .string "qagame.SO.1"
        restart: .string "map_restart 0;quit"
        .bss
        buffer: .zero 1000000"#;
    qvm_runtime::text::assemble(&source).unwrap().encode()
}
