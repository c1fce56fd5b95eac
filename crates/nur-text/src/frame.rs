use crate::{
    line::Line,
    wrap::{Row, rows},
};

/// Rows to draw, with the place of the cursor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub rows: Vec<Row>,
    /// The cursor is hidden without one.
    pub caret: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub row: usize,
    pub column: usize,
}

impl Frame {
    pub fn push(&mut self, line: &Line, columns: usize) {
        self.rows.extend(rows(line, columns));
    }

    pub fn extend(&mut self, lines: &[Line], columns: usize) {
        self.rows.extend(lines.iter().flat_map(|line| rows(line, columns)));
    }

    /// Pads or cuts it to exactly this height.
    pub fn fill(&mut self, height: usize) {
        self.rows.resize_with(height, Row::default);
        if let Some(last) = self.rows.last_mut() {
            last.runs_on = false;
        }
    }

    pub fn gap(&mut self) {
        self.rows.push(Row::default());
    }

    pub fn append(&mut self, other: Self) {
        self.caret =
            other.caret.map(|caret| Position { row: caret.row + self.rows.len(), ..caret }).or(self.caret);
        self.rows.extend(other.rows);
    }

    /// Drops rows from the top, and from the bottom once the caret is at the top.
    pub fn limit(&mut self, height: usize) {
        let excess = self.rows.len().saturating_sub(height);
        let dropped = self.caret.map_or(excess, |caret| excess.min(caret.row));
        self.rows.drain(..dropped);
        self.rows.truncate(height);
        self.caret = self.caret.map(|caret| Position { row: caret.row - dropped, ..caret });
    }

    /// Each group of rows that the terminal sees as one line, with its first row.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &[Row])> {
        self.rows.chunk_by(|row, _| row.runs_on).scan(0, |top, rows| {
            *top += rows.len();
            Some((*top - rows.len(), rows))
        })
    }
}
