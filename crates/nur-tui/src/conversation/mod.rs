//! Events to lines: what has been said and done, and what is under way.

mod blocks;
mod card;
mod live;
mod outage;
mod scrollback;
mod transcript;

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use card::{CallResult, Card, Folded};
use nur_model::{Details, FileDiff, Todo};
use nur_protocol::{Event, Level, Outcome, StopReason, Typed};
use nur_text::{
    Line, Piece, Style,
    markdown::{self, Stream},
};
use outage::Outage;
pub(crate) use scrollback::Scrollback;
pub(crate) use transcript::Transcript;

use crate::{diff::Diff, directories::Directories, highlighting::Highlighting};

const PROMPT_LINES: usize = 20;
const DIFF_LINES: usize = 40;
/// Of a replay, only this many of the last events are coloured, so that a long one opens at once.
const COLOURED_EVENTS: usize = 100;

pub(crate) struct Conversation {
    pub(crate) scrollback: Scrollback,
    pub(crate) directories: Directories,
    pub(crate) columns: usize,
    busy_since: Option<Instant>,
    /// Sent during a turn, and not yet read by the agent.
    steering: VecDeque<String>,
    /// Waiting for the turn to end.
    queued: Vec<String>,

    streaming: Streaming,
    activity: Option<Activity>,
    outage: Option<Outage>,
    cards: Vec<Card>,
    tasks: Vec<Todo>,
    tasks_changed: bool,
    /// Cards of one line stand together, with no gap.
    after_brief_card: bool,
    /// The work in hand is a `!command`.
    in_shell: bool,
}

/// What the session last said it is doing, which may be outside any submission.
struct Activity {
    text: String,
    since: Instant,
}

#[derive(Default)]
enum Streaming {
    #[default]
    Nothing,
    Thought {
        text: String,
        since: Instant,
    },
    Reply(Stream),
}

impl Conversation {
    pub(crate) fn new(directories: Directories, columns: usize, highlighting: Highlighting) -> Self {
        Self {
            scrollback: Scrollback::new(highlighting),
            directories,
            columns,
            busy_since: None,
            steering: VecDeque::new(),
            queued: Vec::new(),

            streaming: Streaming::Nothing,
            activity: None,
            outage: None,
            cards: Vec::new(),
            tasks: Vec::new(),
            tasks_changed: false,
            after_brief_card: false,
            in_shell: false,
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.busy_since.is_some() || self.activity.is_some()
    }

    pub(crate) fn is_calling(&self) -> bool {
        !self.cards.is_empty()
    }

    pub(crate) fn has_queue(&self) -> bool {
        !self.queued.is_empty()
    }

    /// Any event ends an activity.
    pub(crate) fn end_activity(&mut self) {
        self.activity = None;
    }

    pub(crate) fn event(&mut self, event: Event) {
        if matches!(
            event,
            Event::Text { .. }
                | Event::Reasoning { .. }
                | Event::ReplyEnded
                | Event::ToolStarted { .. }
                | Event::ToolEnded { .. }
                | Event::Done(_)
        ) && let Some(summary) = self.outage.take().and_then(|outage| outage.summary())
        {
            self.notice(Level::Info, &summary);
        }
        match event {
            Event::Session(session) => {
                self.tasks.clear();
                self.tasks_changed = false;
                self.print(blocks::header(&session, &self.directories));
            }
            Event::Replay { events } => self.replay(events),
            Event::Queued { texts } => self.queued = texts,
            Event::Started => self.busy_since = Some(Instant::now()),
            Event::User { text } => self.user(&text),
            Event::Activity { text } => self.activity = Some(Activity { text, since: Instant::now() }),
            Event::Text { text } => self.reply(&text),
            Event::Reasoning { text } => self.think(&text),
            Event::ReplyEnded => self.end_stream(),
            Event::Retry { delay_ms, remaining_ms, reason, .. } => {
                self.retry(&reason, Duration::from_millis(delay_ms), remaining_ms.map(Duration::from_millis))
            }
            Event::ToolStarted { call_id, verb, subject, class, is_command, parent, .. } => {
                let mut card = Card::new(call_id, verb, subject, is_command, class, &self.directories);
                if let Some(agent) = parent.as_deref().and_then(|id| self.card(id)) {
                    agent.add_step(&card);
                    card.parent = parent;
                }
                card.by_user = self.in_shell;
                self.cards.push(card);
            }
            Event::TerminalOpened if let Some(card) = self.cards.last_mut() => card.had_terminal = true,
            Event::ToolCleared { call_id } => self.restart_clock(&call_id),
            Event::ToolOutput { call_id, text } => {
                if let Some(card) = self.card(&call_id) {
                    card.add_output(&text);
                }
            }
            Event::ToolEnded { call_id, text, is_error, details, duration_ms, .. } => {
                self.end_card(&call_id, CallResult { text, is_error, details, duration_ms });
            }
            Event::Done(outcome) => self.done(outcome),
            Event::Notice { level, text } => self.notice(level, &text),
            Event::Report { markdown } => self.report(&markdown),
            Event::Show { details: Details::Diff { files } } => {
                self.print_pieces(Diff::all(&files, &self.directories))
            }
            Event::Show { details: Details::Todos { items } } => self.print(blocks::tasks(&items)),
            Event::Show { details: Details::Summary { text } } => self.notice(Level::Info, &text),
            _ => {}
        }
    }

    pub(crate) fn sent(&mut self, text: &str) {
        if self.is_busy() && is_prompt(text) {
            self.steering.push_back(text.into());
        }
    }

    pub(crate) fn notice(&mut self, level: Level, text: &str) {
        self.print(blocks::notice(level, text));
    }

    pub(crate) fn report(&mut self, source: &str) {
        self.print_pieces(markdown::render(source, self.columns));
    }

    pub(crate) fn print_pieces(&mut self, pieces: Vec<Piece>) {
        self.begin_block();
        self.scrollback.print_pieces(pieces);
        self.end_block();
    }

    pub(crate) fn print(&mut self, lines: Vec<Line>) {
        self.begin_block();
        self.scrollback.print(lines);
        self.end_block();
    }

    /// Time spent waiting for the person is not the call's.
    fn restart_clock(&mut self, call_id: &str) {
        if let Some(card) = self.card(call_id) {
            card.started = Instant::now();
        }
    }

    /// Prints whatever is unfinished, as it stands.
    pub(crate) fn flush(&mut self) {
        self.end_stream();
        while let Some(id) = self.cards.first().map(|card| card.id.clone()) {
            self.end_card(
                &id,
                CallResult { text: String::new(), is_error: true, details: None, duration_ms: 0 },
            );
        }
        if std::mem::take(&mut self.tasks_changed) && !self.tasks.is_empty() {
            self.print(blocks::tasks(&self.tasks));
        }
    }

    fn replay(&mut self, events: Vec<Event>) {
        let first_coloured = events.len().saturating_sub(COLOURED_EVENTS);
        for (index, event) in events.into_iter().enumerate() {
            self.scrollback.is_hurried = index < first_coloured;
            self.event(event);
        }
        self.flush();
    }

    fn retry(&mut self, reason: &str, delay: Duration, remaining: Option<Duration>) {
        if matches!(std::mem::take(&mut self.streaming), Streaming::Reply(_)) {
            self.notice(Level::Warning, "The reply was cut off, and will start again.");
        }
        self.outage = Some(Outage::after(self.outage.take(), reason, delay, remaining));
    }

    fn begin_block(&mut self) {
        self.scrollback.gap();
        self.after_brief_card = false;
    }

    /// A block that lands in the middle of a reply stands apart from the rest of it.
    fn end_block(&mut self) {
        if matches!(self.streaming, Streaming::Reply(_)) {
            self.scrollback.gap();
        }
    }

    fn user(&mut self, text: &str) {
        self.in_shell = matches!(Typed::read(text), Typed::Shell(_));
        if is_prompt(text) {
            self.steering.pop_front();
        }
        let lines = blocks::marked(&Line::new("› ", Style::ACCENT.bold()), text, Style::BOLD);
        self.begin_block();
        self.scrollback.print_folded(blocks::fold(&lines, PROMPT_LINES, 3), lines);
        self.end_block();
    }

    fn reply(&mut self, text: &str) {
        if !matches!(self.streaming, Streaming::Reply(_)) && !text.trim().is_empty() {
            self.end_stream();
            self.begin_block();
            self.streaming = Streaming::Reply(Stream::default());
        }
        if let Streaming::Reply(stream) = &mut self.streaming {
            self.scrollback.print_pieces(stream.push(text, self.columns));
        }
    }

    fn think(&mut self, more: &str) {
        if let Streaming::Thought { text, .. } = &mut self.streaming {
            text.push_str(more);
        } else if !more.trim().is_empty() {
            self.end_stream();
            self.streaming = Streaming::Thought { text: more.into(), since: Instant::now() };
        }
    }

    fn end_stream(&mut self) {
        match std::mem::take(&mut self.streaming) {
            Streaming::Nothing => {}
            Streaming::Reply(stream) => self.scrollback.print_pieces(stream.finish(self.columns)),
            Streaming::Thought { text, since } => {
                let title = match since.elapsed().as_secs() {
                    0 => "∴ Thought: ".into(),
                    elapsed => format!("∴ Thought for {}: ", nur_text::seconds(elapsed)),
                };
                let whole = blocks::marked(
                    &Line::new(&title, Style::DIM),
                    &text.trim().replace("**", ""),
                    Style::DIM.italic(),
                );
                self.begin_block();
                self.scrollback
                    .print_folded(whole.iter().take(1).cloned().map(Line::clipped).collect(), whole);
            }
        }
    }

    fn card(&mut self, id: &str) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| card.id == id)
    }

    fn end_card(&mut self, id: &str, result: CallResult) {
        let Some(index) = self.cards.iter().rposition(|card| card.id == id) else { return };
        let card = self.cards.remove(index);
        if let Some(Details::Diff { files }) = &result.details
            && !result.is_error
            && !files.is_empty()
        {
            return self.print_changes(&card.diff_lead(), files);
        }
        let Folded { mut short, whole } = card.finished(&result);
        if card.parent.is_some() {
            // Of a subagent's work, only what it changes is worth a place on the screen.
            short.clear();
        } else if let Some(Details::Todos { items }) = result.details {
            self.tasks = items;
            self.tasks_changed = true;
        }
        if !short.is_empty() {
            let brief = short.len() == 1;
            if !(brief && self.after_brief_card) {
                self.scrollback.gap();
            }
            self.after_brief_card = brief;
        }
        self.scrollback.print_folded(short, whole);
    }

    fn print_changes(&mut self, lead: &Line, files: &[FileDiff]) {
        self.begin_block();
        for Diff { title, pieces, .. } in Diff::each(files, &self.directories) {
            let hidden = Some(pieces.len().saturating_sub(DIFF_LINES)).filter(|&hidden| hidden > 1);
            self.scrollback.print([lead.clone().join(&title).hanging(2)]);
            self.scrollback.print_first(pieces.len() - hidden.unwrap_or(0), pieces);
            self.scrollback.print_folded(hidden.map(blocks::more_lines).into_iter().collect(), Vec::new());
        }
    }

    fn done(&mut self, outcome: Outcome) {
        self.flush();
        self.busy_since = None;
        self.steering.clear();
        match (outcome.stop_reason, outcome.error) {
            (StopReason::Interrupted, _) => self.notice(Level::Warning, "Interrupted."),
            (StopReason::Error | StopReason::Invalid, Some(error)) => self.notice(Level::Error, &error),
            (_, Some(error)) => self.notice(Level::Warning, &error),
            (_, None) => {}
        }
    }
}

fn is_prompt(text: &str) -> bool {
    Typed::read(text) == Typed::Prompt
}
