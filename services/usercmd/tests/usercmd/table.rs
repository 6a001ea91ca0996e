//! Reads the recorded tables.

use std::collections::HashMap;

use qvm_usercmd::{Dialect, Usercmd};

pub const DIALECTS: [Dialect; 2] = [Dialect::Q3, Dialect::Urt];

#[derive(Debug)]
pub struct Row(HashMap<&'static str, &'static str>);

pub fn rows(table: &'static str, expected: usize) -> Vec<Row> {
    let mut lines = table.lines().map(|line| line.split('\t'));
    let columns = lines.next().unwrap();
    let rows: Vec<_> = lines
        .map(|cells| Row(columns.clone().zip(cells).collect()))
        .collect();
    assert_eq!(rows.len(), expected);
    rows
}

impl Row {
    pub fn text(&self, column: &str) -> &'static str {
        self.0[column]
    }

    pub fn number(&self, column: &str) -> i32 {
        self.text(column).parse().unwrap()
    }

    pub fn word(&self, column: &str) -> u32 {
        word(self.text(column))
    }

    pub fn bytes(&self, column: &str) -> Vec<u8> {
        hex::decode(self.text(column).trim_matches('-')).unwrap()
    }

    pub fn result(&self, prefix: &str, dialect: Dialect) -> &'static str {
        match self.text(&format!("{prefix}_q3")) {
            q3 if dialect == Dialect::Q3 && q3 != "=" => q3,
            _ => self.text(&format!("{prefix}_urt")),
        }
    }
}

pub fn word(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).unwrap()
}

pub fn command(digits: &str) -> Usercmd {
    Usercmd::from_bytes(&hex::decode(digits).unwrap().try_into().unwrap())
}
