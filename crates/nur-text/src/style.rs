use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// Colours come from the terminal's own palette and there are no backgrounds, so any theme,
/// light or dark, stays readable without being asked what it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Style {
    /// An SGR colour code, or 0 for the default.
    colour: u8,
    /// Bit `n` is SGR attribute `n`.
    attributes: u16,
    /// Never broken at a space, so that it can be copied.
    pub(crate) whole: bool,
}

impl Style {
    pub const PLAIN: Self = Self::colour(0);
    pub const RED: Self = Self::colour(31);
    pub const GREEN: Self = Self::colour(32);
    pub const YELLOW: Self = Self::colour(33);
    pub const BLUE: Self = Self::colour(34);
    pub const MAGENTA: Self = Self::colour(35);
    pub const ACCENT: Self = Self::colour(36);
    pub const BOLD: Self = Self::PLAIN.bold();
    pub const DIM: Self = Self::PLAIN.dimmed();

    const fn colour(colour: u8) -> Self {
        Self { colour, attributes: 0, whole: false }
    }

    const fn with(self, attribute: u8) -> Self {
        Self { attributes: self.attributes | 1 << attribute, ..self }
    }

    pub const fn bold(self) -> Self {
        self.with(1)
    }

    pub const fn italic(self) -> Self {
        self.with(3)
    }

    pub const fn underlined(self) -> Self {
        self.with(4)
    }

    pub const fn reversed(self) -> Self {
        self.with(7)
    }

    pub const fn struck(self) -> Self {
        self.with(9)
    }

    pub const fn dimmed(self) -> Self {
        self.with(2)
    }

    /// This style, with another's colour and attributes unless it has a colour of its own.
    pub(crate) const fn over(self, other: Self) -> Self {
        if self.colour != 0 {
            return self;
        }
        Self { colour: other.colour, attributes: self.attributes | other.attributes, ..self }
    }

    pub const fn code(self) -> Self {
        Self { colour: Self::ACCENT.colour, whole: true, ..self }
    }

    /// Appends `text` in this style, and leaves the terminal in the plain one.
    pub fn paint(self, text: &str, coloured: bool, out: &mut String) {
        let attributes = (1..=9).filter(|n| self.attributes & 1 << n != 0);
        let colour = Some(self.colour).filter(|&colour| coloured && colour != 0);
        let start = out.len();
        for code in attributes.chain(colour) {
            let lead = if out.len() == start { "\x1b[" } else { ";" };
            let _ = write!(out, "{lead}{code}");
        }
        if out.len() == start {
            out.push_str(text);
        } else {
            out.extend(["m", text, "\x1b[0m"]);
        }
    }
}
