//! The part of the conversation that is still changing.

use std::time::{Duration, Instant};

use nur_model::TodoStatus;
use nur_text::{self, Line, Row, Style, last_rows, tail};

use super::{Conversation, Streaming, blocks};

const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const SPINNER_STEP: Duration = Duration::from_millis(100);
/// An outage may last for hours, and is drawn only as often as its countdown changes.
const OUTAGE_STEP: Duration = Duration::from_secs(1);
const LIVE_TASKS: usize = 6;
const THOUGHT_ROWS: usize = 3;

impl Conversation {
    /// At most `height` rows, ending in a blank one. While a dialog is open, nothing spins.
    pub(crate) fn live(&self, height: usize, paused: bool) -> Vec<Row> {
        let mut lines = Vec::new();
        let mut after_gap = self.scrollback.is_after_gap();
        let mut add = |block: Vec<Line>, apart: bool| {
            if apart && !after_gap && !block.is_empty() {
                lines.push(Line::default());
            }
            after_gap = block.last().map_or(after_gap, Line::is_empty);
            lines.extend(block);
        };
        match &self.streaming {
            Streaming::Reply(stream) => add(stream.preview(self.columns), false),
            Streaming::Thought { text, .. } => add(self.thought(text), true),
            Streaming::Nothing => {}
        }
        if !paused {
            let spinner = self.spinner();
            let cards = self.cards.iter().filter(|card| card.parent.is_none());
            add(cards.flat_map(|card| card.live(spinner)).collect(), !self.after_brief_card);
            add(self.live_tasks(), true);
            add(self.progress(spinner), true);
        }
        if !after_gap {
            lines.push(Line::default());
        }
        last_rows(self.scrollback.unwritten().chain(&lines), self.columns, height)
    }

    /// How soon the live area changes by itself, if it does.
    pub(crate) fn animation_step(&self) -> Option<Duration> {
        self.is_busy().then_some(if self.outage.is_some() { OUTAGE_STEP } else { SPINNER_STEP })
    }

    fn since(&self) -> Option<Instant> {
        self.busy_since.or(self.activity.as_ref().map(|activity| activity.since))
    }

    fn spinner(&self) -> &'static str {
        let step = self.animation_step().unwrap_or(SPINNER_STEP);
        let steps = self.since().map_or(0, |since| since.elapsed().as_millis() / step.as_millis());
        SPINNER[steps as usize % SPINNER.len()]
    }

    fn thought(&self, text: &str) -> Vec<Line> {
        // Whole lines where possible, so that the rows do not wrap anew with every word.
        let lines = tail(text, 4_096).lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.map(|line| Line::new(line, Style::DIM.italic()).hanging(0)).collect();
        last_rows(lines.iter(), self.columns, THOUGHT_ROWS).into_iter().map(|row| row.line).collect()
    }

    fn live_tasks(&self) -> Vec<Line> {
        let open = self.tasks.iter().position(|task| task.status != TodoStatus::Completed);
        let Some(open) = open.filter(|_| self.is_busy() && self.tasks_changed) else { return Vec::new() };
        let first = open.saturating_sub(1).min(self.tasks.len().saturating_sub(LIVE_TASKS));
        let shown = self.tasks[first..].iter().take(LIVE_TASKS).map(|task| blocks::task(task).clipped());
        [blocks::tasks_title(&self.tasks)].into_iter().chain(shown).collect()
    }

    fn progress(&self, spinner: &str) -> Vec<Line> {
        let Some(since) = self.since() else { return Vec::new() };
        let doing = match &self.streaming {
            Streaming::Thought { .. } => "Thinking",
            _ => self.activity.as_ref().map_or("Working", |activity| &activity.text),
        };
        let facts = format!(" {} · esc to interrupt", nur_text::seconds(since.elapsed().as_secs()));
        let status = match &self.outage {
            Some(outage) => outage.line(),
            None => Line::new(doing, Style::PLAIN).with(&facts, Style::DIM),
        };
        let waiting = |when: &str, text: &String| {
            Line::new(&format!("  ↳ {when}: "), Style::DIM)
                .with(&text.replace('\n', " "), Style::PLAIN)
                .clipped()
        };
        let mut lines = vec![Line::new(spinner, Style::ACCENT).join(&status).clipped()];
        lines.extend(self.steering.iter().map(|text| waiting("next", text)));
        lines.extend(self.queued.iter().map(|text| waiting("after this turn", text)));
        lines
    }
}
