//! From a session's events to its record.

use jiff::Timestamp;
use nur_protocol::{Event, Level, Outcome, StopReason};

use crate::record::{Record, State};

const MAX_LINE_CHARS: usize = 200;
const MAX_WARNINGS: usize = 20;
const THINKING: &str = "Thinking";

/// How soon others must be able to read a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    Soon,
    Now,
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    pub record: Record,
    /// The reply that is streaming, and the last whole one that had any words.
    saying: String,
    said: String,
    /// A slash command's output, which stands in for an answer.
    report: String,
    /// How the latest submission ended. It counts once it is known that no other follows.
    ended: Option<Outcome>,
    is_busy: bool,
}

impl Tracker {
    pub(crate) fn new(record: Record) -> Self {
        Self { is_busy: record.state == State::Working, record, ..Self::default() }
    }

    pub(crate) fn observe(&mut self, event: &Event) -> Change {
        let record = &mut self.record;
        match event {
            Event::Text { text } => {
                self.saying.push_str(text);
                return Change::None;
            }
            Event::Retry { reason, .. } => {
                self.saying.clear();
                record.doing = line(&format!("Retrying: {reason}"));
            }
            Event::ReplyEnded if !self.saying.trim().is_empty() => {
                self.said = std::mem::take(&mut self.saying)
            }
            Event::Report { markdown } => self.report.clone_from(markdown),
            Event::Status(status) => record.cost_usd = status.cost_usd,
            Event::Activity { text } => record.doing = line(text),
            Event::ToolStarted { verb, subject, .. } => record.doing = line(&format!("{verb} {subject}")),
            Event::ToolEnded { .. } => record.doing = THINKING.into(),
            Event::Notice { level: Level::Warning | Level::Error, text } => {
                record.warnings.drain(..record.warnings.len().saturating_sub(MAX_WARNINGS - 1));
                record.warnings.push(text.clone());
            }
            Event::Done(outcome) => {
                let result = if outcome.result.is_empty() { &self.report } else { &outcome.result };
                self.ended = Some(Outcome { result: result.clone(), ..outcome.clone() });
            }
            other => return self.observe_state(other),
        }
        Change::Soon
    }

    fn observe_state(&mut self, event: &Event) -> Change {
        let record = &mut self.record;
        match event {
            Event::Session(info) => {
                record.id.clone_from(&info.session_id);
                record.cwd.clone_from(&info.cwd);
                record.protocol = info.protocol;
            }
            Event::Started => {
                let fresh = Record {
                    state: State::Working,
                    title: String::new(),
                    doing: THINKING.into(),
                    started_at: Timestamp::now(),
                    ended_at: None,
                    is_seen: false,
                    outcome: None,
                    ..std::mem::take(record)
                };
                *self = Self::new(fresh);
            }
            Event::User { text } if record.title.is_empty() => record.title = line(text),
            Event::Ask { question, .. } => record.question = Some(question.headline()),
            Event::Withdrawn { .. } => record.question = None,
            Event::Waiting { for_user: true } => {
                record.state = State::NeedsYou;
                record.outcome = Some(Outcome {
                    session_id: record.id.clone(),
                    result: self.said.clone(),
                    stop_reason: StopReason::NeedsYou,
                    cost_usd: record.cost_usd,
                    ..Outcome::default()
                });
            }
            Event::Waiting { for_user: false } => {
                // A question between prompts, such as one of consent, holds up no work.
                record.state = if self.is_busy { State::Working } else { State::Done };
                record.outcome = None;
            }
            Event::Detached => record.is_detached = true,
            Event::Idle => self.settle(),
            _ => return Change::None,
        }
        Change::Now
    }

    /// For when no more work follows.
    pub(crate) fn settle(&mut self) {
        let record = &mut self.record;
        if let Some(outcome) = self.ended.take() {
            record.state = State::after(&outcome);
            self.is_busy = false;
            record.doing.clear();
            record.ended_at = Some(Timestamp::now());
            record.outcome = Some(outcome);
        }
    }
}

fn line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(MAX_LINE_CHARS).collect()
}
