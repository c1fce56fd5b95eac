//! Reaching a person who is looking elsewhere: the terminal's title, and desktop notifications.

use nur_text::{Line, Style, rows};

/// The most columns of a title or a notification.
const LONGEST: usize = 200;

/// Variables that a terminal sets, which outlast tmux's change of `TERM` and `TERM_PROGRAM`.
const SIGNATURES: [(&str, Protocol); 4] = [
    ("KITTY_WINDOW_ID", Protocol::Osc99),
    ("VTE_VERSION", Protocol::Osc777),
    ("KONSOLE_VERSION", Protocol::Osc777),
    ("WT_SESSION", Protocol::Osc777),
];

/// How a terminal is asked for a desktop notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notifications {
    protocol: Protocol,
    in_tmux: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Protocol {
    /// iTerm2's, which most others have taken up.
    Osc9,
    /// kitty's.
    Osc99,
    /// rxvt's.
    Osc777,
}

impl Notifications {
    /// By the terminal's variables. One that is not known gets the commonest request, and ignores it
    /// if it must. `None` for a console, which would print it.
    pub fn detect<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let term = variable("TERM").unwrap_or_default();
        let protocol = match term {
            "" | "dumb" | "linux" => return None,
            "xterm-kitty" => Protocol::Osc99,
            _ if term.starts_with("foot") || term.starts_with("rxvt") => Protocol::Osc777,
            _ => SIGNATURES
                .iter()
                .find(|(name, _)| variable(name).is_some())
                .map_or(Protocol::Osc9, |found| found.1),
        };
        Some(Self { protocol, in_tmux: variable("TMUX").is_some() })
    }

    pub(crate) fn sequence(self, text: &str) -> String {
        let text = one_line(text);
        // The text never starts with a number, which would make OSC 9 another command.
        let request = match self.protocol {
            Protocol::Osc9 => format!("\x1b]9;nur: {text}\x07"),
            Protocol::Osc99 => format!("\x1b]99;;nur: {text}\x1b\\"),
            Protocol::Osc777 => format!("\x1b]777;notify;nur;{}\x07", text.replace(';', ",")),
        };
        if self.in_tmux {
            format!("\x1bPtmux;{}\x1b\\", request.replace('\x1b', "\x1b\x1b"))
        } else {
            request
        }
    }
}

/// What the title says of the session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Idle,
    Working,
    NeedsYou,
    Done,
    Failed,
}

/// The state comes first, since a tab shows little of a title.
pub(crate) fn title(state: State, project: &str) -> String {
    let state = match state {
        State::Idle => "",
        State::Working => "working · ",
        State::NeedsYou => "needs you · ",
        State::Done => "done · ",
        State::Failed => "failed · ",
    };
    one_line(&format!("{state}{project} · nur"))
}

/// With no control character, which could end the sequence that it is sent in.
fn one_line(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().take(LONGEST).collect();
    let line = Line::new(&words.join(" "), Style::PLAIN).clipped();
    rows(&line, LONGEST).iter().map(|row| row.line.text()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_terminal_is_asked_in_its_own_way_and_the_text_stays_text() {
        for (variables, expected) in [
            (&[("TERM", "xterm-256color")][..], Some("\x1b]9;nur: a;b ␇␛c\x07")),
            (&[("TERM", "xterm-kitty")], Some("\x1b]99;;nur: a;b ␇␛c\x1b\\")),
            (&[("TERM", "foot")], Some("\x1b]777;notify;nur;a,b ␇␛c\x07")),
            (
                &[("TERM", "tmux-256color"), ("TMUX", "x"), ("KITTY_WINDOW_ID", "1")],
                Some("\x1bPtmux;\x1b\x1b]99;;nur: a;b ␇␛c\x1b\x1b\\\x1b\\"),
            ),
            (&[("TERM", "linux")], None),
        ] {
            let variable = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
            let sent = Notifications::detect(variable).map(|terminal| terminal.sequence("a;b\n\x07\x1bc"));
            assert_eq!(sent.as_deref(), expected);
        }
    }
}
