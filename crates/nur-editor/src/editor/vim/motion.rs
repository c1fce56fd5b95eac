//! Where Vim's motions lead, and what its text objects cover. All places are byte offsets.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

const BRACKETS: [[char; 2]; 4] = [['(', ')'], ['[', ']'], ['{', '}'], ['<', '>']];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Motion {
    Left,
    Right,
    Up,
    Down,
    /// A `big` word ends only at a space.
    NextWord {
        big: bool,
    },
    WordEnd {
        big: bool,
    },
    PreviousWord {
        big: bool,
    },
    LineStart,
    FirstNonBlank,
    LineEnd,
    FirstLine,
    LastLine,
    Find(Find),
    /// The editor replaces this with its last `Find`.
    FindAgain {
        reversed: bool,
    },
    OtherBracket,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Find {
    pub(super) target: char,
    pub(super) backwards: bool,
    pub(super) stops_short: bool,
}

/// Such as `iw` or `a(`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Object {
    pub(super) around: bool,
    pub(super) name: char,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Space,
    Word,
    Punctuation,
}

fn class(grapheme: &str, big: bool) -> Class {
    match grapheme.chars().next() {
        Some(c) if c.is_whitespace() => Class::Space,
        Some(c) if big || c.is_alphanumeric() || c == '_' => Class::Word,
        _ => Class::Punctuation,
    }
}

impl Motion {
    /// Whether an operator takes whole lines.
    pub(super) fn is_by_lines(self) -> bool {
        matches!(self, Self::Up | Self::Down | Self::FirstLine | Self::LastLine)
    }

    /// Whether an operator takes the character that it ends on.
    pub(super) fn is_inclusive(self) -> bool {
        matches!(self, Self::WordEnd { .. } | Self::Find(Find { backwards: false, .. }) | Self::OtherBracket)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub(super) &'a str);

impl Text<'_> {
    /// `None` if there is nowhere to go.
    pub(super) fn follow(self, motion: Motion, from: usize, count: Option<usize>) -> Option<usize> {
        let times = count.unwrap_or(1);
        match motion {
            Motion::FirstLine => Some(self.numbered_line(times)),
            Motion::LastLine => Some(self.numbered_line(count.unwrap_or(usize::MAX))),
            Motion::Find(find) => self.find(find, from, times),
            Motion::Up | Motion::Down => {
                let column = self.0[self.line(from).start..from].graphemes(true).count();
                let line = self.line(self.repeat(motion, from, times)?);
                let found = self.0[line.clone()].grapheme_indices(true).nth(column);
                Some(found.map_or(line.end, |(at, _)| line.start + at))
            }
            _ => self.repeat(motion, from, times),
        }
    }

    fn repeat(self, motion: Motion, from: usize, times: usize) -> Option<usize> {
        let step = |&at: &usize| self.step(motion, at).filter(|&next| next != at);
        std::iter::successors(self.step(motion, from), step).take(times).last()
    }

    fn step(self, motion: Motion, at: usize) -> Option<usize> {
        let line = self.line(at);
        Some(match motion {
            Motion::Left => self.previous(at).max(line.start),
            Motion::Right => self.next(at).min(line.end),
            Motion::Up => line.start.checked_sub(1)?,
            Motion::Down => (line.end < self.0.len()).then_some(line.end + 1)?,
            Motion::NextWord { big } => self.skip(self.run(at, big).end, Class::Space, big),
            Motion::WordEnd { big } => {
                self.previous(self.run(self.skip(self.next(at), Class::Space, big), big).end)
            }
            Motion::PreviousWord { big } => {
                self.run(self.previous(self.skip_back(at, Class::Space, big)), big).start
            }
            Motion::LineStart => line.start,
            Motion::FirstNonBlank => line.end - self.0[line].trim_start().len(),
            Motion::LineEnd => line.end,
            Motion::OtherBracket => self.other_bracket(at)?,
            Motion::FirstLine | Motion::LastLine | Motion::Find(_) | Motion::FindAgain { .. } => return None,
        })
    }

    pub(super) fn object(self, Object { around, name }: Object, at: usize) -> Option<Range<usize>> {
        let whole = match name {
            'w' | 'W' => return Some(self.word(at, name == 'W', around)),
            '"' | '\'' | '`' => self.quoted(at, name)?,
            'b' => self.bracketed(at, ['(', ')'])?,
            'B' => self.bracketed(at, ['{', '}'])?,
            _ => self.bracketed(at, BRACKETS.into_iter().find(|pair| pair.contains(&name))?)?,
        };
        Some(if around { whole } else { whole.start + 1..whole.end - 1 })
    }

    /// Without its line break.
    pub(super) fn line(self, at: usize) -> Range<usize> {
        let start = self.0[..at].rfind('\n').map_or(0, |index| index + 1);
        start..self.0[at..].find('\n').map_or(self.0.len(), |index| at + index)
    }

    pub(super) fn next(self, at: usize) -> usize {
        at + self.0[at..].graphemes(true).next().map_or(0, str::len)
    }

    pub(super) fn previous(self, at: usize) -> usize {
        at - self.0[..at].graphemes(true).next_back().map_or(0, str::len)
    }

    /// The word, punctuation or space that `at` is in.
    pub(super) fn run(self, at: usize, big: bool) -> Range<usize> {
        let class = class(&self.0[at..], big);
        self.skip_back(at, class, big)..self.skip(at, class, big)
    }

    fn skip(self, at: usize, over: Class, big: bool) -> usize {
        let alike = self.0[at..].graphemes(true).take_while(|grapheme| class(grapheme, big) == over);
        at + alike.map(str::len).sum::<usize>()
    }

    fn skip_back(self, at: usize, over: Class, big: bool) -> usize {
        let alike = self.0[..at].graphemes(true).rev().take_while(|grapheme| class(grapheme, big) == over);
        at - alike.map(str::len).sum::<usize>()
    }

    /// `around` adds the spaces after it, or else those before it.
    fn word(self, at: usize, big: bool, around: bool) -> Range<usize> {
        let line = self.line(at);
        let Range { mut start, mut end } = self.run(at, big);
        if around {
            match self.skip(end, Class::Space, big).min(line.end) {
                later if later > end => end = later,
                _ => start = self.skip_back(start, Class::Space, big),
            }
        }
        start.max(line.start)..end.min(line.end)
    }

    /// The pair on this line that holds `at`, or else the next.
    fn quoted(self, at: usize, quote: char) -> Option<Range<usize>> {
        let line = self.line(at);
        let quotes: Vec<_> =
            self.0[line.clone()].match_indices(quote).map(|(index, _)| line.start + index).collect();
        quotes.chunks_exact(2).find(|pair| at <= pair[1]).map(|pair| pair[0]..pair[1] + 1)
    }

    /// The innermost pair that holds `at`.
    fn bracketed(self, at: usize, [open, close]: [char; 2]) -> Option<Range<usize>> {
        let is_on_open = self.0[at..].starts_with(open);
        let start = if is_on_open { at } else { unmatched(self.0[..at].char_indices().rev(), open, close)? };
        let length = unmatched(self.0[start + 1..].char_indices(), close, open)?;
        Some(start..start + length + 2)
    }

    fn other_bracket(self, at: usize) -> Option<usize> {
        let pair_of = |c| BRACKETS[..3].iter().copied().find(|pair| pair.contains(&c));
        let mut rest = self.0[at..self.line(at).end].char_indices();
        let (found, pair) = rest.find_map(|(index, c)| Some((at + index, pair_of(c)?)))?;
        let range = self.bracketed(found, pair)?;
        Some(if found == range.start { range.end - 1 } else { range.start })
    }

    fn find(self, find: Find, from: usize, times: usize) -> Option<usize> {
        let line = self.line(from);
        if find.backwards {
            let at = line.start + self.0[line.start..from].rmatch_indices(find.target).nth(times - 1)?.0;
            return Some(if find.stops_short { self.next(at) } else { at });
        }
        let start = self.next(from).min(line.end);
        let at = start + self.0[start..line.end].match_indices(find.target).nth(times - 1)?.0;
        Some(if find.stops_short { self.previous(at) } else { at })
    }

    fn numbered_line(self, number: usize) -> usize {
        self.0.match_indices('\n').take(number - 1).last().map_or(0, |(at, _)| at + 1)
    }
}

/// Where `wanted` first stands with no `other` to pair it.
fn unmatched(chars: impl Iterator<Item = (usize, char)>, wanted: char, other: char) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, c) in chars {
        if c == other {
            depth += 1;
        } else if c == wanted && depth == 0 {
            return Some(at);
        } else if c == wanted {
            depth -= 1;
        }
    }
    None
}
