//! Parts a stream of text into reasoning and answer, and holds back what may be a call.

use nur_model::Delta;

use crate::formats::MARKERS;

/// All but the first are also shown in answers, as parts of prompts, so they count only before an answer.
const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];
const MIN_FENCE: usize = 3;
/// A line that is indented this far is a block of code.
const CODE_INDENT: usize = 4;

/// Whether Markdown shows the next character as someone's words or as code.
#[derive(Default)]
pub(crate) struct Quoting {
    /// The character and the length of the fence that is open.
    fence: Option<(char, usize)>,
    /// The backticks or tildes that have just been read.
    run: Option<(char, usize)>,
    run_starts_line: bool,
    /// The length of the backticks that opened a span of code.
    code_span: Option<usize>,
    indent: usize,
    /// The first character of the line that is not a space.
    line_start: Option<char>,
    in_block_quote: bool,
    in_quotes: bool,
    previous: char,
}

impl Quoting {
    pub(crate) fn read(&mut self, text: &str) {
        text.chars().for_each(|c| self.read_char(c));
    }

    fn read_char(&mut self, c: char) {
        match &mut self.run {
            Some((kind, length)) if *kind == c => *length += 1,
            _ => {
                self.end_run();
                if matches!(c, '`' | '~') {
                    self.run = Some((c, 1));
                    self.run_starts_line = self.line_start.is_none();
                }
            }
        }
        match c {
            '\n' => {
                if self.line_start.take().is_none() {
                    self.code_span = None;
                    self.in_block_quote = false;
                }
                self.indent = 0;
                self.in_quotes = false;
            }
            ' ' if self.line_start.is_none() => self.indent += 1,
            '\t' if self.line_start.is_none() => self.indent += CODE_INDENT,
            '\r' => {}
            _ => {
                self.in_block_quote |= *self.line_start.get_or_insert(c) == '>' && self.fence.is_none();
                self.in_quotes = c == '“' || (c != '”' && self.in_quotes != (c == '"'));
            }
        }
        self.previous = c;
    }

    fn end_run(&mut self) {
        let Some((kind, length)) = self.run.take() else { return };
        match self.fence {
            Some((open, least)) if open == kind && length >= least && self.run_starts_line => {
                self.fence = None
            }
            Some(_) => {}
            None if length >= MIN_FENCE && self.run_starts_line => self.fence = Some((kind, length)),
            None if kind == '~' => {}
            None if self.code_span == Some(length) => self.code_span = None,
            None => self.code_span = self.code_span.or(Some(length)),
        }
    }

    /// For a character that is no backtick.
    pub(crate) fn is_quoted(&mut self) -> bool {
        self.end_run();
        self.fence.is_some()
            || self.code_span.is_some()
            || self.in_block_quote
            || self.in_quotes
            || self.indent >= CODE_INDENT
            || matches!(self.previous, '\'' | '‘')
    }
}

enum State {
    Answer,
    /// Until this tag.
    Reasoning(&'static str),
    /// Between a block of reasoning and the first word after it.
    AfterReasoning,
    /// A call may have begun, so nothing is shown until the reply is whole.
    Holding,
}

/// Parts the text of one reply into reasoning and answer as it arrives.
pub struct Scanner {
    state: State,
    may_call: bool,
    quoting: Quoting,
    /// What cannot be judged yet.
    pending: String,
    has_answered: bool,
}

/// How the start of a text compares with a tag.
#[derive(PartialEq)]
enum Match {
    Whole,
    /// The text ends before the tag does.
    SoFar,
    No,
}

fn compare(text: &str, tag: &str) -> Match {
    if text.starts_with(tag) {
        Match::Whole
    } else if tag.starts_with(text) {
        Match::SoFar
    } else {
        Match::No
    }
}

impl Scanner {
    /// `may_call` is whether the request offered tools.
    pub fn new(may_call: bool) -> Self {
        Self {
            state: State::Answer,
            may_call,
            quoting: Quoting::default(),
            pending: String::new(),
            has_answered: false,
        }
    }

    /// What can now be shown.
    pub fn push(&mut self, piece: &str) -> Vec<Delta> {
        self.pending.push_str(piece);
        let pending = std::mem::take(&mut self.pending);
        let mut rest = pending.as_str();
        let mut deltas = Vec::new();
        loop {
            let is_stuck = match self.state {
                State::Answer => self.read_answer(&mut rest, &mut deltas),
                State::Reasoning(close) => self.read_reasoning(close, &mut rest, &mut deltas),
                State::AfterReasoning => {
                    rest = rest.trim_start();
                    if !rest.is_empty() {
                        self.state = State::Answer;
                    }
                    rest.is_empty()
                }
                State::Holding => true,
            };
            if is_stuck {
                break;
            }
        }
        self.pending = if rest.len() == pending.len() { pending } else { rest.into() };
        deltas
    }

    /// What was held back.
    pub fn finish(&mut self) -> Option<Delta> {
        let rest = Some(std::mem::take(&mut self.pending)).filter(|rest| !rest.is_empty())?;
        Some(if matches!(self.state, State::Reasoning(_)) {
            Delta::Reasoning(rest)
        } else {
            Delta::Text(rest)
        })
    }

    /// Says whether it needs more text to go on.
    fn read_answer(&mut self, rest: &mut &str, deltas: &mut Vec<Delta>) -> bool {
        let text = *rest;
        let mut end = text.len();
        let mut next = None;
        for (place, c) in text.char_indices() {
            if matches!(c, '<' | '[' | '◁' | '{') && (!self.quoting.is_quoted() || !self.has_answered) {
                let ahead = &text[place..];
                let tags = if self.has_answered { &TAGS[..1] } else { &TAGS };
                let tags = tags.iter().filter(|_| self.quoting.line_start.is_none());
                let tag = tags
                    .map(|(open, close)| (compare(ahead, open), open, close))
                    .find(|found| found.0 != Match::No);
                let bare = ["{\"name\"", "{\n"].into_iter().filter(|_| !self.has_answered);
                let markers = MARKERS.into_iter().chain(bare).filter(|_| self.may_call);
                let marker = markers.map(|marker| compare(ahead, marker)).find(|found| *found != Match::No);
                next = match (&tag, &marker) {
                    (Some((Match::Whole, open, close)), _) => Some((State::Reasoning(close), open.len())),
                    (_, Some(Match::Whole)) => Some((State::Holding, 0)),
                    _ => None,
                };
                if tag.is_some() || marker.is_some() {
                    end = place;
                    break;
                }
            }
            self.quoting.read_char(c);
            self.has_answered |= !c.is_whitespace();
        }
        if !self.has_answered && !matches!(next, Some((State::Reasoning(_), _))) {
            // Space before a first tag is dropped with it, so it is read again with what follows.
            self.quoting = Quoting::default();
            end = 0;
        }
        if self.has_answered && end > 0 {
            deltas.push(Delta::Text(text[..end].into()));
        }
        let Some((state, skipped)) = next else {
            *rest = &text[end..];
            return true;
        };
        *rest = &text[end + skipped..];
        self.state = state;
        false
    }

    fn read_reasoning(&mut self, close: &str, rest: &mut &str, deltas: &mut Vec<Delta>) -> bool {
        let text = *rest;
        let whole = text.find(close);
        let last_places = text.char_indices().rev().take(close.len()).map(|(place, _)| place);
        let partial = || last_places.filter(|place| close.starts_with(&text[*place..])).last();
        let end = whole.or_else(partial).unwrap_or(text.len());
        if end > 0 {
            deltas.push(Delta::Reasoning(text[..end].into()));
        }
        *rest = &text[whole.map_or(end, |end| end + close.len())..];
        if whole.is_some() {
            self.state = State::AfterReasoning;
            self.quoting.indent = 0;
        }
        whole.is_none()
    }
}

pub(crate) fn may_have_tags(text: &str) -> bool {
    TAGS.iter().any(|(open, close)| text.contains(open) || text.contains(close))
}

/// Whether the text leaves a block open, wherever on its line that began.
pub(crate) fn is_inside_tags(text: &str) -> bool {
    TAGS.iter().any(|(open, close)| text.rfind(open) > text.rfind(close))
}

/// What is before and after a closing tag that nothing opened.
pub(crate) fn split_at_lone_close(text: &str) -> Option<(&str, &str)> {
    let (open, close) = TAGS[0];
    let (before, after) = text.split_once(close)?;
    let mut quoting = Quoting::default();
    quoting.read(before);
    let stands_apart =
        (quoting.line_start.is_none() || after.is_empty() || after.starts_with(['\n', '\r', '<']))
            && !before.ends_with([' ', '\t']);
    // The tag may also be a part of a call's arguments.
    let is_in_call = MARKERS.iter().any(|marker| before.contains(marker))
        && !before.trim_end().ends_with('>')
        && !before.ends_with('\n');
    let is_quoted = quoting.is_quoted() && (quoting.fence.is_some() || quoting.code_span.is_some());
    (stands_apart && !before.contains(open) && !is_quoted && !is_in_call)
        .then(|| (before, after.trim_start()))
}
