//! What a step does, and where it finds its operands.

use qvm_core::Opcode;

macro_rules! operations {
    (like opcodes: $($same:ident)*; $($(#[$doc:meta])* $own:ident,)*) => {
        /// What a step does. Most do what the opcode of the same name does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Operation {
            $($same,)*
            $($(#[$doc])* $own,)*
        }

        impl Operation {
            const ALL: &[Self] = &[$(Self::$same,)* $(Self::$own,)*];

            /// The operation that does an opcode's work, if it needs one.
            pub fn of(opcode: Opcode) -> Option<Self> {
                match opcode {
                    $(Opcode::$same => Some(Self::$same),)*
                    Opcode::MulU => Some(Self::MulI),
                    _ => None,
                }
            }
        }
    };
}

operations! {
    like opcodes:
        Leave Call Jump BlockCopy
        Eq Ne LtI LeI GtI GeI LtU LeU GtU GeU EqF NeF LtF LeF GtF GeF
        Load1 Load2 Load4 Store1 Store2 Store4
        Sex8 Sex16 NegI Add Sub DivI DivU ModI ModU MulI BAnd BOr BXor BCom Lsh RshI RshU
        NegF AddF SubF DivF MulF CvIF CvFI;
    /// Copies `b`.
    Move,
    /// A branch that is always taken.
    Goto,
    /// Counts a run of the block whose number is its operand.
    Count,
    /// A CALL of a known function.
    CallKnown,
    /// The same, with the leading arguments already in the function's registers.
    CallByValue,
    /// `a * operand + b`, which is how an element's address is made.
    Element,
    /// A load and its sign extension.
    LoadSigned1,
    LoadSigned2,
    /// A load from `a * operand + b`.
    LoadElement1,
    LoadElement2,
    LoadElement4,
    LoadSignedElement1,
    LoadSignedElement2,
}

impl Operation {
    /// Whether its operand is the step to go to.
    pub fn is_branch(self) -> bool {
        use Operation::*;
        matches!(
            self,
            Eq | Ne | LtI | LeI | GtI | GeI | LtU | LeU | GtU | GeU | Goto
        ) || matches!(self, EqF | NeF | LtF | LeF | GtF | GeF)
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallKnown | Self::CallByValue)
    }

    fn is_load(self) -> bool {
        use Operation::*;
        matches!(self, Load1 | Load2 | Load4 | LoadSigned1 | LoadSigned2)
            || matches!(self, LoadElement1 | LoadElement2 | LoadElement4)
            || matches!(self, LoadSignedElement1 | LoadSignedElement2)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store1 | Self::Store2 | Self::Store4)
    }

    pub fn has_result(self) -> bool {
        let only_acts = matches!(
            self,
            Self::Leave | Self::Jump | Self::BlockCopy | Self::Count
        );
        !(only_acts || self.is_branch() || self.is_store())
    }

    /// Whether it keeps a tally. No instruction has two such steps that count anything.
    pub fn is_tallied(self) -> bool {
        self.is_branch() || self.is_call() || self.is_load() || self.is_store()
    }

    /// This load, from an element.
    pub fn of_element(self) -> Option<Self> {
        match self {
            Self::Load1 => Some(Self::LoadElement1),
            Self::Load2 => Some(Self::LoadElement2),
            Self::Load4 => Some(Self::LoadElement4),
            _ => None,
        }
    }

    /// This load, with the sign extension that follows it.
    pub fn extended_by(self, extension: Self) -> Option<Self> {
        match (self, extension) {
            (Self::Load1, Self::Sex8) => Some(Self::LoadSigned1),
            (Self::Load2, Self::Sex16) => Some(Self::LoadSigned2),
            (Self::LoadElement1, Self::Sex8) => Some(Self::LoadSignedElement1),
            (Self::LoadElement2, Self::Sex16) => Some(Self::LoadSignedElement2),
            _ => None,
        }
    }
}

/// The bits of a step's *form*: which of its parts are words of the frame, and not registers.
pub(crate) mod form {
    pub const A_IN_FRAME: u8 = 1;
    pub const B_IN_FRAME: u8 = 2;
    pub const TO_IN_FRAME: u8 = 4;
    pub const COUNT: u16 = 8;
}

/// An operation in one form. Each has code of its own, which tests nothing about its operands.
#[derive(Clone, Copy)]
pub(crate) struct Action(u16);

impl Action {
    pub const fn new(operation: u8, form: u8) -> Self {
        Self(operation as u16 * form::COUNT + form as u16)
    }

    pub fn operation(self) -> Operation {
        Operation::ALL[usize::from(self.0 / form::COUNT)]
    }

    /// A dense number to dispatch on.
    #[inline(always)]
    pub const fn key(self) -> u16 {
        self.0
    }
}

/// Names an action's key in a pattern.
pub(crate) struct Key<const OPERATION: u8, const FORM: u8>;

impl<const OPERATION: u8, const FORM: u8> Key<OPERATION, FORM> {
    pub const VALUE: u16 = Action::new(OPERATION, FORM).key();
}
