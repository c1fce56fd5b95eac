//! The view for scripts: one submission, its answer on standard output, progress on standard error.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
};

use nur_model::Details;
use nur_protocol::{Event, EventReceiver, Level, Op, OpSender, Outcome, StopReason, printable};

use crate::{flags::Output, output::note};

const MAX_PROGRESS_CHARS: usize = 160;

/// Prints one submission, and then sends `last`, which ends the session or detaches it. It returns
/// once that has happened. Printing can block on a full pipe, so this needs a thread of its own.
pub(crate) fn print_all(
    mut events: EventReceiver,
    ops: &OpSender,
    output: Output,
    last: Op,
) -> io::Result<StopReason> {
    let mut printer = Printer {
        output,
        said: String::new(),
        report: String::new(),
        tools: HashMap::new(),
        is_retrying: false,
    };
    let mut outcome = None;
    let mut written = Ok(());
    while let Some(event) = events.blocking_recv() {
        match event {
            // Printed last, once the session has been saved and has nothing more to say.
            Event::Done(done) => {
                outcome = Some(done);
                let _ = ops.send(last.clone());
            }
            Event::Detached => break,
            event => written = written.and_then(|()| printer.progress(event)),
        }
        if written.is_err() {
            let _ = ops.send(Op::Shutdown);
        }
    }
    written?;
    let mut outcome =
        outcome.unwrap_or(Outcome { stop_reason: StopReason::Interrupted, ..Outcome::default() });
    if outcome.result.is_empty() {
        outcome.result = printer.report;
    }
    let reason = outcome.reason_for_exit();
    print_outcome(outcome, output).map(|()| reason)
}

struct Printer {
    output: Output,
    /// What the model has said since its last call. Only a later call shows that it was not the answer.
    said: String,
    /// The output of a slash command, which stands in for an answer.
    report: String,
    tools: HashMap<String, String>,
    is_retrying: bool,
}

impl Printer {
    fn progress(&mut self, event: Event) -> io::Result<()> {
        if self.output == Output::Ndjson && !event.is_for_views_only() {
            print_json(&event)?;
        }
        match event {
            Event::Notice { level: Level::Info, text } => note(&text),
            Event::Notice { level: Level::Warning, text } => note(&format!("warning: {text}")),
            Event::Notice { level: Level::Error, text } => note(&format!("error: {text}")),
            Event::Report { markdown: text } | Event::Copy { text } => self.report += &text,
            Event::Show { details } => self.report += &details.to_string(),
            Event::Retry { attempt, max_attempts, delay_ms, remaining_ms, reason } => {
                self.said.clear();
                // An outage is one line, however many attempts it takes.
                if !std::mem::replace(&mut self.is_retrying, true) {
                    note(&match remaining_ms {
                        Some(ms) => format!("{reason}; retrying for up to {} min", ms.div_ceil(60_000)),
                        None => format!(
                            "{reason}; retrying in {:.1} s ({attempt} of {max_attempts})",
                            delay_ms as f64 / 1000.0
                        ),
                    });
                }
            }
            Event::ReplyEnded => self.is_retrying = false,
            _ if self.output == Output::Ndjson => {}
            Event::Text { text } => self.said += &text,
            Event::Activity { text } => note(&format!("{text}…")),
            Event::ToolStarted { call_id, tool, subject, parent, .. } => {
                note(std::mem::take(&mut self.said).trim());
                note(&format!(
                    "{}> {tool} {}",
                    if parent.is_some() { "  " } else { "" },
                    first_line(&subject)
                ));
                self.tools.insert(call_id, tool);
            }
            Event::ToolEnded { call_id, text, is_error, denied, details, .. } => {
                // A refusal has had a warning of its own, which is not cut short.
                let is_news = is_error && !denied && details != Some(nur_model::Details::Parked);
                if let Some(tool) = self.tools.remove(&call_id).filter(|_| is_news) {
                    note(&format!("  {tool} failed: {}", first_line(&text)));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The answer on standard output, and on standard error why it stopped short.
pub(crate) fn print_outcome(outcome: Outcome, output: Output) -> io::Result<()> {
    match (&outcome.error, outcome.stop_reason) {
        (Some(error), StopReason::Error | StopReason::Invalid) => note(&format!("error: {error}")),
        (Some(error), _) => note(error),
        (None, _) => {}
    }
    if output != Output::Text {
        return print_json(&Event::Done(outcome));
    }
    let mut answer = outcome.result;
    if !outcome.todos.is_empty() {
        answer = format!("{}\n\n{}", answer.trim_end(), Details::Todos { items: outcome.todos })
            .trim_start()
            .into();
    }
    let mut stdout = io::stdout().lock();
    match answer.trim_end() {
        "" => Ok(()),
        answer if stdout.is_terminal() => writeln!(stdout, "{}", printable(answer)),
        answer => writeln!(stdout, "{answer}"),
    }
}

fn print_json(event: &Event) -> io::Result<()> {
    let mut line = serde_json::to_vec(event)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

fn first_line(text: &str) -> String {
    let text = text.trim();
    let line: String = text.chars().take_while(|&c| c != '\n').take(MAX_PROGRESS_CHARS).collect();
    if line.len() < text.len() { line + "…" } else { line }
}
