use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use nur_agent::Halt;
use nur_compaction::{Gauge, Reading};
use nur_gate::{Approvals, Caller, masking::Mask};
use nur_model::{Details, Message, Todo, ToolResult, UserKind};
use nur_session::{Journal, Key, Mark, Setup};
use nur_settings::LiveSettings;
use nur_toolbox::{StoredShell, web::WebTools};
use nur_tools::Shell;
use parking_lot::{Mutex, MutexGuard};

use crate::{agent_state::AgentState, services::Services};

const TODOS: Key<Vec<Todo>> = Key::new("todos");
const SHELL: Key<StoredShell> = Key::new("shell");

/// What lasts until `/new` or `/resume` replaces it whole.
pub struct Conversation {
    id: String,
    settings: LiveSettings,
    journal: Mutex<Journal>,
    /// Locked after the journal, never before.
    gauge: Mutex<Option<Measured>>,
    has_heard_of_jobs: AtomicBool,
    pub approvals: Arc<Approvals>,
    pub web: WebTools,
    pub main: AgentState,
}

/// A gauge, with the setup and the context that it follows.
struct Measured {
    setup: Arc<Setup>,
    start: Mark,
    gauge: Gauge,
}

impl Conversation {
    pub fn new(services: &Services, journal: Journal) -> Self {
        let id = journal.id().to_owned();
        let settings = services.settings.clone();
        let main =
            AgentState::new(services, &id, &settings.places().cwd, Caller::MainAgent, Default::default());
        if let Some(note) = journal.get(SHELL).and_then(|stored| main.kit.restore_shell(stored)) {
            main.inbox.note(note);
        }
        Self {
            journal: Mutex::new(journal),
            gauge: Mutex::default(),
            has_heard_of_jobs: AtomicBool::default(),
            approvals: Arc::default(),
            web: WebTools::new(&settings, &services.children, &id),
            main,
            settings,
            id,
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Not to be held across an `await`. Messages go in through [`append`](Self::append), which masks them.
    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock()
    }

    pub fn append(&self, message: impl Into<Arc<Message>>) -> Result<(), Halt> {
        let message = self.masked(message.into());
        let mut journal = self.journal();
        journal.append(message.clone()).map_err(Halt::error)?;
        match &*message {
            Message::Tool(ToolResult { details: Some(Details::Todos { items }), .. }) => {
                journal.set(TODOS, items).map_err(Halt::error)
            }
            _ => Ok(()),
        }
    }

    /// Puts a compacted context in place of the live one.
    pub fn replace_context(&self, messages: Vec<Arc<Message>>) -> Result<(), Halt> {
        let messages = messages.into_iter().map(|message| self.masked(message)).collect();
        self.journal().compact(messages).map_err(Halt::error)
    }

    /// A message as the journal may hold it, and so as a model is sent it.
    pub fn masked(&self, mut message: Arc<Message>) -> Arc<Message> {
        let resolved = self.settings.current();
        let is_by_person = |kind| matches!(kind, UserKind::Prompt | UserKind::Steer | UserKind::Instructions);
        let masker = match &*message {
            Message::User(user) if is_by_person(user.kind) => resolved.key_masker(),
            _ => resolved.masker(),
        };
        message.mask(&masker);
        message
    }

    /// Tells the main agent something with its next request.
    pub fn note(&self, text: impl Into<String>) {
        self.main.inbox.note(text);
    }

    /// Returns whether the model had not been told before.
    pub(crate) fn mark_told_of_jobs(&self) -> bool {
        !self.has_heard_of_jobs.swap(true, Ordering::Relaxed)
    }

    /// The main agent's.
    pub fn shell(&self) -> &Shell {
        &self.main.kit.shell
    }

    pub fn store_shell(&self) -> Result<(), Halt> {
        let shell = self.main.kit.store_shell(&self.settings.current());
        let mut journal = self.journal();
        if journal.get(SHELL).unwrap_or_default() == shell {
            Ok(())
        } else {
            journal.set(SHELL, &shell).map_err(Halt::error)
        }
    }

    /// The task list, which outlasts compaction and resuming, and goes back with a rewind.
    pub fn todos(&self) -> Vec<Todo> {
        self.journal().get(TODOS).unwrap_or_default()
    }

    /// All that the next request holds.
    pub fn context(&self) -> nur_agent::Conversation {
        let journal = self.journal();
        let (system, tools) =
            journal.setup().map(|setup| (setup.system.clone(), setup.tools.clone())).unwrap_or_default();
        nur_agent::Conversation { system, tools, messages: journal.messages().to_vec() }
    }

    /// How much of a window the context fills. `None` before the first prompt.
    pub fn reading(&self) -> Option<Reading> {
        let journal = self.journal();
        let setup = journal.setup()?;
        let start = journal.context_start();
        let mut measured = self.gauge.lock();
        measured.take_if(|measured| !Arc::ptr_eq(&measured.setup, setup) || measured.start != start);
        let measure = || {
            let gauge = Gauge::new(&setup.system, &setup.tools, journal.carried_over());
            Measured { setup: setup.clone(), start, gauge }
        };
        Some(measured.get_or_insert_with(measure).gauge.read(journal.messages()))
    }

    pub fn context_tokens(&self) -> u64 {
        self.reading().map_or(0, |reading| reading.tokens)
    }
}
