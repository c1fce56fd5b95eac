//! A tool call: while it runs, and as it stands in the scrollback.

use std::{collections::VecDeque, path::Path, time::Instant};

use nur_model::{Details, OutputClass};
use nur_text::{Line, Style, count, printed, tail};

use super::blocks::{fold, marked, tasks};
use crate::directories::Directories;

const LIVE_LINES: usize = 5;
const LIVE_BYTES: usize = 4_096;
const LIVE_STEPS: usize = 3;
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
    /// It drew on the terminal itself, so its output is there already.
    pub(super) had_terminal: bool,
    verb: String,
    subject: String,
    is_command: bool,
    /// The end of the output so far.
    output: String,
    /// How many calls a subagent has made.
    steps: usize,
    latest_steps: VecDeque<Line>,
}

/// A card as the screen shows it, and as the pager does.
pub(super) struct Folded {
    pub(super) short: Vec<Line>,
    pub(super) whole: Vec<Line>,
}

pub(super) struct CallResult {
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) details: Option<Details>,
    pub(super) duration_ms: u64,
}

impl CallResult {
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
        directories: &Directories,
    ) -> Self {
        let is_path = matches!(class, OutputClass::Read | OutputClass::Edit | OutputClass::List);
        let subject = if is_path { directories.show(Path::new(&subject)) } else { subject };
        Self {
            id,
            parent: None,
            by_user: false,
            had_terminal: false,
            class,
            started: Instant::now(),
            verb,
            subject,
            is_command,
            output: String::new(),
            steps: 0,
            latest_steps: VecDeque::new(),
        }
    }

    pub(super) fn add_output(&mut self, text: &str) {
        self.output.push_str(tail(text, LIVE_BYTES));
        self.output.drain(..self.output.len() - tail(&self.output, LIVE_BYTES).len());
    }

    pub(super) fn add_step(&mut self, step: &Self) {
        self.steps += 1;
        self.latest_steps
            .push_back(Line::new("  │ ", Style::DIM).with(step.brief().text(), Style::DIM).clipped());
        if self.latest_steps.len() > LIVE_STEPS {
            self.latest_steps.pop_front();
        }
    }

    pub(super) fn live(&self, spinner: &str) -> Vec<Line> {
        let mut title = Line::new(spinner, Style::ACCENT).join(&self.brief());
        if let elapsed @ 1.. = self.started.elapsed().as_secs() {
            title.push(&format!(" · {}", nur_text::seconds(elapsed)), Style::DIM);
        }
        let mut lines = vec![title.clipped()];
        lines.extend(self.latest_steps.iter().cloned());
        let output: Vec<_> = self.output.trim_end().lines().rev().take(LIVE_LINES).collect();
        lines.extend(output.into_iter().rev().map(|line| output_line(line, Style::DIM).clipped()));
        lines
    }

    /// What comes before the name of each file that the call changed.
    pub(super) fn diff_lead(&self) -> Line {
        Line::new("● ", Style::GREEN).join(&self.verb())
    }

    pub(super) fn finished(&self, result: &CallResult) -> Folded {
        if result.details == Some(Details::Parked) {
            let title = self.title(&Line::new("○ ", Style::YELLOW), " · not run, waiting for you");
            return Folded { short: fold(&title, COMMAND_LINES, 1), whole: title };
        }
        let failed = result.is_error || result.details.as_ref().is_some_and(Details::is_failed_command);
        let mark = if failed { Line::new("✗ ", Style::RED) } else { Line::new("● ", Style::GREEN) };
        if let Some(Details::Todos { items }) = result.details.as_ref().filter(|_| !failed) {
            return Folded { short: Vec::new(), whole: tasks(items) };
        }
        let title = self.title(&mark, &self.facts(result));
        let style = if failed || self.by_user { Style::PLAIN } else { Style::DIM };
        let output: Vec<_> = result.output().map(|line| output_line(line, style)).collect();
        let summarised = match result.details {
            Some(Details::Summary { .. }) => true,
            Some(Details::LiveJob { .. }) => self.is_command,
            _ => self.is_lookup(),
        };
        let excerpt = match self.class {
            _ if self.by_user => fold(&output, 100, 100),
            _ if failed => fold(&output, 3, 7),
            OutputClass::Shell => fold(&output, 2, 4),
            _ => fold(&output, 3, 0),
        };
        let mut short = fold(&title, COMMAND_LINES, 1);
        if (failed || !summarised) && !self.had_terminal {
            // A failure's own words say what to do next, so a line of ordinary length is shown whole.
            let fit = |line: Line| {
                if (failed || self.by_user) && line.text().len() < 600 { line } else { line.clipped() }
            };
            short.extend(excerpt.into_iter().map(fit));
        }
        Folded { short, whole: [title, output].concat() }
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

    fn facts(&self, result: &CallResult) -> String {
        let outcome = match &result.details {
            Some(Details::Command { exit_code: Some(0) }) => None,
            Some(Details::Command { exit_code: Some(code) }) => Some(format!("exit {code}")),
            Some(Details::Command { exit_code: None }) => Some("stopped".into()),
            Some(Details::LiveJob { id }) => Some(format!("running as job {id}")),
            Some(Details::Summary { text }) => Some(text.clone()),
            _ if self.steps > 0 => Some(count(self.steps, "call")),
            _ if self.is_lookup() && !result.is_error => Some(count(result.text.lines().count(), "line")),
            _ => None,
        };
        let ran = matches!(result.details, Some(Details::Command { .. })) && result.duration_ms > 0;
        let duration =
            (ran || result.duration_ms >= NOTABLE_MS).then(|| nur_text::duration(result.duration_ms));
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
    line.flow = nur_text::Flow::Words("  │ ".into());
    line
}
