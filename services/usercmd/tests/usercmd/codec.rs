use qvm_usercmd::{BitReader, BitWriter, Key, Usercmd};

use crate::table::{DIALECTS, command, rows, word};

#[test]
fn every_codeword_matches() {
    for row in rows(include_str!("../data/huffman.tsv"), 257) {
        let symbol = row.number("symbol") as u32;
        let mut raw = BitWriter::new();
        row.text("bits")
            .chars()
            .for_each(|bit| raw.write_flag(bit == '1'));
        let bytes = raw.finish();

        let mut reader = BitReader::new(&bytes);
        assert_eq!(reader.read(8), Ok(symbol));
        assert_eq!(reader.position() as i32, row.number("length"));
        if symbol < 256 {
            let mut coded = BitWriter::new();
            coded.write(symbol, 8);
            assert_eq!(coded.finish(), bytes, "{row:?}");
        }
    }
}

#[test]
fn the_spare_symbol_spills_into_the_next_byte() {
    let mut writer = BitWriter::new();
    "00000000100"
        .chars()
        .for_each(|bit| writer.write_flag(bit == '1'));
    writer.write(0x10, 8);
    assert_eq!(BitReader::new(&writer.finish()).read(16), Ok(0x1100));
}

#[test]
fn fields_match() {
    for row in rows(include_str!("../data/bits.tsv"), 64) {
        let bytes = row.bytes("bytes");
        let (mut writer, mut reader) = (BitWriter::new(), BitReader::new(&bytes));
        for (field, back) in row
            .text("writes")
            .split(',')
            .zip(row.text("read_back").split(','))
        {
            let (value, width) = field.split_once(':').unwrap();
            let width = width.parse().unwrap();
            writer.write(word(value), width);
            assert_eq!(reader.read(width), Ok(word(back)), "{row:?}");
        }
        assert_eq!(writer.position() as i32, row.number("end_bit"));
        assert_eq!(writer.finish(), bytes, "{row:?}");
    }
}

#[test]
fn deltas_match() {
    for row in rows(include_str!("../data/delta.tsv"), 593) {
        let (key, baseline) = (Key(row.word("key")), command(row.text("baseline")));
        let mut writer = BitWriter::new();
        (0..row.number("start_bit")).for_each(|_| writer.write_flag(false));
        command(row.text("new")).write_delta(&mut writer, key, &baseline);
        assert_eq!(writer.position() as i32, row.number("end_bit"), "{row:?}");
        let bytes = writer.finish();
        assert_eq!(bytes, row.bytes("bytes"), "{row:?}");

        for dialect in DIALECTS {
            let mut reader = BitReader::new(&bytes);
            reader.read(row.number("start_bit") as u32).unwrap();
            let decoded = Usercmd::read_delta(&mut reader, dialect, key, &baseline).unwrap();
            let expected = row.result("decoded", dialect);
            assert_eq!(
                hex::encode(decoded.to_bytes()),
                expected,
                "{dialect:?} {row:?}"
            );
        }
    }
}

#[test]
fn server_command_hashes_match() {
    for row in rows(include_str!("../data/hash.tsv"), 40) {
        for dialect in DIALECTS {
            let key = Key::derive(dialect, 0, 0, &row.bytes("command"));
            assert_eq!(
                key,
                Key(word(row.result("hash", dialect))),
                "{dialect:?} {row:?}"
            );
        }
    }
}
