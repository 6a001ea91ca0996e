//! What a trap's argument words mean.

use std::fmt;

/// One argument word of a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Argument {
    /// Its name. A word that only gives the size of a buffer is called `count`.
    pub name: &'static str,
    /// What it holds.
    pub kind: ArgumentKind,
    /// Whether 0 means "none". In any other pointer, 0 is an address like the rest.
    pub nullable: bool,
}

/// What an argument word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// An integer.
    Int,
    /// The bits of a float.
    Float,
    /// The address of a NUL-terminated string that the engine reads.
    String,
    /// The address of a buffer.
    Buffer(Buffer),
}

/// A buffer that a trap is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Buffer {
    /// What the engine does with it.
    pub direction: Direction,
    /// How long it is.
    pub extent: Extent,
    /// The C name of what it holds, such as `trace_t`, `vec3` or `bytes`. `text` is a
    /// NUL-terminated string cut to fit, and `strn` is read up to a NUL or the extent.
    pub holds: &'static str,
    /// The argument that is the handle of the file that it is read from or written to. If that is
    /// 0 the buffer is empty, whatever its extent: after a failed open, Urban Terror reads -1 bytes.
    pub file: Option<usize>,
}

/// What the engine does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Reads it.
    In,
    /// Writes it.
    Out,
    /// Reads and writes it.
    InOut,
    /// Keeps its address, to read and write it at any later time.
    Keep,
}

/// The length of a buffer in bytes. Arguments count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extent {
    /// The size of its type.
    Fixed(usize),
    /// The call carries no bound, so this is the room that modules are known to give.
    Stated(usize),
    /// An argument times the size of an element.
    Counted {
        /// The argument that counts the elements.
        count: usize,
        /// The size of each.
        element_bytes: usize,
    },
    /// The product of two arguments and a size.
    Product {
        /// The two arguments.
        factors: [usize; 2],
        /// What their product is multiplied by.
        element_bytes: usize,
    },
    /// The server's client limit times an argument.
    PerClient {
        /// The argument that gives the bytes for each client.
        stride: usize,
    },
    /// The present length of the string in it, with its NUL.
    StringLength,
}

impl Extent {
    /// With another size for the one thing, or for each of the things, that it measures.
    pub(crate) fn resized(mut self, resize: impl FnOnce(usize) -> usize) -> Self {
        use Extent::{Counted, Fixed, Product};
        if let Fixed(bytes)
        | Counted {
            element_bytes: bytes,
            ..
        }
        | Product {
            element_bytes: bytes,
            ..
        } = &mut self
        {
            *bytes = resize(*bytes);
        }
        self
    }
}

impl Buffer {
    /// The positions of the words on which its length depends.
    pub(crate) fn sizing_words(&mut self) -> impl Iterator<Item = &mut usize> {
        let counts = match &mut self.extent {
            Extent::Counted { count, .. } | Extent::PerClient { stride: count } => {
                std::slice::from_mut(count)
            }
            Extent::Product { factors, .. } => factors,
            Extent::Fixed(_) | Extent::Stated(_) | Extent::StringLength => &mut [],
        };
        counts.iter_mut().chain(&mut self.file)
    }

    #[inline(always)]
    pub(crate) const fn is_text(self) -> bool {
        matches!(self.holds.as_bytes(), b"text")
    }

    /// Whether it is read only up to a NUL.
    #[inline(always)]
    pub(crate) const fn is_bounded_string(self) -> bool {
        matches!(self.holds.as_bytes(), b"strn")
    }
}

impl Argument {
    #[inline(always)]
    pub(crate) const fn as_buffer(&self) -> Option<Buffer> {
        match self.kind {
            ArgumentKind::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn direction(&self) -> Option<Direction> {
        self.as_buffer().map(|buffer| buffer.direction)
    }

    /// Whether the engine may write it during the call.
    #[inline(always)]
    pub(crate) fn is_written(&self) -> bool {
        matches!(self.direction(), Some(Direction::Out | Direction::InOut))
    }

    #[inline(always)]
    pub(crate) fn is_null(&self, word: i32) -> bool {
        self.nullable && word == 0
    }
}

/// What a trap or an export returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Returns {
    /// Nothing: the word is 0.
    Void,
    /// An integer.
    Int,
    /// The bits of a float.
    Float,
    /// A guest address.
    Pointer,
    /// The guest address of a string, or 0.
    OptionalString,
    /// It ends the module's call.
    Never,
    /// The number has a name, but no engine serves it.
    Unhandled,
}

/// Shows the kind as `int`, `str?` or `out:a3:text`, where `a3` is the third argument.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let null = if self.nullable { "?" } else { "" };
        match self.kind {
            ArgumentKind::Int => f.write_str("int"),
            ArgumentKind::Float => f.write_str("float"),
            ArgumentKind::String => write!(f, "str{null}"),
            ArgumentKind::Buffer(it) => {
                write!(f, "{}{null}:{}:{}", it.direction, it.extent, it.holds)
            }
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::In => "in",
            Self::Out => "out",
            Self::InOut => "inout",
            Self::Keep => "keep",
        })
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = |n| fmt::from_fn(move |f| if n == 1 { Ok(()) } else { write!(f, "*{n}") });
        match *self {
            Self::Fixed(bytes) => write!(f, "{bytes}"),
            Self::Stated(_) => f.write_str("unsized"),
            Self::Counted {
                count,
                element_bytes,
            } => {
                write!(f, "a{}{}", count + 1, times(element_bytes))
            }
            Self::Product {
                factors: [a, b],
                element_bytes,
            } => {
                write!(f, "a{}*a{}{}", a + 1, b + 1, times(element_bytes))
            }
            Self::PerClient { stride } => write!(f, "maxclients*a{}", stride + 1),
            Self::StringLength => f.write_str("strlen"),
        }
    }
}

impl fmt::Display for Returns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Void => "void",
            Self::Int => "int",
            Self::Float => "float",
            Self::Pointer => "ptr",
            Self::OptionalString => "str?",
            Self::Never => "never",
            Self::Unhandled => "-",
        })
    }
}

/// A declaration starts from what a parameter's type implies, and refines it with these.
/// Positions count from 0.
impl Argument {
    pub(crate) const fn of(kind: ArgumentKind) -> Self {
        Self {
            name: "count",
            kind,
            nullable: false,
        }
    }

    pub(crate) const fn buffer(direction: Direction, holds: &'static str, bytes: usize) -> Self {
        let extent = Extent::Fixed(bytes);
        Self::of(ArgumentKind::Buffer(Buffer {
            direction,
            extent,
            holds,
            file: None,
        }))
    }

    pub(crate) const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// The word at this position is the count, and the service gets no parameter for it.
    pub(crate) const fn counted_by(self, count: usize) -> Self {
        self.with_extent(Extent::Counted {
            count,
            element_bytes: self.element_bytes(),
        })
    }

    pub(crate) const fn product(self, first: usize, second: usize) -> Self {
        let element_bytes = self.element_bytes();
        self.with_extent(Extent::Product {
            factors: [first, second],
            element_bytes,
        })
    }

    pub(crate) const fn per_client(self, stride: usize) -> Self {
        self.with_extent(Extent::PerClient { stride })
    }

    pub(crate) const fn fixed(self, bytes: usize) -> Self {
        self.with_extent(Extent::Fixed(bytes))
    }

    pub(crate) const fn stated(self, bytes: usize) -> Self {
        self.with_extent(Extent::Stated(bytes))
    }

    pub(crate) const fn string_length(self) -> Self {
        self.with_extent(Extent::StringLength)
    }

    pub(crate) const fn inout(self) -> Self {
        let mut buffer = self.refined();
        buffer.direction = Direction::InOut;
        self.with(buffer)
    }

    pub(crate) const fn holding(self, holds: &'static str) -> Self {
        let mut buffer = self.refined();
        buffer.holds = holds;
        self.with(buffer)
    }

    pub(crate) const fn of_file(self, handle: usize) -> Self {
        let mut buffer = self.refined();
        buffer.file = Some(handle);
        self.with(buffer)
    }

    const fn with_extent(self, extent: Extent) -> Self {
        let mut buffer = self.refined();
        buffer.extent = extent;
        self.with(buffer)
    }

    pub(crate) const fn with(mut self, buffer: Buffer) -> Self {
        self.kind = ArgumentKind::Buffer(buffer);
        self
    }

    const fn refined(self) -> Buffer {
        self.as_buffer().expect("only a buffer can be refined")
    }

    const fn element_bytes(self) -> usize {
        let Extent::Fixed(bytes) = self.refined().extent else {
            panic!("two extents")
        };
        bytes
    }
}

/// One bit for the position of each word that only counts a buffer.
pub(crate) const fn count_words(mut parameters: &[Argument]) -> u32 {
    let mut positions = 0;
    while let [parameter, rest @ ..] = parameters {
        if let Some(buffer) = parameter.as_buffer()
            && let Extent::Counted { count, .. } = buffer.extent
        {
            positions |= 1 << count;
        }
        parameters = rest;
    }
    positions
}

/// The parameters, with the count words in their places between them.
pub(crate) const fn with_count_words<const N: usize>(parameters: &[Argument]) -> [Argument; N] {
    let mut words = [Argument::of(ArgumentKind::Int); N];
    let (mut position, mut next) = (0, 0);
    while position < N {
        if count_words(parameters) >> position & 1 == 0 {
            words[position] = parameters[next];
            next += 1;
        }
        position += 1;
    }
    words
}
