use crate::line::Line;

/// A finished line of a document, which may still await its syntax colours.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Line),
    Code(Code),
}

/// A line of a code block or of a diff.
#[derive(Clone, Debug, PartialEq)]
pub struct Code {
    pub line: Line,
    /// How many bytes come before the code, such as a line's number.
    pub margin: usize,
    pub side: Side,
    /// On the first line of a block: its language, or the name of its file.
    pub opens: Option<String>,
}

/// Which text of a diff a line is part of. The two are parsed apart, so that a removed line which
/// opens a string does not colour the added lines after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Both,
    Before,
    After,
}

impl Piece {
    pub fn line(&self) -> &Line {
        let (Self::Text(line) | Self::Code(Code { line, .. })) = self;
        line
    }

    pub fn into_line(self) -> Line {
        let (Self::Text(line) | Self::Code(Code { line, .. })) = self;
        line
    }
}

impl From<Line> for Piece {
    fn from(line: Line) -> Self {
        Self::Text(line)
    }
}
