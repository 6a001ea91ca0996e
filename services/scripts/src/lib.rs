//! The preprocessor through which Quake 3's modules read menus and other scripts.
//!
//! ```
//! use qvm_scripts::{Dialect, Scripts};
//!
//! let menu = b"#define WIDTH 640\nrect $evalint(WIDTH / 2)";
//! let mut scripts = Scripts::new(Dialect::Q3);
//! let handle = scripts.load(b"main.menu", |_name| Some(menu.to_vec()))?.unwrap();
//!
//! assert_eq!(scripts.read_token(handle).unwrap().text(), b"rect");
//! assert_eq!(scripts.read_token(handle).unwrap().integer(), 320);
//! assert!(scripts.read_token(handle).is_none());
//! # Ok::<(), qvm_scripts::Error>(())
//! ```

#![forbid(unsafe_code)]

mod expression;
mod input;
mod lexer;
mod macros;
mod message;
mod number;
mod preprocessor;
mod service;
mod token;

pub use message::{Error, Message, Severity};
pub use preprocessor::Dialect;
pub use service::{Handle, Scripts};
pub use token::{Kind, Token};
