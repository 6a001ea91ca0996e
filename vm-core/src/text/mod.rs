//! Modules as text: an assembler and a disassembler that are each other's inverse.
//!
//! ```
//! let image = qvm_core::text::assemble(
//!     r#"
//!     main:   ENTER 12
//!             CONST greeting
//!             ARG 8
//!             CONST trap(0)
//!             CALL
//!             LEAVE 12
//!     .lit
//!     greeting: .string "hello\n"
//!     "#,
//! )?;
//! let text = qvm_core::text::disassemble(&image, &()).to_string();
//! assert_eq!(qvm_core::text::assemble(&text)?.encode(), image.encode());
//! # Ok::<(), qvm_core::text::SyntaxError>(())
//! ```

mod assemble;
mod disassemble;
mod syntax;

pub use assemble::{SyntaxError, assemble};
pub use disassemble::{Annotations, disassemble, disassemble_range};
pub use syntax::lines;
