//! A tool call: while it runs, and as it stands in the scrollback.

use std::{collections::VecDeque, path::Path, time::Instant};

use nur_model::{Details, OutputClass};

use super::{
    blocks::{fold, marked, tasks},
    diff::Diff,
};
use crate::{
    places::Places,
    text::{self, Line, Style, count, printed, tail},
};

const LIVE_LINES: usize = 5;
const LIVE_BYTES: usize = 4_096;
const DIFF_LINES: usize = 40;
const COMMAND_LINES: usize = 8;
/// A quicker call shows no duration, unless it is a command.
const NOTABLE_MS: u64 = 500;

pub(super) struct Card {
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) class: OutputClass,
    pub(super) started: Instant,
    /// The person ran it, with `!`, in order to read its output.
    pub(super) by_user: bool,
    verb: String,
    subject: String,
    is_command: bool,
    /// The end of the output so far.
    output: String,
    /// A subagent's calls: how many, and the latest.
    steps: (usize, VecDeque<Line>),
}

pub(super) struct Ending {
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) details: Option<Details>,
    pub(super) duration_ms: u64,
}

impl Ending {
    /// The result's lines, less the note to the model of an exit code, which the title gives.
    fn output(&self) -> impl Iterator<Item = &str> {
        Details::output_lines(self.details.as_ref(), &self.text)
    }
}

impl Card {
    pub(super) fn new(
        id: String,
        verb: String,
        subject: String,
        is_command: bool,
        class: OutputClass,
        places: &Places,
    ) -> Self {
        let is_path = matches!(class, OutputClass::Read | OutputClass::Edit | OutputClass::List);
        let subject = if is_path { places.show(Path::new(&subject)) } else { subject };
        Self {
            id,
            parent: None,
            by_user: false,
            class,
            started: Instant::now(),
            verb,
            subject,
            is_command,
            output: String::new(),
            steps: Default::default(),
        }
    }

    pub(super) fn add_output(&mut self, text: &str) {
        self.output.push_str(tail(text, LIVE_BYTES));
        self.output.drain(..self.output.len() - tail(&self.output, LIVE_BYTES).len());
    }

    pub(super) fn add_step(&mut self, step: &Self) {
        self.steps.0 += 1;
        self.steps.1.push_back(Line::new("  │ ", Style::DIM).with(step.brief().text(), Style::DIM).clipped());
        if self.steps.1.len() > 3 {
            self.steps.1.pop_front();
        }
    }

    pub(super) fn live(&self, spinner: &str) -> Vec<Line> {
        let mut title = Line::new(spinner, Style::ACCENT).join(&self.brief());
        if let elapsed @ 1.. = self.started.elapsed().as_secs() {
            title.push(&format!(" · {}", text::seconds(elapsed)), Style::DIM);
        }
        let mut lines = vec![title.clipped()];
        lines.extend(self.steps.1.iter().cloned());
        let output: Vec<_> = self.output.trim_end().lines().rev().take(LIVE_LINES).collect();
        lines.extend(output.into_iter().rev().map(|line| output_line(line, Style::DIM).clipped()));
        lines
    }

    /// The folded card and the whole one.
    pub(super) fn finished(&self, ending: &Ending, places: &Places) -> (Vec<Line>, Vec<Line>) {
        let failed = ending.is_error || ending.details.as_ref().is_some_and(Details::is_failed_command);
        let mark = if failed { Line::new("✗ ", Style::RED) } else { Line::new("● ", Style::GREEN) };
        match &ending.details {
            Some(Details::Todos { items }) if !failed => return (Vec::new(), tasks(items)),
            Some(Details::Diff { files }) if !failed && !files.is_empty() => {
                let (mut short, mut whole) = (Vec::new(), Vec::new());
                for Diff { title, lines } in files.iter().map(|file| Diff::new(file, places)) {
                    let title = mark.clone().join(&self.verb()).join(&title).hanging(2);
                    short.extend([vec![title.clone()], fold(&lines, DIFF_LINES, 0)].concat());
                    whole.extend([vec![title], lines].concat());
                }
                return (short, whole);
            }
            _ => {}
        }
        let title = self.title(&mark, &self.facts(ending));
        let style = if failed || self.by_user { Style::PLAIN } else { Style::DIM };
        let output: Vec<_> = ending.output().map(|line| output_line(line, style)).collect();
        let summarised = match ending.details {
            Some(Details::Summary { .. }) => true,
            Some(Details::LiveJob { .. }) => self.is_command,
            _ => self.is_lookup(),
        };
        let (head, tail) = match self.class {
            _ if self.by_user => (100, 100),
            _ if failed => (3, 7),
            OutputClass::Shell => (2, 4),
            _ => (3, 0),
        };
        let mut short = fold(&title, COMMAND_LINES, 1);
        if failed || !summarised {
            // A failure's own words say what to do next, so a line of ordinary length is shown whole.
            let fit = |line: Line| {
                if (failed || self.by_user) && line.text().len() < 600 { line } else { line.clipped() }
            };
            short.extend(fold(&output, head, tail).into_iter().map(fit));
        }
        (short, [title, output].concat())
    }

    fn is_lookup(&self) -> bool {
        matches!(self.class, OutputClass::Read | OutputClass::Search | OutputClass::List | OutputClass::Web)
    }

    /// A command is left for the terminal to wrap, with no margin, so that it can be copied.
    fn title(&self, mark: &Line, facts: &str) -> Vec<Line> {
        let lead = mark.clone().join(&self.verb());
        let mut lines = marked(&lead, &self.subject, Style::PLAIN);
        if self.is_command {
            let leads = [lead.clone()].into_iter().chain(std::iter::repeat(Line::default()));
            lines =
                leads.zip(self.subject.lines()).map(|(lead, text)| lead.with(text, Style::PLAIN)).collect();
        }
        let last = lines.pop().unwrap_or(lead);
        let facts = if last.text().ends_with(' ') { facts.trim_start() } else { facts };
        lines.push(last.with(facts, Style::DIM));
        lines
    }

    fn facts(&self, ending: &Ending) -> String {
        let outcome = match &ending.details {
            Some(Details::Command { exit_code: Some(0) }) => None,
            Some(Details::Command { exit_code: Some(code) }) => Some(format!("exit {code}")),
            Some(Details::Command { exit_code: None }) => Some("stopped".into()),
            Some(Details::LiveJob { id }) => Some(format!("running as job {id}")),
            Some(Details::Summary { text }) => Some(text.clone()),
            _ if self.steps.0 > 0 => Some(count(self.steps.0, "call")),
            _ if self.is_lookup() && !ending.is_error => Some(count(ending.text.lines().count(), "line")),
            _ => None,
        };
        let ran = matches!(ending.details, Some(Details::Command { .. })) && ending.duration_ms > 0;
        let duration = (ran || ending.duration_ms >= NOTABLE_MS).then(|| text::duration(ending.duration_ms));
        outcome.into_iter().chain(duration).flat_map(|fact| [" · ".into(), fact]).collect()
    }

    fn brief(&self) -> Line {
        self.verb().with(self.subject.lines().next().unwrap_or_default(), Style::PLAIN)
    }

    fn verb(&self) -> Line {
        Line::new(&self.verb, Style::BOLD).with(" ", Style::PLAIN)
    }
}

fn output_line(text: &str, style: Style) -> Line {
    let mut line = Line::new("  │ ", Style::DIM).with(&printed(text), style);
    line.flow = text::Flow::Words("  │ ".into());
    line
}
