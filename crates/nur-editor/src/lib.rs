//! A text field for a terminal, with the keys of readline or of Vim. It is given [`Key`]s and gives a
//! frame of rows, and so reads and writes no terminal itself.
//!
//! The caret moves by graphemes, and columns count wide characters twice.
//!
//! ```
//! use nur_editor::{Editor, Key};
//!
//! let mut editor = Editor::new("fix the tests");
//! editor.key(&Key::Ctrl('w'));
//! assert_eq!(editor.text(), "fix the ");
//! ```

#![forbid(unsafe_code)]

mod editor;
mod key;

pub use editor::{Editor, Vim};
pub use key::Key;
