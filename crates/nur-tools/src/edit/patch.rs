//! The `*** Begin Patch` format.

use std::ops::Range;

use super::{
    find::{Finder, Tolerance},
    lines_of, nearest,
    rewrite::{Endings, rewrite},
    split_bom,
};

/// What a patch does to one file.
#[derive(Debug)]
pub(crate) struct Section {
    pub path: String,
    pub action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Add(String),
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

/// `old` and `new` are whole lines, each with its newline.
#[derive(Debug, Default)]
pub(crate) struct Hunk {
    /// Lines to pass on the way, such as a class and then its method.
    anchors: Vec<String>,
    old: String,
    new: String,
    at_end: bool,
}

pub(crate) fn parse_patch(patch: &str) -> Result<Vec<Section>, String> {
    let lines: Vec<_> = patch.lines().collect();
    let begin = lines.iter().position(|line| line.trim() == "*** Begin Patch");
    let begin = begin.ok_or("The patch must start with the line `*** Begin Patch`.")?;
    let end = lines.iter().rposition(|line| line.trim() == "*** End Patch").filter(|&end| end > begin);
    let end = end.ok_or("The patch must end with the line `*** End Patch`.")?;
    let mut sections = Vec::<Section>::new();
    // An empty line is an empty line of the file, unless it only sets sections apart.
    let mut blanks = 0;
    for (index, &line) in lines.iter().enumerate().take(end).skip(begin + 1) {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        let pending = std::mem::take(&mut blanks);
        if let Some(section) = header(line) {
            sections.push(section);
        } else if !line.trim_end().ends_with("Patch") || !line.starts_with("*** ") {
            let taken = sections.last_mut().is_some_and(|section| section.action.take(line, pending));
            if !taken {
                return Err(format!(
                    "Line {} of the patch is not understood: {line}\nA file starts with `*** Add File: path`, `*** Update \
                     File: path` or `*** Delete File: path`. Its lines start with `+`, or in an update with `-`, a \
                     space or `@@`.",
                    index + 1
                ));
            }
        }
    }
    if sections.is_empty() {
        return Err("The patch names no file. Add `*** Update File: path` and its changes.".into());
    }
    Ok(sections)
}

fn header(line: &str) -> Option<Section> {
    let (kind, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let action = match kind {
        "Add" => Action::Add(String::new()),
        "Delete" => Action::Delete,
        "Update" => Action::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(Section { path: Some(path.trim()).filter(|path| !path.is_empty())?.into(), action })
}

impl Action {
    /// Takes a line that came after so many empty ones, if it belongs here.
    fn take(&mut self, line: &str, blanks: usize) -> bool {
        match self {
            Self::Delete => line.starts_with('-'),
            Self::Add(content) => {
                let Some(text) = line.strip_prefix('+') else { return false };
                *content += &format!("{}{text}\n", "\n".repeat(blanks));
                true
            }
            Self::Update { move_to, hunks } => match line.strip_prefix("*** Move to:") {
                Some(path) => !path.trim().is_empty() && move_to.replace(path.trim().into()).is_none(),
                None => take_hunk_line(hunks, line, blanks),
            },
        }
    }
}

fn take_hunk_line(hunks: &mut Vec<Hunk>, line: &str, blanks: usize) -> bool {
    let has_lines = |hunk: &Hunk| !hunk.old.is_empty() || !hunk.new.is_empty();
    if hunks.last().is_none_or(|last| line.starts_with("@@") && has_lines(last)) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    if let Some(anchor) = line.strip_prefix("@@") {
        // The ranges of a unified diff are often wrong, and never needed.
        let anchor =
            anchor.strip_prefix(" -").and_then(|rest| rest.split_once("@@")).map_or(anchor, |(_, rest)| rest);
        hunk.anchors.extend(
            Some(anchor.trim_end_matches("@@").trim()).filter(|text| !text.is_empty()).map(Into::into),
        );
        return true;
    }
    let gap = "\n".repeat(if has_lines(hunk) { blanks } else { 0 });
    let (old, new) = match line.split_at_checked(1) {
        Some((" ", text)) => (Some(text), Some(text)),
        Some(("-", text)) => (Some(text), None),
        Some(("+", text)) => (None, Some(text)),
        _ => {
            hunk.at_end |= line.trim_end() == "*** End of File";
            return line.trim_end() == "*** End of File" || line.starts_with("\\ No newline");
        }
    };
    for (side, text) in [(&mut hunk.old, old), (&mut hunk.new, new)] {
        *side += &gap;
        side.extend(text.into_iter().flat_map(|text| [text, "\n"]));
    }
    true
}

/// Applies hunks in order, each below the one before.
pub(crate) fn apply_hunks(content: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, String> {
    let (bom, text) = split_bom(content);
    // Hunks are whole lines, so a last line without an ending borrows one.
    let unfinished = !text.is_empty() && !text.ends_with(b"\n");
    let borrowed = if unfinished { Endings::default().at(text, text.len()) } else { b"" };
    let text = [text, borrowed].concat();
    let mut edited = bom.to_vec();
    let mut copied = 0;
    let mut endings = Endings::default();
    for (index, hunk) in hunks.iter().enumerate() {
        let fail = |why: String| format!("hunk {} {why}", index + 1);
        let miss = || {
            fail(format!("was not found (hunks go in file order). {}", nearest::explain(&text, &hunk.old)))
        };
        let span = hunk.locate(&text, copied, hunks.len() == 1).map_err(fail)?.ok_or_else(miss)?;
        edited.extend_from_slice(&text[copied..span.start]);
        edited.extend(
            rewrite(&text[span.clone()], &hunk.old, &hunk.new, endings.at(&text, span.start))
                .ok_or_else(miss)?,
        );
        copied = span.end;
    }
    edited.extend_from_slice(&text[copied..]);
    if unfinished && edited.pop_if(|byte| *byte == b'\n').is_some() {
        edited.pop_if(|byte| *byte == b'\r' && borrowed.len() == 2);
    }
    Ok(edited)
}

impl Hunk {
    pub(crate) fn new_text(&self) -> &str {
        &self.new
    }
    /// A hunk that is `alone` has no neighbours to say which of several matches is meant.
    fn locate(&self, text: &[u8], mut from: usize, alone: bool) -> Result<Option<Range<usize>>, String> {
        let mut anchored = None;
        for anchor in &self.anchors {
            // One that is not found may be above an earlier hunk, or loosely quoted.
            if let Some(line) = find_anchor(text, anchor, from) {
                from = line.start;
                anchored = Some(line.end);
            }
        }
        if self.old.is_empty() {
            let place = if self.at_end || self.anchors.is_empty() { Some(text.len()) } else { anchored };
            return Ok(place.map(|at| at..at));
        }
        for tolerance in Tolerance::levels(&self.old) {
            let finder = Finder::new(&self.old, tolerance, true)?;
            let mut matches =
                std::iter::successors(finder.find(text, from), |last| finder.find(text, last.start + 1));
            let Some(first) = matches.next() else { continue };
            if self.at_end {
                return Ok(matches.last().or(Some(first)));
            }
            let unsure = anchored.is_none() && (alone || !self.anchors.is_empty());
            return match unsure.then(|| matches.next()).flatten() {
                None => Ok(Some(first)),
                Some(second) => Err(format!(
                    "matches more than one place ({}). Add context lines, or `@@` with a line above it.",
                    lines_of(text, &[first, second])
                )),
            };
        }
        Ok(None)
    }
}

/// The first line that is the anchor, else the first that holds it.
fn find_anchor(text: &[u8], anchor: &str, from: usize) -> Option<Range<usize>> {
    let lines = text[from..].split_inclusive(|&byte| byte == b'\n').scan(from, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    });
    let holds = |line: &Range<usize>| memchr::memmem::find(&text[line.clone()], anchor.as_bytes()).is_some();
    lines
        .clone()
        .find(|line| text[line.clone()].trim_ascii() == anchor.as_bytes())
        .or_else(|| lines.clone().find(holds))
}
