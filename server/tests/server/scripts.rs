//! The script traps.

use crate::rig::{Int, RESULT, Rig, Str, with_files};

/// The type, integer value and text of each token.
fn tokens(rig: &mut Rig, name: &str) -> String {
    let source = rig.trap(578, &[Str(name)]);
    let next = || {
        let found = rig.trap(580, &[source, RESULT].map(Int)) != 0;
        found.then(|| {
            format!(
                "{}:{}:{}",
                rig.word(RESULT),
                rig.word(RESULT + 8),
                rig.string(RESULT + 16)
            )
        })
    };
    Vec::from_iter(std::iter::from_fn(next)).join(" ")
}

#[test]
fn tokens_have_types_and_values() {
    let (mut rig, _root) = with_files(&[(
        "a",
        "sex\tm // no\r\n/* no */ -27 2.5 0x10 010 \"a \\\"b\" >>= {",
    )]);
    let expected = "4:0:sex 4:0:m 5:0:- 3:27:27 3:2:2.5 3:16:0x10 3:8:010 1:0:a \"b 5:0:>>= 5:0:{";
    assert_eq!(tokens(&mut rig, "a"), expected);
    assert_eq!(rig.trap(581, &[1, RESULT, RESULT + 256].map(Int)), 1);
    assert_eq!(
        (rig.string(RESULT), rig.word(RESULT + 256)),
        ("a".into(), 2)
    );
    assert_eq!(
        [1, 1, 0].map(|source| rig.trap(579, &[Int(source)])),
        [1, 0, 0]
    );
    assert_eq!(rig.trap(578, &[Str("missing")]), 0);
}

#[test]
fn directives_are_obeyed() {
    let main = "#include \"h\"\n#ifdef A\nA\n#ifndef G\nno\n#else\nG\n#endif\n#else\nno\n#endif\n#undef A\nA";
    let (mut rig, _root) = with_files(&[("main", main), ("h", "#define A (1)")]);
    assert_eq!(rig.trap(204, &[Str("G 2")]), 1);
    assert_eq!(tokens(&mut rig, "main"), "5:0:( 3:1:1 5:0:) 3:2:2 4:0:A");
}

#[test]
fn a_script_that_expands_too_far_is_a_fault() {
    let doubling = (0..30).map(|n| format!("#define M{} M{n} M{n}\n", n + 1));
    let doubling = String::from_iter(doubling) + "M30";
    let (mut rig, _root) = with_files(&[("doubling", &doubling)]);
    rig.assert_refused(578, &[Str("doubling")], "limit");
}
