//! Tables: columns where they fit, else one record after another.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use super::{literal::protect, prose::Inline};
use crate::{
    line::Line,
    sanitize::width,
    style::Style,
    wrap::{Break, breaks},
};

const GUTTER: &str = "  ";
/// A longer word, such as an address, may be broken to keep the columns.
const LONGEST_WORD: usize = 24;

struct Table {
    alignments: Vec<Alignment>,
    /// The head, then the body.
    rows: Vec<Vec<Line>>,
}

/// `None` if the lines are not a table after all.
pub(super) fn render(source: &[String], columns: usize) -> Option<Vec<Line>> {
    let table = Table::parse(source)?;
    Some(match table.widths(columns) {
        Some(widths) => table.grid(&widths),
        None => table.records(),
    })
}

impl Table {
    fn parse(source: &[String]) -> Option<Self> {
        source.get(1)?;
        let source: String = source.iter().map(|row| protect(row.trim()) + "\n").collect();
        let mut events = Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        let Event::Start(Tag::Table(alignments)) = events.next()? else { return None };
        let mut rows = Vec::new();
        let mut row = Vec::new();
        let mut inline = Inline::default();
        for event in events.by_ref().take_while(|event| *event != Event::End(TagEnd::Table)) {
            match event {
                Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut inline.line)),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
                _ => {}
            }
            inline.push(event);
        }
        events.next().is_none().then_some(Self { alignments, rows })
    }

    /// Narrows the widest columns first, but none below its longest word.
    fn widths(&self, columns: usize) -> Option<Vec<usize>> {
        let widest = |measure: &dyn Fn(&Line) -> usize| -> Vec<usize> {
            let column = |index| self.rows.iter().filter_map(|row| row.get(index)).map(measure).max();
            (0..self.alignments.len()).map(|index| column(index).unwrap_or(0).max(1)).collect()
        };
        let whole = widest(&Line::width);
        let least = widest(&|cell| cell.text().split(' ').map(width).max().unwrap_or(0).min(LONGEST_WORD));
        let room = columns.checked_sub(GUTTER.len() * whole.len().saturating_sub(1))?;
        (1..=room).rev().find_map(|cap| {
            let widths: Vec<_> =
                whole.iter().zip(&least).map(|(&all, &least)| all.min(cap.max(least))).collect();
            (widths.iter().sum::<usize>() <= room).then_some(widths)
        })
    }

    fn grid(&self, widths: &[usize]) -> Vec<Line> {
        let mut lines = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let cells: Vec<_> = row.iter().zip(widths).map(|(cell, &width)| wrap(cell, width)).collect();
            for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                lines.push(
                    self.row(cells.iter().map(|cell| cell.get(depth).cloned().unwrap_or_default()), widths),
                );
            }
            if index == 0 {
                lines.push(
                    self.row(widths.iter().map(|&width| Line::new(&"─".repeat(width), Style::DIM)), widths),
                );
            }
        }
        lines
    }

    fn row(&self, cells: impl Iterator<Item = Line>, widths: &[usize]) -> Line {
        let mut line = Line::default();
        let mut left = 0;
        for ((cell, width), alignment) in cells.zip(widths).zip(&self.alignments) {
            let slack = width.saturating_sub(cell.width());
            let offset = match alignment {
                Alignment::Right => slack,
                Alignment::Center => slack / 2,
                Alignment::Left | Alignment::None => 0,
            };
            if !cell.is_empty() {
                line = line.padded(left + offset).join(&cell);
            }
            left += width + GUTTER.len();
        }
        line
    }

    fn records(&self) -> Vec<Line> {
        let Some((head, body)) = self.rows.split_first() else { return Vec::new() };
        let field = |(name, cell): (&Line, &Line)| {
            name.clone().with(if name.is_empty() { "" } else { ": " }, Style::DIM).join(cell).hanging(2)
        };
        let record =
            |row| head.iter().zip(row).filter(|(_, cell): &(_, &Line)| !cell.is_empty()).map(field).collect();
        let records: Vec<Vec<_>> = body.iter().map(record).collect();
        records.join(&Line::default())
    }
}

fn wrap(cell: &Line, columns: usize) -> Vec<Line> {
    let ranges = breaks(cell.text(), columns, 0, |_| true).into_iter();
    ranges
        .map(|Break { range, .. }| cell.slice(range.start..range.start + cell.text()[range].trim_end().len()))
        .collect()
}
