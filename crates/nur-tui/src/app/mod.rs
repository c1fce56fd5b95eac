//! The UI's state, and what events do to it. Nothing here touches the terminal.

mod keys;
mod view;

use std::time::{Duration, Instant};

use nur_model::Question;
use nur_protocol::{Event, Level, Mode, Op, Outcome, Review, Status, StopReason, Typed};
use nur_text::{Line, Style};

use crate::{
    attention::{self, State},
    background::{Background, Replies},
    composer::Composer,
    conversation::Conversation,
    dialog::{self, Arrival, Dialog},
    directories::Directories,
    highlighting::Highlighting,
    options::Options,
    pager::Pager,
    review::ReviewScreen,
    terminal::Size,
};

/// After this long without a key, the person may be looking elsewhere.
const AWAY: Duration = Duration::from_secs(10);
/// A list that comes this soon after a command, or after an answer to its last list, was waited for.
const PICKER_DELAY: Duration = Duration::from_secs(3);

/// Something for the runner to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    Send(Op),
    Bell,
    /// A desktop notification.
    Notify(String),
    Copy(String),
    ClearScreen,
    EditDraft,
    /// A `!command` takes the terminal.
    LendTerminal,
    PasteImage,
    Suspend,
    Quit,
}

pub(crate) struct App {
    pub(crate) effects: Vec<Effect>,
    pub(crate) conversation: Conversation,
    pub(crate) composer: Composer,
    size: Size,
    highlighting: Highlighting,
    /// `None` until the session has said.
    status: Option<Status>,
    mode_request: Option<ModeRequest>,
    dialog: Option<Dialog>,
    overlay: Option<Overlay>,
    /// Takes the footer's place until the next key.
    hint: Option<Hint>,
    last_key: Instant,
    /// `None` where the terminal does not say.
    has_focus: Option<bool>,
    /// When the person last did something that a picker may follow.
    picker_requested: Option<Instant>,
    /// Whether the work in hand is a command of the person's with no model at work in it.
    in_command: bool,
    /// What the title says when nothing is under way.
    resting_state: State,
    session_id: String,
    is_resumable: bool,
    /// The session goes on without this view.
    pub is_detached: bool,
}

/// What Shift+Tab last asked for.
struct ModeRequest {
    mode: Mode,
    at: Instant,
}

/// What has the alternate screen.
enum Overlay {
    Pager(Pager),
    Review(Box<ReviewScreen>),
}

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Quit,
    Rewind,
    NoImage,
}

impl App {
    pub(crate) fn new(options: &Options, size: Size, replies: Replies) -> Self {
        let directories = Directories { home: options.home.clone(), ..Directories::default() };
        let highlighting = Highlighting::new(replies.clone());
        Self {
            effects: Vec::new(),
            conversation: Conversation::new(directories, size.columns, highlighting.clone()),
            composer: Composer::new(replies, options.vim),
            size,
            highlighting,
            status: None,
            mode_request: None,
            dialog: None,
            overlay: None,
            hint: None,
            last_key: Instant::now(),
            has_focus: None,
            picker_requested: None,
            in_command: false,
            resting_state: State::Idle,
            session_id: String::new(),
            is_resumable: false,
            is_detached: false,
        }
    }

    pub(crate) fn resize(&mut self, size: Size) {
        self.size = size;
        self.conversation.columns = size.columns;
    }

    pub(crate) fn event(&mut self, event: Event) {
        self.conversation.end_activity();
        match event {
            Event::Status(status) => self.status = Some(status),
            Event::Completions { commands, mentions } => self.composer.set_completions(commands, mentions),
            Event::PromptHistory { prompts } => self.composer.load_history(prompts),
            Event::Detached => self.is_detached = true,
            Event::Draft { text } => self.restore_draft(&text),
            Event::Copy { text } => self.effects.push(Effect::Copy(text)),
            Event::Ask { id, question } => self.ask(id, question),
            Event::Withdrawn { id } => _ = self.dialog.take_if(|dialog| dialog.id == id),
            Event::TerminalOpened => {
                self.conversation.event(event);
                self.effects.push(Effect::LendTerminal);
            }
            Event::Review(review) => self.open_review(review),
            Event::Reviewed { path, file, error } => match (&mut self.overlay, error) {
                (Some(Overlay::Review(review)), error) => review.reviewed(&path, file, error),
                (_, Some(error)) => self.fail(&error),
                (_, None) => {}
            },
            event => {
                self.observe(&event);
                self.conversation.event(event);
            }
        }
    }

    pub(crate) fn background(&mut self, result: Background) {
        match result {
            Background::Highlighted(line) => self.conversation.scrollback.colour(line),
            Background::HighlightedDocument { id, lines } => {
                if let Some(dialog) = &mut self.dialog {
                    dialog.document.colour(id, &lines);
                }
                if let Some(Overlay::Review(review)) = &mut self.overlay {
                    review.colour(id, &lines);
                }
            }
            Background::Files { query, paths, is_file } => self.composer.files_found(&query, &paths, is_file),
            Background::Clipboard(Some(image)) => self.composer.attach(image),
            Background::Clipboard(None) => self.hint = Some(Hint::NoImage),
            Background::Copied { confirmed } => {
                let text = if confirmed {
                    "Copied to the clipboard."
                } else {
                    "Copied, if your terminal lets programs set the clipboard. No clipboard program worked here."
                };
                self.conversation.notice(Level::Info, text);
            }
        }
    }

    /// For the terminal's window. `None` until the session has said where it is.
    pub(crate) fn title(&self) -> Option<String> {
        let project = self.conversation.directories.cwd.components().next_back()?;
        let state = if self.dialog.is_some() {
            State::NeedsYou
        } else if self.conversation.is_busy() {
            State::Working
        } else {
            self.resting_state
        };
        Some(attention::title(state, &project.as_os_str().to_string_lossy()))
    }

    /// Whether the work in hand would go on if the terminal closed now.
    pub(crate) fn outlives_terminal(&self) -> bool {
        self.conversation.is_busy() && self.status.as_ref().is_some_and(Status::outlives_terminal)
    }

    /// The last lines to print.
    pub(crate) fn finish(mut self) -> Vec<Line> {
        let id = nur_protocol::short_id(&self.session_id);
        let advice = |words, command| {
            vec![Line::new(words, Style::DIM).with(&format!("nur {command} {id}"), Style::ACCENT)]
        };
        if self.is_detached && self.conversation.is_busy() {
            self.conversation.print(advice("It goes on in the background. Come back with ", "attach"));
        } else {
            self.conversation.flush();
            if self.is_resumable {
                self.conversation.print(advice("Resume with ", "-r"));
            }
        }
        self.conversation.scrollback.into_unwritten()
    }

    pub(crate) fn fail(&mut self, message: &str) {
        self.conversation.notice(Level::Error, message);
    }

    fn ask(&mut self, id: u64, question: Question) {
        let is_for_call = matches!(question, Question::Approval { .. }) || self.conversation.is_calling();
        let was_requested = self.picker_requested.take().is_some_and(|at| at.elapsed() < PICKER_DELAY);
        // With no model, logging in is all that there is to do. A key must never land in the draft.
        let needs_login = self.status.as_ref().is_some_and(|status| status.model.is_empty());
        let is_login = (needs_login && dialog::starts_as_filter(&question))
            || matches!(question, Question::Input { secret: true, .. });
        let arrival = if !self.composer.draft().is_empty() {
            Arrival::OverDraft
        } else if !is_for_call && (was_requested || is_login) {
            Arrival::Expected
        } else {
            Arrival::Unexpected
        };
        if is_for_call || self.is_away() {
            self.effects.push(Effect::Bell);
            let is_watching = self.has_focus == Some(true) && !self.is_away();
            if !is_watching {
                self.effects.push(Effect::Notify(question.headline().trim_start_matches("nur ").into()));
            }
        }
        self.dialog = Some(Dialog::new(id, question, arrival, &mut self.conversation, &self.highlighting));
    }

    fn open_review(&mut self, review: Review) {
        if review.files.is_empty() {
            return self.conversation.notice(Level::Info, "No file has changed.");
        }
        let screen =
            ReviewScreen::new(review, self.conversation.directories.clone(), self.highlighting.clone());
        self.overlay = Some(Overlay::Review(Box::new(screen)));
    }

    fn observe(&mut self, event: &Event) {
        match event {
            Event::Session(session) => {
                self.session_id.clone_from(&session.session_id);
                self.is_resumable = false;
                self.conversation.directories.cwd.clone_from(&session.cwd);
                self.composer.set_directories(&self.conversation.directories);
            }
            Event::User { text } => self.in_command = Typed::read(text) != Typed::Prompt,
            Event::Replay { .. } => self.is_resumable = true,
            Event::ReplyEnded | Event::Text { .. } => {
                self.is_resumable = true;
                self.in_command = false;
                self.picker_requested = None;
            }
            Event::Done(outcome) => self.done(outcome),
            _ => {}
        }
    }

    fn done(&mut self, outcome: &Outcome) {
        let state = match outcome.stop_reason {
            StopReason::Interrupted => State::Idle,
            StopReason::Done => State::Done,
            _ => State::Failed,
        };
        let is_away = self.is_away();
        self.resting_state = if self.in_command && !is_away { State::Idle } else { state };
        let text = match state {
            State::Done if self.conversation.has_queue() => return,
            State::Done => format!("done. {}", outcome.result),
            State::Failed => format!("failed. {}", outcome.error.as_deref().unwrap_or_default()),
            _ => return,
        };
        if is_away {
            self.effects.extend([Effect::Bell, Effect::Notify(text)]);
        }
    }

    fn mode(&self) -> Mode {
        self.status.as_ref().map(|status| status.mode).unwrap_or_default()
    }

    fn is_away(&self) -> bool {
        self.has_focus == Some(false) || self.last_key.elapsed() >= AWAY
    }

    /// Text that comes back to the editor joins what is there.
    fn restore_draft(&mut self, text: &str) {
        self.composer.set_draft([text, self.composer.draft()].join("\n").trim_end());
    }
}
