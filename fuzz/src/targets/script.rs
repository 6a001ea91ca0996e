//! The script preprocessor.

use qvm_scripts::{Dialect, Scripts};

/// Any script ends or is refused, and its tokens fit a module's buffer.
pub fn script(input: &[u8]) {
    // A NUL parts the script from a global definition, and from the file that any other name gives.
    let mut parts = input.split(|&byte| byte == 0);
    let [main, definition, included] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let read = |name: &[u8]| Some(if name == b"main" { main } else { included }.to_vec());
    for dialect in [Dialect::Q3, Dialect::TremulousGpp] {
        let mut scripts = Scripts::new(dialect);
        scripts.add_global_define(definition);
        let Ok(Some(handle)) = scripts.load(b"main", read) else {
            continue;
        };
        for _ in 0..=input.len() {
            if let Some(token) = scripts.read_token(handle) {
                assert!(token.text().len() < 1024 && !token.text().contains(&0));
            }
        }
        for message in scripts.take_messages() {
            assert!(!message.to_string().contains(char::is_control));
        }
    }
}
