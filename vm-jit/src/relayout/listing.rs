//! x86-64 code as text, decoded from the very bytes that run.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use std::ops::Range;

/// How many bytes of data go on a line.
const ROW_BYTES: usize = 16;

/// `data` are the parts that hold no instructions, in rising order.
pub(super) fn of(code: &[u8], data: impl Iterator<Item = Range<u32>>) -> String {
    let mut text = String::new();
    let mut at = 0;
    for range in data {
        let range = range.start as usize..range.end as usize;
        add_instructions(&mut text, code, at..range.start);
        at = range.end;
        add_data(&mut text, code, range);
    }
    add_instructions(&mut text, code, at..code.len());
    text
}

fn add_instructions(text: &mut String, code: &[u8], range: Range<usize>) {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let start = range.start as u64;
    for instruction in Decoder::with_ip(64, &code[range], start, DecoderOptions::NONE) {
        *text += &format!("{:6x}  ", instruction.ip());
        formatter.format(&instruction, text);
        text.push('\n');
    }
}

fn add_data(text: &mut String, code: &[u8], range: Range<usize>) {
    let starts = range.clone().step_by(ROW_BYTES);
    for (start, row) in starts.zip(code[range].chunks(ROW_BYTES)) {
        let bytes = Vec::from_iter(row.iter().map(|byte| format!("{byte:#04x}")));
        *text += &format!("{start:6x}  db {}\n", bytes.join(", "));
    }
}
