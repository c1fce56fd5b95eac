//! Finds the syntax error that an edit adds to a file of Rust, Python, JavaScript, TypeScript, Go,
//! Java, C, shell, JSON, TOML or YAML.
//!
//! ```
//! let checker = nur_syntax::Checker::default();
//! let error = checker.added_error("a.py".as_ref(), "x = 1\n", "x = 1\nif x\n    y = 2\n").unwrap();
//! assert_eq!(error.line, 2);
//! ```
//!
//! # Decisions
//!
//! - **A false report costs more than a missed one,** since a model acts on it. A template, a
//!   dialect and a file that is too large or too deep are not checked.
//! - **Each language has the smallest parser that is right about real code:** `syn`, `oxc`, the
//!   data formats' own, `bash -n`, and tree-sitter for Python, Go and Java. No grammar can parse C
//!   without its macros, so C is checked by its tokens.

#![forbid(unsafe_code)]

mod c;
mod checker;
mod data;
mod error;
mod language;
mod python;
mod rust;
mod script;
mod shell;
mod tree;

pub use checker::Checker;
pub use error::SyntaxError;
