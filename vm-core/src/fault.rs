//! How a call into the guest can fail.

use crate::{Address, InstructionIndex, TrapNumber};
use std::{error::Error, fmt};

/// What a guest did wrong, or why it was stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An integer division or remainder by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// A frame does not fit on the stack.
    #[error("stack overflow")]
    StackOverflow,
    /// Too many functions are active.
    #[error("the call depth limit is exceeded")]
    CallDepth,
    /// Traps have called back into the guest too many times over.
    #[error("the limit on re-entry from traps is exceeded")]
    Reentry,
    /// A computed jump went to this target, which is not allowed.
    #[error("jump to {0}, which is not an allowed target")]
    BadJump(i32),
    /// An indirect call went to this target, which is no function.
    #[error("call to {0}, which is not the start of a function")]
    BadCall(i32),
    /// Nothing serves this trap. The text says what is known of it, and may be empty.
    #[error("unbound trap {0}{gap}{1}", gap = if .1.is_empty() { "" } else { ": " })]
    UnboundTrap(TrapNumber, String),
    /// A block or buffer at this address, of this length, does not lie within memory.
    #[error("a buffer of {1} bytes at {0} does not fit in guest memory")]
    BadBuffer(Address, i64),
    /// The string at this address runs off the end of memory.
    #[error("the string at {0} has no end")]
    UnterminatedString(Address),
    /// An access outside memory, under [`Bounds::Fault`](crate::Bounds::Fault).
    #[error("address {0} is outside guest memory")]
    OutOfBounds(Address),
    /// A trap refused its arguments, for this reason.
    #[error("{}", without_controls(.0))]
    BadTrapCall(String),
    /// The module gave up through its error trap, with this text.
    #[error("the module reported an error: {}", without_controls(.0.trim_end()))]
    Aborted(String),
    /// The fuel is used up.
    #[error("out of fuel")]
    OutOfFuel,
    /// Another thread stopped the call, or its time ran out.
    #[error("interrupted")]
    Interrupted,
}

/// Text from a module, with its control characters escaped.
pub(crate) fn without_controls(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    })
}

/// One active guest function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The function's ENTER.
    pub function: InstructionIndex,
    /// The instruction that it was executing.
    pub instruction: InstructionIndex,
}

/// Active guest functions, the innermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Backtrace(pub(crate) Vec<Frame>);

impl Backtrace {
    /// How many frames are shown from each end of a long backtrace.
    const SHOWN: usize = 12;

    /// The frames, the innermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.0
    }

    /// Shows one frame a line, with `name` giving the name of the function at an ENTER.
    pub fn display_with<'a, N: fmt::Display>(
        &'a self,
        name: impl Fn(InstructionIndex) -> Option<N> + 'a,
    ) -> impl fmt::Display + 'a {
        self.display_with_lines(name, |_| None::<&str>)
    }

    /// The same, with `line` giving the source line of an instruction.
    pub fn display_with_lines<'a, N: fmt::Display, L: fmt::Display>(
        &'a self,
        name: impl Fn(InstructionIndex) -> Option<N> + 'a,
        line: impl Fn(InstructionIndex) -> Option<L> + 'a,
    ) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            let hidden = Self::SHOWN..self.0.len().saturating_sub(Self::SHOWN);
            for (
                depth,
                &Frame {
                    function,
                    instruction,
                },
            ) in self.0.iter().enumerate()
            {
                let gap = if depth == 0 { "" } else { "\n" };
                if !hidden.contains(&depth) {
                    write!(f, "{gap}  #{depth} instruction {instruction} in ")?;
                    match name(function) {
                        Some(name) => write!(f, "{name}")?,
                        None if function.0 == 0 => write!(f, "vmMain")?,
                        None => write!(f, "fn_{function}")?,
                    }
                    write!(f, "+{}", instruction.0 - function.0)?;
                    if let Some(line) = line(instruction) {
                        write!(f, " at {line}")?;
                    }
                } else if depth == hidden.start {
                    write!(f, "{gap}  ... {} more frames", hidden.len())?;
                }
            }
            Ok(())
        })
    }
}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display_with(|_| None::<&str>).fmt(f)
    }
}

/// A guest's fault: its kind and where it happened. `{}` shows one line, and `{:#}` adds the
/// backtrace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<(FaultKind, Backtrace)>);

impl Fault {
    /// What went wrong.
    pub fn kind(&self) -> &FaultKind {
        &self.0.0
    }

    /// The instruction that faulted. There is none if the host made the bad access on its own,
    /// outside any call.
    pub fn instruction(&self) -> Option<InstructionIndex> {
        self.backtrace()
            .frames()
            .first()
            .map(|frame| frame.instruction)
    }

    /// The guest functions that the fault ended.
    pub fn backtrace(&self) -> &Backtrace {
        &self.0.1
    }

    /// For a backend to add the frames that it unwinds.
    pub fn backtrace_mut(&mut self) -> &mut Backtrace {
        &mut self.0.1
    }
}

impl From<FaultKind> for Fault {
    #[cold]
    fn from(kind: FaultKind) -> Self {
        Self(Box::new((kind, Backtrace::default())))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind())?;
        if let Some(instruction) = self.instruction() {
            write!(f, " (at instruction {instruction})")?;
            if f.alternate() {
                write!(f, "\n{}", self.backtrace())?;
            }
        }
        Ok(())
    }
}

impl Error for Fault {}

/// An error of the embedder's own, carried out of a call from the trap that raised it.
#[derive(Debug)]
pub struct HostError(Box<Box<dyn Error + Send + Sync>>);

impl HostError {
    /// Wraps an error or a message.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Box::new(error.into()))
    }

    /// The wrapped error, if it has this type.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }

    /// The wrapped error.
    pub fn into_inner(self) -> Box<dyn Error + Send + Sync> {
        *self.0
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for HostError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

/// Why a call into the guest did not return a result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The guest faulted.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// The host ended the call.
    #[error(transparent)]
    Host(#[from] HostError),
}

impl CallError {
    /// Ends a call with the embedder's own error or message.
    pub fn host(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Host(HostError::new(error))
    }

    /// The fault, if the guest is to blame.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) => Some(fault),
            Self::Host(_) => None,
        }
    }
}

impl From<FaultKind> for CallError {
    #[cold]
    fn from(kind: FaultKind) -> Self {
        Self::Fault(kind.into())
    }
}
