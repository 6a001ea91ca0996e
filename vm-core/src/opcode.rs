//! The one table of opcodes, which drives the decoder, verifier, assembler and disassembler.

/// What follows an opcode's byte in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// Nothing.
    None,
    /// One unsigned byte.
    Byte,
    /// A little-endian word.
    Word,
    /// A little-endian word that is an instruction index.
    Target,
}

impl OperandKind {
    /// The operand's size in the file, in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Byte => 1,
            Self::Word | Self::Target => 4,
        }
    }
}

macro_rules! opcodes {
    ($($name:ident $mnemonic:literal $operand:ident $pops:literal -> $pushes:literal $doc:literal;)*) => {
        /// An operation. Its discriminant is its byte in the file. `b` is the top operand, and
        /// `a` the one below it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $(#[doc = $doc] $name,)*
        }

        impl Opcode {
            /// Every opcode, in numerical order.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name used in assembly text.
            pub const fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic,)* }
            }

            /// What follows the opcode in the file.
            #[inline]
            pub const fn operand(self) -> OperandKind {
                match self { $(Self::$name => OperandKind::$operand,)* }
            }

            /// How many operands it takes from the stack.
            #[inline]
            pub const fn pops(self) -> u8 {
                match self { $(Self::$name => $pops,)* }
            }

            /// How many operands it leaves on the stack.
            #[inline]
            pub const fn pushes(self) -> u8 {
                match self { $(Self::$name => $pushes,)* }
            }
        }
    };
}

opcodes! {
    Undef     "UNDEF"      None   0 -> 0 "Does nothing. Patching tools leave it in live code.";
    Ignore    "IGNORE"     None   0 -> 0 "Does nothing.";
    Break     "BREAK"      None   0 -> 0 "Does nothing.";
    Enter     "ENTER"      Word   0 -> 0 "Starts a function with a frame of this many bytes.";
    Leave     "LEAVE"      Word   1 -> 0 "Frees the frame and returns the operand.";
    Call      "CALL"       None   1 -> 1 "Calls a function or, if the target is negative, a trap.";
    Push      "PUSH"       None   0 -> 1 "Pushes 0.";
    Pop       "POP"        None   1 -> 0 "Drops the operand.";
    Const     "CONST"      Word   0 -> 1 "Pushes a constant.";
    Local     "LOCAL"      Word   0 -> 1 "Pushes the stack pointer plus an offset.";
    Jump      "JUMP"       None   1 -> 0 "Continues at the instruction that the operand names.";
    Eq        "EQ"         Target 2 -> 0 "Branches if `a == b`.";
    Ne        "NE"         Target 2 -> 0 "Branches if `a != b`.";
    LtI       "LTI"        Target 2 -> 0 "Branches if `a < b`, signed.";
    LeI       "LEI"        Target 2 -> 0 "Branches if `a <= b`, signed.";
    GtI       "GTI"        Target 2 -> 0 "Branches if `a > b`, signed.";
    GeI       "GEI"        Target 2 -> 0 "Branches if `a >= b`, signed.";
    LtU       "LTU"        Target 2 -> 0 "Branches if `a < b`, unsigned.";
    LeU       "LEU"        Target 2 -> 0 "Branches if `a <= b`, unsigned.";
    GtU       "GTU"        Target 2 -> 0 "Branches if `a > b`, unsigned.";
    GeU       "GEU"        Target 2 -> 0 "Branches if `a >= b`, unsigned.";
    EqF       "EQF"        Target 2 -> 0 "Branches if `a == b`, as floats.";
    NeF       "NEF"        Target 2 -> 0 "Branches if `a != b`, as floats.";
    LtF       "LTF"        Target 2 -> 0 "Branches if `a < b`, as floats.";
    LeF       "LEF"        Target 2 -> 0 "Branches if `a <= b`, as floats.";
    GtF       "GTF"        Target 2 -> 0 "Branches if `a > b`, as floats.";
    GeF       "GEF"        Target 2 -> 0 "Branches if `a >= b`, as floats.";
    Load1     "LOAD1"      None   1 -> 1 "Loads a byte, zero-extended.";
    Load2     "LOAD2"      None   1 -> 1 "Loads 16 bits, zero-extended.";
    Load4     "LOAD4"      None   1 -> 1 "Loads a word.";
    Store1    "STORE1"     None   2 -> 0 "Stores a byte of `b` at address `a`.";
    Store2    "STORE2"     None   2 -> 0 "Stores 16 bits of `b` at address `a`.";
    Store4    "STORE4"     None   2 -> 0 "Stores a word of `b` at address `a`.";
    Arg       "ARG"        Byte   1 -> 0 "Stores an outgoing argument at this frame offset.";
    BlockCopy "BLOCK_COPY" Word   2 -> 0 "Moves this many bytes from address `b` to address `a`.";
    Sex8      "SEX8"       None   1 -> 1 "Sign-extends a byte.";
    Sex16     "SEX16"      None   1 -> 1 "Sign-extends 16 bits.";
    NegI      "NEGI"       None   1 -> 1 "Negates an integer.";
    Add       "ADD"        None   2 -> 1 "Adds, wrapping.";
    Sub       "SUB"        None   2 -> 1 "Subtracts, wrapping.";
    DivI      "DIVI"       None   2 -> 1 "Divides, signed.";
    DivU      "DIVU"       None   2 -> 1 "Divides, unsigned.";
    ModI      "MODI"       None   2 -> 1 "Takes the remainder, signed.";
    ModU      "MODU"       None   2 -> 1 "Takes the remainder, unsigned.";
    MulI      "MULI"       None   2 -> 1 "Multiplies, wrapping.";
    MulU      "MULU"       None   2 -> 1 "The same as `MULI`.";
    BAnd      "BAND"       None   2 -> 1 "Bitwise and.";
    BOr       "BOR"        None   2 -> 1 "Bitwise or.";
    BXor      "BXOR"       None   2 -> 1 "Bitwise exclusive or.";
    BCom      "BCOM"       None   1 -> 1 "Bitwise complement.";
    Lsh       "LSH"        None   2 -> 1 "Shifts left, by the count modulo 32.";
    RshI      "RSHI"       None   2 -> 1 "Shifts right, copying the sign.";
    RshU      "RSHU"       None   2 -> 1 "Shifts right, filling with zeros.";
    NegF      "NEGF"       None   1 -> 1 "Flips the sign bit.";
    AddF      "ADDF"       None   2 -> 1 "Adds floats.";
    SubF      "SUBF"       None   2 -> 1 "Subtracts floats.";
    DivF      "DIVF"       None   2 -> 1 "Divides floats.";
    MulF      "MULF"       None   2 -> 1 "Multiplies floats.";
    CvIF      "CVIF"       None   1 -> 1 "Converts a signed integer to a float.";
    CvFI      "CVFI"       None   1 -> 1 "Converts a float to a signed integer.";
}

impl Opcode {
    /// The opcode that a byte encodes.
    #[inline]
    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::ALL.get(usize::from(byte)).copied()
    }

    /// The opcode with this name, in any letter case.
    pub fn from_mnemonic(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|opcode| opcode.mnemonic().eq_ignore_ascii_case(name))
    }

    /// Whether it is a conditional branch.
    #[inline]
    pub const fn is_branch(self) -> bool {
        matches!(self.operand(), OperandKind::Target)
    }

    /// Whether execution never continues with the next instruction.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(self, Self::Leave | Self::Jump)
    }

    /// How many bytes a load or store touches.
    #[inline]
    pub const fn access_width(self) -> Option<u8> {
        match self {
            Self::Load1 | Self::Store1 => Some(1),
            Self::Load2 | Self::Store2 => Some(2),
            Self::Load4 | Self::Store4 => Some(4),
            _ => None,
        }
    }
}
