//! Reads one of q3lcc's `.asm` files, and works out the instructions that it must have become.

use qvm_core::Opcode;
use std::collections::HashMap;

/// The name of something, and an offset from it.
#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub name: String,
    pub offset: i32,
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Number(i32),
    Address(Reference),
}

/// A line of C. Its file is an index into [`Unit::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub file: usize,
    pub number: u32,
}

pub(super) struct Expected {
    pub opcode: Opcode,
    pub operand: Operand,
    pub line: Option<Line>,
}

/// A variable, a string literal or a switch table.
#[derive(Default)]
pub(super) struct Object {
    pub name: String,
    pub is_read_only: bool,
    pub size: u32,
    /// The bytes that it starts with, by offset. The rest are addresses or zero.
    pub bytes: Vec<(u32, u8)>,
    pub addresses: Vec<(u32, Reference)>,
}

/// One compiled file.
#[derive(Default)]
pub(super) struct Unit {
    pub files: Vec<String>,
    pub code: Vec<Expected>,
    /// The position in `code` of each function and label.
    pub labels: HashMap<String, usize>,
    pub functions: Vec<String>,
    pub objects: Vec<Object>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Segment {
    #[default]
    Code,
    Writable,
    ReadOnly,
}

/// The sizes of the parts of a function's frame, which starts with two words of linkage.
#[derive(Clone, Copy, Default)]
struct Frame {
    arguments: i32,
    size: i32,
}

const LINKAGE: i32 = 8;

#[derive(Default)]
struct Reader {
    unit: Unit,
    segment: Segment,
    frame: Frame,
    /// The bytes of arguments that the next call has been given so far.
    passed: i32,
    file: Option<usize>,
    file_indices: HashMap<String, usize>,
    line: Option<Line>,
}

/// Why a line cannot be understood.
type Complaint = &'static str;

/// On an error, gives the line's number.
pub(super) fn read(text: &str) -> Result<Unit, (usize, Complaint)> {
    let mut reader = Reader::default();
    for (number, line) in (1..).zip(qvm_core::text::lines(text)) {
        let line = line.trim();
        if line.is_empty() || line.starts_with(';') {
            continue;
        }
        let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let outcome = reader.statement(word, rest.trim());
        outcome.map_err(|complaint| (number, complaint))?;
    }
    Ok(reader.unit)
}

impl Reader {
    fn statement(&mut self, word: &str, rest: &str) -> Result<(), Complaint> {
        let mut fields = rest.split_whitespace();
        let mut field = || fields.next().ok_or("an operand is missing");
        match word {
            "export" | "import" | "equ" | "align" => {}
            "code" => self.segment = Segment::Code,
            "data" | "bss" => self.segment = Segment::Writable,
            "lit" => self.segment = Segment::ReadOnly,
            "file" => self.enter_file(rest.trim_matches('"')),
            "line" => self.enter_line(number(field()?)?.cast_unsigned()),
            "proc" => self.start_function(field()?, number(field()?)?, number(field()?)?),
            "endproc" => {
                self.emit(Opcode::Push, 0);
                self.emit(Opcode::Leave, self.frame.size);
            }
            "pop" => self.emit(Opcode::Pop, 0),
            "LABELV" => self.label(field()?),
            "skip" => self
                .grow_object(number(field()?)?.cast_unsigned())
                .map(drop)?,
            "byte" => self.add_bytes(number(field()?)?, number(field()?)?)?,
            "address" => self.add_address(operand(field()?)?)?,
            _ => self.operation(word, field().ok())?,
        }
        Ok(())
    }

    fn enter_file(&mut self, name: &str) {
        let files = &mut self.unit.files;
        let index = self.file_indices.entry(name.into()).or_insert_with(|| {
            files.push(name.replace('\\', "/"));
            files.len() - 1
        });
        self.file = Some(*index);
    }

    fn enter_line(&mut self, number: u32) {
        self.line = self.file.map(|file| Line { file, number });
        // A function's first line is given after its start.
        if let Some(last) = self.unit.code.last_mut()
            && last.opcode == Opcode::Enter
        {
            last.line = last.line.or(self.line);
        }
    }

    fn start_function(&mut self, name: &str, locals: i32, arguments: i32) {
        let arguments = whole_words(arguments);
        let contents = arguments.wrapping_add(whole_words(locals));
        let size = contents.wrapping_add(LINKAGE);
        self.frame = Frame { arguments, size };
        self.segment = Segment::Code;
        self.line = None;
        self.label(name);
        self.unit.functions.push(name.into());
        self.emit(Opcode::Enter, size);
    }

    fn label(&mut self, name: &str) {
        if self.segment == Segment::Code {
            self.unit.labels.insert(name.into(), self.unit.code.len());
            return;
        }
        self.unit.objects.push(Object {
            name: name.into(),
            is_read_only: self.segment == Segment::ReadOnly,
            ..Object::default()
        });
    }

    /// Gives the latest object, and the offset of its new bytes.
    fn grow_object(&mut self, bytes: u32) -> Result<(&mut Object, u32), Complaint> {
        let object = self.unit.objects.last_mut().ok_or("data has no label")?;
        let offset = object.size;
        object.size = offset.checked_add(bytes).ok_or("a variable is too large")?;
        Ok((object, offset))
    }

    fn add_bytes(&mut self, width: i32, value: i32) -> Result<(), Complaint> {
        let bytes = value.to_le_bytes();
        let bytes = bytes.get(..width as usize).ok_or("a value is too wide")?;
        let (object, offset) = self.grow_object(bytes.len() as u32)?;
        let offsets = offset..object.size;
        object.bytes.extend(offsets.zip(bytes.iter().copied()));
        Ok(())
    }

    fn add_address(&mut self, target: Operand) -> Result<(), Complaint> {
        let reference = match target {
            Operand::Number(value) => return self.add_bytes(4, value),
            Operand::Address(reference) => reference,
        };
        let (object, offset) = self.grow_object(4)?;
        object.addresses.push((offset, reference));
        Ok(())
    }

    fn emit(&mut self, opcode: Opcode, operand: i32) {
        self.emit_with(opcode, Operand::Number(operand));
    }

    fn emit_with(&mut self, opcode: Opcode, operand: Operand) {
        self.unit.code.push(Expected {
            opcode,
            operand,
            line: self.line,
        });
    }

    /// lcc names an operation by what it does, a letter for the type, and a size, as in `ADDI4`.
    fn operation(&mut self, word: &str, field: Option<&str>) -> Result<(), Complaint> {
        const UNKNOWN: Complaint = "this is nothing that q3lcc writes";
        let typed = word.trim_end_matches(['1', '2', '4']);
        let size = &word[typed.len()..];
        let mut letters = typed.chars();
        let kind = letters.next_back().ok_or(UNKNOWN)?;
        let field = || field.ok_or("an operand is missing");
        let by_size = |[one, two, four]: [Opcode; 3]| match size {
            "1" => one,
            "2" => two,
            _ => four,
        };
        use Opcode::*;
        match (letters.as_str(), kind) {
            ("BREA", 'K') => self.emit(Break, 0),
            ("CNST" | "ADDRG", _) => self.emit_with(Const, operand(field()?)?),
            ("ADDRL", _) => {
                let locals = self.frame.arguments.wrapping_add(LINKAGE);
                self.emit(Local, locals.wrapping_add(number(field()?)?));
            }
            ("ADDRF", _) => {
                let parameters = self.frame.size.wrapping_add(LINKAGE);
                self.emit(Local, parameters.wrapping_add(number(field()?)?));
            }
            ("ARG", _) => {
                // The file format has one byte for this.
                self.emit(Arg, self.passed.wrapping_add(LINKAGE) & 0xff);
                self.passed = self.passed.wrapping_add(4);
            }
            ("CALL", _) => {
                self.emit(Call, 0);
                self.passed = 0;
            }
            ("RET", _) => self.emit(Leave, self.frame.size),
            ("INDIR", 'B') => {}
            ("INDIR", _) => self.emit(by_size([Load1, Load2, Load4]), 0),
            ("ASGN", 'B') => self.emit(BlockCopy, whole_words(number(field()?)?)),
            ("ASGN", _) => self.emit(by_size([Store1, Store2, Store4]), 0),
            ("CVI", 'I') if size == "4" => {
                let opcode = if field()? == "1" { Sex8 } else { Sex16 };
                self.emit(opcode, 0);
            }
            ("CVI", 'F') => self.emit(CvIF, 0),
            ("CVF", 'I') => self.emit(CvFI, 0),
            ("CVI" | "CVU" | "CVP", _) => {}
            (name, kind) => match arithmetic(name, kind).ok_or(UNKNOWN)? {
                branch if branch.is_branch() => self.emit_with(branch, operand(field()?)?),
                opcode => self.emit(opcode, 0),
            },
        }
        Ok(())
    }
}

/// The opcode that has the operation's name, with its type's letter if it needs one.
fn arithmetic(name: &str, kind: char) -> Option<Opcode> {
    Opcode::from_mnemonic(&format!("{name}{kind}")).or_else(|| Opcode::from_mnemonic(name))
}

fn whole_words(bytes: i32) -> i32 {
    bytes.wrapping_add(3) & !3
}

fn number(text: &str) -> Result<i32, Complaint> {
    match operand(text)? {
        Operand::Number(value) => Ok(value),
        Operand::Address(_) => Err("expected a number"),
    }
}

/// A name or a number, and then any numbers to add or take away, as in `table+8-4`.
fn operand(text: &str) -> Result<Operand, Complaint> {
    let is_named = !text.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let name_end = match is_named {
        true => text.find(['+', '-']).unwrap_or(text.len()),
        false => 0,
    };
    let (name, terms) = text.split_at(name_end);
    let terms = terms.replace('-', "+-");
    let mut offset = 0i32;
    for term in terms.split('+').filter(|term| !term.is_empty()) {
        // Unsigned constants go past the largest `i32`.
        let term: i64 = term.parse().map_err(|_| "expected a number")?;
        offset = offset.wrapping_add(term as i32);
    }
    if !is_named {
        return Ok(Operand::Number(offset));
    }
    let name = name.into();
    Ok(Operand::Address(Reference { name, offset }))
}
