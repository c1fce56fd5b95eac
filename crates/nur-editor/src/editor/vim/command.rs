//! Reading a command of normal or visual mode from the keys typed so far.

use std::{iter::Peekable, str::Chars};

use super::motion::{Find, Motion, Object};

/// A larger count is a slip of the hand.
const LARGEST_COUNT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Command {
    pub(super) count: Option<usize>,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Move(Motion),
    Operate(Operator, Target),
    /// Starts typing where the motion, if any, ends.
    Insert(Option<Motion>),
    OpenLine {
        above: bool,
    },
    Replace(char),
    Join,
    Put {
        before: bool,
    },
    Undo,
    Repeat,
    Visual {
        lines: bool,
    },
    Select(Object),
    SwapEnds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Delete,
    Change,
    Yank,
    SwapCase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Motion(Motion),
    Object(Object),
    Lines,
    Selection,
}

#[derive(Debug, PartialEq)]
pub(super) enum ParseError {
    Unfinished,
    Unknown,
}

struct Keys<'a>(Peekable<Chars<'a>>);

pub(super) fn parse(typed: &str, is_visual: bool) -> Result<Command, ParseError> {
    let mut keys = Keys(typed.chars().peekable());
    let mut count = keys.count();
    let key = keys.next()?;
    let on_selection = |operator| Action::Operate(operator, Target::Selection);
    let action = match key {
        'v' | 'V' => Action::Visual { lines: key == 'V' },
        'd' | 'x' if is_visual => on_selection(Operator::Delete),
        'c' | 's' if is_visual => on_selection(Operator::Change),
        'y' if is_visual => on_selection(Operator::Yank),
        '~' if is_visual => on_selection(Operator::SwapCase),
        'o' if is_visual => Action::SwapEnds,
        'i' | 'a' if is_visual => Action::Select(keys.object(key)?),
        _ if is_visual => Action::Move(keys.motion(key)?),
        'd' | 'c' | 'y' => {
            if let Some(more) = keys.count() {
                count = Some((count.unwrap_or(1) * more).min(LARGEST_COUNT));
            }
            let operator = match key {
                'd' => Operator::Delete,
                'c' => Operator::Change,
                _ => Operator::Yank,
            };
            Action::Operate(operator, keys.target(key)?)
        }
        'r' => Action::Replace(keys.next()?),
        _ => match one_key_action(key) {
            Some(action) => action,
            None => Action::Move(keys.motion(key)?),
        },
    };
    Ok(Command { count, action })
}

fn one_key_action(key: char) -> Option<Action> {
    let over = |operator, motion| Action::Operate(operator, Target::Motion(motion));
    Some(match key {
        'i' => Action::Insert(None),
        'a' => Action::Insert(Some(Motion::Right)),
        'I' => Action::Insert(Some(Motion::FirstNonBlank)),
        'A' => Action::Insert(Some(Motion::LineEnd)),
        'o' | 'O' => Action::OpenLine { above: key == 'O' },
        'x' => over(Operator::Delete, Motion::Right),
        'X' => over(Operator::Delete, Motion::Left),
        'D' => over(Operator::Delete, Motion::LineEnd),
        's' => over(Operator::Change, Motion::Right),
        'C' => over(Operator::Change, Motion::LineEnd),
        '~' => over(Operator::SwapCase, Motion::Right),
        'S' => Action::Operate(Operator::Change, Target::Lines),
        'Y' => Action::Operate(Operator::Yank, Target::Lines),
        'p' | 'P' => Action::Put { before: key == 'P' },
        'J' => Action::Join,
        'u' => Action::Undo,
        '.' => Action::Repeat,
        _ => return None,
    })
}

impl Keys<'_> {
    fn next(&mut self) -> Result<char, ParseError> {
        self.0.next().ok_or(ParseError::Unfinished)
    }

    /// A leading `0` is a motion.
    fn count(&mut self) -> Option<usize> {
        let mut count = self.0.next_if(|c| matches!(c, '1'..='9'))?.to_digit(10)? as usize;
        while let Some(digit) = self.0.next_if(char::is_ascii_digit).and_then(|c| c.to_digit(10)) {
            count = (count * 10 + digit as usize).min(LARGEST_COUNT);
        }
        Some(count)
    }

    fn target(&mut self, operator: char) -> Result<Target, ParseError> {
        match self.next()? {
            key if key == operator => Ok(Target::Lines),
            key @ ('i' | 'a') => self.object(key).map(Target::Object),
            key => self.motion(key).map(Target::Motion),
        }
    }

    fn object(&mut self, extent: char) -> Result<Object, ParseError> {
        Ok(Object { around: extent == 'a', name: self.next()? })
    }

    fn motion(&mut self, key: char) -> Result<Motion, ParseError> {
        let big = key.is_ascii_uppercase();
        Ok(match key {
            'h' => Motion::Left,
            'l' | ' ' => Motion::Right,
            'k' => Motion::Up,
            'j' => Motion::Down,
            'w' | 'W' => Motion::NextWord { big },
            'e' | 'E' => Motion::WordEnd { big },
            'b' | 'B' => Motion::PreviousWord { big },
            '0' => Motion::LineStart,
            '^' | '_' => Motion::FirstNonBlank,
            '$' => Motion::LineEnd,
            'G' => Motion::LastLine,
            'g' if self.next()? == 'g' => Motion::FirstLine,
            '%' => Motion::OtherBracket,
            ';' | ',' => Motion::FindAgain { reversed: key == ',' },
            'f' | 'F' | 't' | 'T' => Motion::Find(Find {
                target: self.next()?,
                backwards: big,
                stops_short: matches!(key, 't' | 'T'),
            }),
            _ => return Err(ParseError::Unknown),
        })
    }
}
