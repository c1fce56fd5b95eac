//! Events to lines: what has been said and done, and what is under way.

mod blocks;
mod card;
mod diff;
mod live;
mod scrollback;
mod transcript;

use std::{collections::VecDeque, time::Instant};

use card::{Card, Ending};
pub(crate) use diff::Diff;
pub(crate) use live::SPINNER_STEP;
use nur_model::{Details, Todo};
use nur_protocol::{Event, Level, Outcome, StopReason, Typed};
pub(crate) use scrollback::Scrollback;
pub(crate) use transcript::Transcript;

use crate::{
    markdown::{self, Highlighter, Stream},
    places::Places,
    text::{self, Line, Style},
};

const PROMPT_LINES: usize = 20;

pub(crate) struct Conversation {
    pub(crate) scrollback: Scrollback,
    pub(crate) places: Places,
    pub(crate) columns: usize,
    busy_since: Option<Instant>,
    /// Sent during a turn, and not yet read by the agent.
    steering: VecDeque<String>,

    streaming: Streaming,
    /// What the session last said it is doing, which may be outside any submission, and since when.
    pub(crate) activity: Option<(String, Instant)>,
    cards: Vec<Card>,
    tasks: Vec<Todo>,
    tasks_changed: bool,
    /// Cards of one line stand together, with no gap.
    after_brief_card: bool,
    /// The work in hand is a `!command`.
    in_shell: bool,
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
    pub(crate) fn new(places: Places, columns: usize, highlighter: Highlighter) -> Self {
        Self {
            scrollback: Scrollback::new(highlighter),
            places,
            columns,
            busy_since: None,
            steering: VecDeque::new(),

            streaming: Streaming::Nothing,
            activity: None,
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

    pub(crate) fn event(&mut self, event: Event) {
        match event {
            Event::Session(session) => {
                (self.tasks, self.tasks_changed) = (Vec::new(), false);
                self.print(blocks::header(&session, &self.places));
            }
            Event::Replay { events } => {
                events.into_iter().for_each(|event| self.event(event));
                self.settle();
            }
            Event::Started => self.busy_since = Some(Instant::now()),
            Event::User { text } => self.user(&text),
            Event::Activity { text } => self.activity = Some((text, Instant::now())),
            Event::Text { text } => self.reply(&text),
            Event::Reasoning { text } => self.think(&text),
            Event::ReplyEnded => self.end_stream(),
            Event::Retry { attempt, max_attempts, delay_ms, reason } => {
                let cut = matches!(std::mem::take(&mut self.streaming), Streaming::Reply(_));
                let again = if cut { "Starting the reply again" } else { "Retrying" };
                let (reason, delay) = (reason.trim_end_matches('.'), text::duration(delay_ms));
                self.notice(
                    Level::Warning,
                    &format!("{reason}. {again} in {delay} ({attempt}/{max_attempts})."),
                );
                self.activity = Some(("Retrying".into(), Instant::now()));
            }
            Event::ToolStarted { call_id, verb, subject, class, is_command, parent, .. } => {
                let mut card = Card::new(call_id, verb, subject, is_command, class, &self.places);
                if let Some(agent) = parent.as_deref().and_then(|id| self.card(id)) {
                    agent.add_step(&card);
                    card.parent = parent;
                }
                card.by_user = self.in_shell;
                self.cards.push(card);
            }
            Event::ToolOutput { call_id, text } => {
                if let Some(card) = self.card(&call_id) {
                    card.add_output(&text);
                }
            }
            Event::ToolEnded { call_id, text, is_error, details, duration_ms, .. } => {
                self.end_card(&call_id, Ending { text, is_error, details, duration_ms });
            }
            Event::Done(outcome) => self.done(outcome),
            Event::Notice { level, text } => self.notice(level, &text),
            Event::Report { markdown } => self.report(&markdown),
            Event::Show { details: Details::Diff { files } } => self.print(Diff::all(&files, &self.places)),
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
        self.begin_block();
        self.scrollback.print_markdown(markdown::render(source, self.columns));
        self.end_block();
    }

    pub(crate) fn print(&mut self, lines: Vec<Line>) {
        self.begin_block();
        self.scrollback.print(lines);
        self.end_block();
    }

    /// Time spent waiting for the person is not the call's.
    pub(crate) fn restart_clock(&mut self, call_id: &str) {
        if let Some(card) = self.card(call_id) {
            card.started = Instant::now();
        }
    }

    /// Prints whatever is unfinished, as it stands.
    pub(crate) fn settle(&mut self) {
        self.end_stream();
        while let Some(id) = self.cards.first().map(|card| card.id.clone()) {
            self.end_card(&id, Ending { text: String::new(), is_error: true, details: None, duration_ms: 0 });
        }
        if std::mem::take(&mut self.tasks_changed) && !self.tasks.is_empty() {
            self.print(blocks::tasks(&self.tasks));
        }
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
            self.scrollback.print_markdown(stream.push(text, self.columns));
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
            Streaming::Reply(stream) => self.scrollback.print_markdown(stream.finish(self.columns)),
            Streaming::Thought { text, since } => {
                let title = match since.elapsed().as_secs() {
                    0 => "∴ Thought: ".into(),
                    elapsed => format!("∴ Thought for {}: ", text::seconds(elapsed)),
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

    fn end_card(&mut self, id: &str, ending: Ending) {
        let Some(index) = self.cards.iter().rposition(|card| card.id == id) else { return };
        let card = self.cards.remove(index);
        let (mut short, whole) = card.finished(&ending, &self.places);
        match ending.details {
            Some(Details::Todos { items }) if card.parent.is_none() => {
                (self.tasks, self.tasks_changed) = (items, true)
            }
            // Of a subagent's work, only what it changes is worth a place on the screen.
            Some(Details::Diff { .. }) => {}
            _ if card.parent.is_some() => short.clear(),
            _ => {}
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

    fn done(&mut self, outcome: Outcome) {
        self.settle();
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
