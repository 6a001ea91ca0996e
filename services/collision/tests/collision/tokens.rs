//! Splitting the entity string.

use qvm_collision::TokenCursor;

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let mut cursor = TokenCursor::default();
    let all = std::iter::from_fn(|| cursor.next_token(text)).collect();
    assert_eq!(cursor.next_token(text), None);
    all
}

#[test]
fn words_strings_and_comments() {
    let text = b"{\r\n\"a b\"\"\" // no\n/* \"no\" */ x//y \"//\" }/* open";
    assert_eq!(
        tokens(text),
        [&b"{"[..], b"a b", b"", b"x//y", b"//", b"}/*", b"open"]
    );
}

#[test]
fn unfinished_strings_and_comments_end_with_the_text() {
    assert_eq!(tokens(b"a \"b c"), [&b"a"[..], b"b c"]);
    assert_eq!(tokens(b"a /* b"), [b"a"]);
}

#[test]
fn high_bytes_are_text_only_inside_quotes() {
    assert_eq!(tokens(b"a\xe9b \"\xe9\""), [b"a", b"b", b"\xe9"]);
}

#[test]
fn a_long_token_is_cut_and_its_rest_is_skipped() {
    let text = "x".repeat(2000) + " y";
    assert_eq!(tokens(text.as_bytes()), [&[b'x'; 1023][..], b"y"]);
}
