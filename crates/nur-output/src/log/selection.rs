//! The lines of a text that have been chosen so far. A line is known by the offset of its start,
//! so a text of millions of lines costs no more than those that are looked at.

use std::collections::BTreeSet;

use crate::ends::{clip, count_lines};

/// The most that the mark of one gap takes.
const GAP_CHARS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Lines<'a>(pub &'a str);

impl<'a> Lines<'a> {
    /// With its ending.
    pub(super) fn get(self, start: usize) -> &'a str {
        self.0[start..].split_inclusive('\n').next().unwrap_or_default()
    }

    pub(super) fn start_of(self, offset: usize) -> usize {
        memchr::memrchr(b'\n', &self.0.as_bytes()[..offset]).map_or(0, |at| at + 1)
    }

    /// The line at `start`, and those below it.
    pub(super) fn down_from(self, start: usize) -> impl Iterator<Item = usize> + 'a {
        std::iter::successors(Some(start), move |&start| Some(start + self.get(start).len()))
            .take_while(move |&start| start < self.0.len())
    }

    /// The lines that start before `offset`, nearest first.
    pub(super) fn above(self, offset: usize) -> impl Iterator<Item = usize> + 'a {
        std::iter::successors(Some(offset), move |&start| Some(self.start_of(start.checked_sub(1)?))).skip(1)
    }
}

pub(super) struct Selection<'a> {
    lines: Lines<'a>,
    kept: BTreeSet<usize>,
    room: usize,
    used: usize,
}

impl<'a> Selection<'a> {
    pub(super) fn new(lines: Lines<'a>, room: usize) -> Self {
        Self { lines, kept: BTreeSet::new(), room, used: GAP_CHARS }
    }

    /// Keeps lines in order, until they have taken `percent` of the room or there is none left.
    pub(super) fn keep(&mut self, starts: impl IntoIterator<Item = usize>, percent: usize) {
        let until = self.room.min(self.used + self.room * percent / 100);
        for start in starts {
            if self.kept.contains(&start) {
                continue;
            }
            let line = self.lines.get(start);
            let joins_above = self.lines.above(start).next().is_none_or(|above| self.kept.contains(&above));
            let joins_below =
                start + line.len() == self.lines.0.len() || self.kept.contains(&(start + line.len()));
            let used = self.used + clip(line).chars().count() + 1 + GAP_CHARS;
            let used = used.saturating_sub(GAP_CHARS * (usize::from(joins_above) + usize::from(joins_below)));
            if used > until {
                return;
            }
            self.used = used;
            self.kept.insert(start);
        }
    }

    pub(super) fn percent_left(&self) -> usize {
        self.room.saturating_sub(self.used) * 100 / self.room.max(1)
    }

    /// The first gap carries the advice.
    pub(super) fn render(&self, advice: &str) -> String {
        let mut text = String::new();
        let mut advice = Some(advice);
        let mut copied = 0;
        let mut number = 1;
        for &start in self.kept.iter().chain([&self.lines.0.len()]) {
            if start > copied {
                let last = number + count_lines(&self.lines.0[copied..self.lines.start_of(start - 1)]);
                text += &match advice.take() {
                    Some(advice) => format!("[… Truncated from line {number} to line {last}. {advice} …]\n"),
                    None => format!("[… lines {number}-{last} …]\n"),
                };
                number = last + 1;
            }
            let line = self.lines.get(start);
            text += &clip(line);
            text.extend(line.ends_with('\n').then_some('\n'));
            copied = start + line.len();
            number += 1;
        }
        if let Some(advice) = advice {
            text += &format!("\n[… Truncated in its long lines. {advice} …]");
        }
        text
    }
}
