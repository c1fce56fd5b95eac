//! The syntax of settings files, with no knowledge of what their keys mean.
//!
//! - A [`Node`] is TOML or JSON as one kind of tree, in which each value knows its line. The JSON may
//!   have comments and trailing commas.
//! - [`starlark_calls`] reads the calls in a Starlark file, and runs nothing.
//! - An [`Outline`] changes one key in TOML text, and keeps every other byte.
//!
//! ```
//! use nur_document::Node;
//!
//! let root = Node::from_json("{\n  // Why not.\n  \"deny\": [\"rm\",],\n}")?;
//! let deny = root.get("deny").unwrap();
//! assert_eq!((deny.line, deny.texts()), (3, vec!["rm"]));
//! # Ok::<(), nur_document::SyntaxError>(())
//! ```

#![forbid(unsafe_code)]

mod splice;
mod starlark;
mod tree;

pub use splice::{Outline, Pair, dotted};
pub use starlark::{FunctionCall, starlark_calls};
pub use tree::{Data, Members, Node, SyntaxError};
