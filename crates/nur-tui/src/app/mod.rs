//! The UI's state, and what events do to it. Nothing here touches the terminal.

mod keys;
mod view;

use std::time::{Duration, Instant};

use nur_protocol::{Event, Level, Mode, Op, Status};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Background, Options,
    composer::Composer,
    conversation::Conversation,
    dialog::Dialog,
    markdown::Highlighter,
    pager::Pager,
    places::Places,
    terminal::Size,
    text::{Line, Style},
};

/// After this long without a key, the person may be looking elsewhere, so the bell is rung.
const AWAY: Duration = Duration::from_secs(10);
/// A dialog that opens over a draft takes keys once the typing has paused for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(600);

/// Something for the runner to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    Send(Op),
    Bell,
    Copy(String),
    ClearScreen,
    EditDraft,
    PasteImage,
    Suspend,
    Quit,
}

pub(crate) struct App {
    pub(crate) effects: Vec<Effect>,
    pub(crate) conversation: Conversation,
    pub(crate) composer: Composer,
    size: Size,
    /// `None` until the session has said.
    status: Option<Status>,
    dialog: Option<Dialog>,
    /// Until then, keys go on to the draft although a dialog is open.
    typing_until: Option<Instant>,
    pager: Option<Pager>,
    /// Takes the footer's place until the next key.
    hint: Option<Hint>,
    last_key: Instant,
    /// The session's id, and whether it holds anything to resume.
    session: (String, bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Quit,
    NoImage,
}

impl App {
    pub(crate) fn new(options: &Options, size: Size, replies: UnboundedSender<Background>) -> Self {
        let places = Places { home: options.home.clone(), ..Places::default() };
        Self {
            effects: Vec::new(),
            conversation: Conversation::new(places, size.columns, Highlighter::new(replies.clone())),
            composer: Composer::new(replies),
            size,
            status: None,
            dialog: None,
            typing_until: None,
            pager: None,
            hint: None,
            last_key: Instant::now(),
            session: Default::default(),
        }
    }

    pub(crate) fn resize(&mut self, size: Size) {
        (self.size, self.conversation.columns) = (size, size.columns);
    }

    pub(crate) fn event(&mut self, event: Event) {
        self.conversation.activity = None;
        match event {
            Event::Status(status) => self.status = Some(status),
            Event::Completions { commands, mentions } => self.composer.set_completions(commands, mentions),
            Event::PromptHistory { prompts } => self.composer.load_history(prompts),
            Event::Draft { text } => self.restore_draft(&text),
            Event::Copy { text } => {
                self.effects.push(Effect::Copy(text));
                self.conversation.notice(Level::Info, "Copied to the clipboard.");
            }
            Event::Ask { id, question } => {
                let intrudes = !self.composer.draft().is_empty();
                let dialog = Dialog::new(id, question, intrudes, &mut self.conversation);
                if dialog.call_id().is_some() || self.conversation.is_calling() || self.is_away() {
                    self.effects.push(Effect::Bell);
                }
                self.typing_until = (intrudes || self.pager.is_some()).then(|| Instant::now() + TYPING_PAUSE);
                self.dialog = Some(dialog);
            }
            Event::Withdrawn { id } => _ = self.dialog.take_if(|dialog| dialog.id == id),
            event => {
                self.observe(&event);
                self.conversation.event(event);
            }
        }
    }

    pub(crate) fn background(&mut self, result: Background) {
        match result {
            Background::Highlighted(line) => self.conversation.scrollback.colour(line),
            Background::Files { query, paths } => self.composer.files_found(&query, &paths),
            Background::Clipboard(Some(image)) => self.composer.attach(image),
            Background::Clipboard(None) => self.hint = Some(Hint::NoImage),
        }
    }

    /// The last lines to print.
    pub(crate) fn finish(mut self) -> Vec<Line> {
        self.conversation.settle();
        if let (id, true) = &self.session {
            let command = format!("nur -r {}", id.get(..8).unwrap_or(id));
            self.conversation
                .print(vec![Line::new("Resume with ", Style::DIM).with(&command, Style::ACCENT)]);
        }
        self.conversation.scrollback.into_unwritten()
    }

    pub(crate) fn fail(&mut self, message: &str) {
        self.conversation.notice(Level::Error, message);
    }

    fn observe(&mut self, event: &Event) {
        match event {
            Event::Session(session) => {
                self.session = (session.session_id.clone(), false);
                self.conversation.places.cwd.clone_from(&session.cwd);
                self.composer.set_places(&self.conversation.places);
            }
            Event::Replay { .. } | Event::ReplyEnded | Event::Text { .. } => self.session.1 = true,
            Event::Done(_) if self.is_away() => self.effects.push(Effect::Bell),
            _ => {}
        }
    }

    fn mode(&self) -> Mode {
        self.status.as_ref().map(|status| status.mode).unwrap_or_default()
    }

    fn is_away(&self) -> bool {
        self.last_key.elapsed() >= AWAY
    }

    /// Text that comes back to the editor joins what is there.
    fn restore_draft(&mut self, text: &str) {
        self.composer.set_draft([text, self.composer.draft()].join("\n").trim_end());
    }
}
