//! Text for a terminal: styled [`Line`]s, their wrapping, Markdown drawn as it streams, and syntax
//! colours. Nothing here reads or writes a terminal.
//!
//! - **Text stays text.** A line cannot hold a control character: each is replaced by a symbol.
//! - **Any theme works.** Colours come from the terminal's own palette, with no backgrounds.
//! - **Colouring is a step of its own.** Markdown gives [`Piece`]s at once, and a [`Highlighter`]
//!   colours the code among them, on another thread if keys must not wait for a grammar to load.
//!
//! ```
//! let pieces = nur_text::markdown::render("**Edit** src/*.rs and lib/*.rs", 80);
//! assert_eq!(pieces[0].line().text(), "Edit src/*.rs and lib/*.rs");
//! ```

#![forbid(unsafe_code)]

mod frame;
mod highlight;
mod line;
pub mod markdown;
mod piece;
mod sanitize;
mod style;
mod units;
mod wrap;

pub use frame::{Frame, Position};
pub use highlight::{Grammars, Highlighter};
pub use line::{Flow, Line};
pub use piece::{Code, Piece, Side};
pub use sanitize::{cells, printed, width};
pub use style::Style;
pub use units::{count, duration, seconds, tail};
pub use wrap::{Break, Row, breaks, last_rows, rows};
