//! How the editor counts lines and columns, and how it names files.

use emmy_dap_types::types::Source;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use qvm_tools::SourceFile;
use serde_json::Value;
use std::path::{self, Path};

const URI_START: &str = "file://";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b':')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Copy)]
pub(super) struct Conventions {
    first_line: i64,
    pub first_column: i64,
    uses_uris: bool,
}

impl Conventions {
    /// Those of the arguments of `initialize`. Any that it leaves out have the protocol's default.
    pub fn of(arguments: &Value) -> Self {
        Self {
            first_line: (arguments["linesStartAt1"] != false).into(),
            first_column: (arguments["columnsStartAt1"] != false).into(),
            uses_uris: arguments["pathFormat"] == "uri",
        }
    }

    pub fn line_for_editor(self, line: u32) -> i64 {
        i64::from(line) - 1 + self.first_line
    }

    pub fn line_for_compiler(self, line: i64) -> i64 {
        line.saturating_add(1 - self.first_line)
    }

    pub fn source(self, file: &SourceFile) -> Source {
        let name = Path::new(&file.name).file_name().unwrap_or_default();
        let path = match self.uses_uris {
            true => uri(&file.path),
            false => file.path.to_string_lossy().into(),
        };
        Source {
            name: Some(name.to_string_lossy().into()),
            path: Some(path),
            ..Source::default()
        }
    }

    /// The path of a file that the editor has named.
    pub fn path(self, named: String) -> String {
        match named.strip_prefix(URI_START).filter(|_| self.uses_uris) {
            Some(escaped) => percent_decode_str(escaped).decode_utf8_lossy().into(),
            None => named,
        }
    }
}

fn uri(path: &Path) -> String {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.into());
    let slashed = absolute
        .to_string_lossy()
        .replace(path::MAIN_SEPARATOR, "/");
    let from_root = slashed.trim_start_matches("//?/").trim_start_matches('/');
    format!(
        "{URI_START}/{}",
        utf8_percent_encode(from_root, ESCAPED_IN_URI)
    )
}
