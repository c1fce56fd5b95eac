//! The view for scripts: one submission, its answer on standard output, progress on standard error.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use nur_protocol::{
    Connection, Event, EventReceiver, Input, Level, Op, OpSender, Outcome, StopReason, printable,
};
use tokio::signal::unix::{SignalKind, signal};

use crate::{exit, flags::Output, output::note};

const MAX_PROGRESS_CHARS: usize = 160;
/// After a signal, how long the session gets to save and to end its children.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

/// Printing can block on a full pipe, so it has a thread of its own, and this one only waits for signals.
pub(crate) async fn run(
    start: impl FnOnce() -> anyhow::Result<Connection>,
    input: Input,
    output: Output,
) -> anyhow::Result<ExitCode> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let Connection { ops, events } = start()?;
    ops.send(Op::Submit(input))?;
    let for_printer = ops.clone();
    let mut printing = tokio::task::spawn_blocking(move || print_all(events, &for_printer, output));
    tokio::select! {
        printed = &mut printing => return Ok(exit::code(printed??)),
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
    let _ = ops.send(Op::Shutdown);
    Ok(exit::code(match tokio::time::timeout(SHUTDOWN_TIMEOUT, printing).await {
        Ok(printed) => printed??,
        Err(_) => StopReason::Interrupted,
    }))
}

/// Returns once the session has closed.
fn print_all(mut events: EventReceiver, ops: &OpSender, output: Output) -> io::Result<StopReason> {
    let mut printer = Printer { output, said: String::new(), report: String::new(), tools: HashMap::new() };
    let mut outcome = None;
    let mut written = Ok(());
    while let Some(event) = events.blocking_recv() {
        match event {
            // Printed last, once the session has been saved and has nothing more to say.
            Event::Done(done) => outcome = Some(done),
            event => written = written.and_then(|()| printer.progress(event)),
        }
        if outcome.is_some() || written.is_err() {
            let _ = ops.send(Op::Shutdown);
        }
    }
    written?;
    let outcome = outcome.unwrap_or(Outcome { stop_reason: StopReason::Interrupted, ..Outcome::default() });
    let reason = outcome.reason_for_exit();
    printer.finish(outcome).map(|()| reason)
}

struct Printer {
    output: Output,
    /// What the model has said since its last call. Only a later call shows that it was not the answer.
    said: String,
    /// The output of a slash command, which stands in for an answer.
    report: String,
    tools: HashMap<String, String>,
}

impl Printer {
    fn progress(&mut self, event: Event) -> io::Result<()> {
        if self.output == Output::Ndjson
            && !matches!(
                event,
                Event::PromptHistory { .. }
                    | Event::Completions { .. }
                    | Event::Ready
                    | Event::ToolCleared { .. }
            )
        {
            print_json(&event)?;
        }
        match event {
            Event::Notice { level: Level::Info, text } => note(&text),
            Event::Notice { level: Level::Warning, text } => note(&format!("warning: {text}")),
            Event::Notice { level: Level::Error, text } => note(&format!("error: {text}")),
            Event::Report { markdown: text } | Event::Copy { text } => self.report += &text,
            Event::Show { details } => self.report += &details.to_string(),
            Event::Retry { attempt, max_attempts, delay_ms, reason } => {
                self.said.clear();
                let seconds = delay_ms as f64 / 1000.0;
                note(&format!("{reason}; retrying in {seconds:.1} s ({attempt} of {max_attempts})"));
            }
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
            Event::ToolEnded { call_id, text, is_error, denied, .. } => {
                // A refusal has had a warning of its own, which is not cut short.
                let is_news = is_error && !denied;
                if let Some(tool) = self.tools.remove(&call_id).filter(|_| is_news) {
                    note(&format!("  {tool} failed: {}", first_line(&text)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self, mut outcome: Outcome) -> io::Result<()> {
        if outcome.result.is_empty() {
            outcome.result = self.report;
        }
        match (&outcome.error, outcome.stop_reason) {
            (Some(error), StopReason::Error | StopReason::Invalid) => note(&format!("error: {error}")),
            (Some(error), _) => note(error),
            (None, _) => {}
        }
        if self.output != Output::Text {
            return print_json(&Event::Done(outcome));
        }
        let answer = outcome.result.trim_end();
        let mut stdout = io::stdout().lock();
        match answer {
            "" => Ok(()),
            _ if stdout.is_terminal() => writeln!(stdout, "{}", printable(answer)),
            _ => writeln!(stdout, "{answer}"),
        }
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
