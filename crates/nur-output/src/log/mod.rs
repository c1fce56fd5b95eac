//! The cut for the log of a build or a test run.

mod patterns;
mod selection;

use std::collections::{BTreeMap, HashSet, VecDeque};

use regex::bytes::Regex;

use self::{
    patterns::PATTERNS,
    selection::{Lines, Selection},
};

/// No limit has room for more lines of one kind.
const MAX_FOUND: usize = 2_000;
/// How far from each end lines that are not noise are looked for.
const MAX_SCANNED: usize = 20_000;
/// Past this many failures, the rest of a log is searched for its totals alone.
const MAX_NOTABLE: usize = 50_000;
const LINES_ABOVE: usize = 4;
const LINES_BELOW: usize = 24;

/// `None` if nothing in the text marks it as a log.
pub(crate) fn cut(text: &str, room: usize, advice: &str) -> Option<String> {
    let lines = Lines(text);
    let found = Findings::of(lines);
    let head = Sorted::of(lines, lines.down_from(0).take(MAX_SCANNED));
    let has_marks = !(found.errors.is_empty() && found.suspects.is_empty() && found.totals.is_empty());
    // A few huge lines, such as minified JSON, are no log whatever words they hold.
    if !(has_marks || head.has_noise) || lines.down_from(0).nth(text.len() / 4_000).is_none() {
        return None;
    }
    let mut last_lines: Vec<_> = lines.above(text.len()).take(MAX_SCANNED).collect();
    last_lines.reverse();
    let tail = Sorted::of(lines, last_lines.into_iter());

    let mut firsts: Vec<_> = found.first_of_form.values().copied().collect();
    firsts.sort_unstable();
    if firsts.is_empty() {
        firsts.extend(found.suspects.first());
    }
    let mut selection = Selection::new(lines, room);
    selection.keep(firsts.first().copied(), 40);
    selection.keep(lines.above(text.len()).take(3), 20);
    selection.keep(found.totals.iter().rev().take(8).copied(), 15);
    selection.keep(firsts.iter().copied(), 15);
    for &first in &firsts {
        selection.keep(context(lines, first), (45 / firsts.len()).clamp(8, 25));
    }
    selection.keep(lines.down_from(0).take(3), 5);
    selection.keep(tail.plain.iter().rev().take(12).copied(), 8);
    selection.keep(distinct(lines, &found.errors), selection.percent_left() / 2);
    selection.keep(found.totals.iter().rev().copied(), 4);
    selection.keep(distinct(lines, &found.suspects), selection.percent_left() / 4);
    selection.keep(distinct(lines, &head.warnings), selection.percent_left() / 4);
    selection
        .keep(found.errors.iter().flat_map(|&error| context(lines, error)), selection.percent_left() * 2 / 3);
    selection.keep(head.plain.iter().copied(), selection.percent_left() / 2);
    selection.keep(tail.plain.iter().rev().copied(), 100);
    Some(selection.render(advice))
}

fn is_passing(line: &str) -> bool {
    PATTERNS.passing.is_match(line.as_bytes())
}

fn is_warning(line: &str) -> bool {
    PATTERNS.warning.is_match(line.as_bytes())
}

/// The lines that matter, wherever they are.
#[derive(Default)]
struct Findings {
    errors: Vec<usize>,
    first_of_form: BTreeMap<usize, usize>,
    suspects: Vec<usize>,
    totals: VecDeque<usize>,
}

impl Findings {
    fn of(lines: Lines<'_>) -> Self {
        let mut found = Self::default();
        let mut searched = 0;
        for start in matching(lines, &PATTERNS.notable, 0).take(MAX_NOTABLE) {
            found.add(start, lines.get(start));
            searched = start + lines.get(start).len();
        }
        if found.errors.len() == MAX_FOUND {
            for start in matching(lines, &PATTERNS.totals, searched).take(MAX_NOTABLE) {
                found.add(start, lines.get(start));
            }
        }
        let is_plain = |&start: &usize| {
            let line = lines.get(start);
            let is_quoted_code =
                line.trim_start().trim_start_matches(char::is_numeric).starts_with([' ', '|']);
            !is_passing(line) && !is_warning(line) && !is_quoted_code
        };
        found.suspects = matching(lines, &PATTERNS.suspect, 0)
            .take(MAX_SCANNED)
            .filter(is_plain)
            .take(MAX_FOUND)
            .collect();
        found
    }

    fn add(&mut self, start: usize, line: &str) {
        if let Some(form) = PATTERNS.errors.matches(line.as_bytes()).into_iter().next() {
            self.first_of_form.entry(form).or_insert(start);
            if self.errors.len() < MAX_FOUND {
                self.errors.push(start);
            }
        }
        // A passing test can have anything in its name.
        if PATTERNS.totals.is_match(line.as_bytes()) && !is_passing(line) {
            if self.totals.len() == MAX_FOUND {
                self.totals.pop_front();
            }
            self.totals.push_back(start);
        }
    }
}

/// The lines from `from` on that hold a match.
fn matching<'a>(lines: Lines<'a>, pattern: &'a Regex, mut from: usize) -> impl Iterator<Item = usize> + 'a {
    std::iter::from_fn(move || {
        let start = lines.start_of(pattern.shortest_match_at(lines.0.as_bytes(), from)? - 1);
        from = start + lines.get(start).len();
        Some(start)
    })
}

/// A run of lines, less passing tests and the lines that continue a warning.
#[derive(Default)]
struct Sorted {
    plain: Vec<usize>,
    warnings: Vec<usize>,
    has_noise: bool,
}

impl Sorted {
    fn of(lines: Lines<'_>, starts: impl Iterator<Item = usize>) -> Self {
        let mut sorted = Self::default();
        let mut in_noise = false;
        for start in starts {
            let line = lines.get(start);
            let continues = line.trim_start_matches(char::is_numeric).starts_with(char::is_whitespace);
            if in_noise && continues && !is_passing(line) {
                continue;
            }
            if is_warning(line) {
                sorted.warnings.push(start);
                in_noise = true;
            } else if is_passing(line) {
                // Go indents what a test logs below its name.
                in_noise = line.starts_with("=== ");
                sorted.has_noise = true;
            } else {
                sorted.plain.push(start);
                in_noise = false;
            }
        }
        sorted.has_noise |= sorted.warnings.len() > 10;
        sorted
    }
}

/// A line, what follows it up to the next noise, and the few lines that lead to it.
fn context(lines: Lines<'_>, start: usize) -> impl Iterator<Item = usize> {
    let is_related = move |&other: &usize| {
        let line = lines.get(other);
        other == start || !(is_passing(line) || (is_warning(line) && !line.contains("note: ")))
    };
    // A traceback ends with its cause, however long it is.
    let cause =
        lines.down_from(start).skip(1).take(400).find(move |&other| !lines.get(other).starts_with(' '));
    let cause = cause.filter(|_| lines.get(start).starts_with("Traceback"));
    let below = move || lines.down_from(start).take(LINES_BELOW).take_while(is_related);
    let above = lines.above(start).take(LINES_ABOVE).take_while(is_related);
    cause.into_iter().chain(below().take(LINES_BELOW / 3)).chain(above).chain(below())
}

/// The first line of each wording, and then those that differ from one only in numbers and names.
fn distinct(lines: Lines<'_>, starts: &[usize]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let wording = |line: &str| -> String {
        let words =
            line.split_whitespace().filter(|word| word.chars().all(|c| c.is_alphabetic() || c == ':'));
        words.take(12).collect()
    };
    let (mut new, repeated): (Vec<_>, Vec<_>) =
        starts.iter().partition(|&&start| seen.insert(wording(lines.get(start))));
    new.extend(repeated.into_iter().filter(|&start: &usize| !is_warning(lines.get(start))));
    new
}
