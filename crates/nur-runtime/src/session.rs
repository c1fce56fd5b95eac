//! What the parts of a session share, and its beginning and end.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use nur_agent::Halt;
use nur_context::{InstructionFiles, Places};
use nur_home::Home;
use nur_hooks::Trigger;
use nur_model::{CancellationToken, Editor, ToolError};
use nur_process::Supervisor;
use nur_protocol::{Event, Input, Outcome};
use nur_session::{Journal, Store};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Launch, OutputSchema,
    budget::Budget,
    confinement::Confiner,
    endpoint::Models,
    gate::Guard,
    hooks,
    hooks::ActiveHooks,
    host_files::HostFiles,
    inbox::Inbox,
    mcp::Servers,
    resume::{self, Opening},
    search::Search,
    settings::LiveSettings,
    toolbox::Toolbox,
    undo::Undo,
    view::View,
    window::Windows,
};

/// No lock here is held across an `await`.
pub(crate) struct Session {
    me: Weak<Self>,
    /// The session to resume, if another process had it at start-up.
    held: Option<String>,
    opened: AtomicBool,
    pub attended: bool,
    pub budget: Budget,
    pub children: Supervisor,
    pub confiner: Confiner,
    pub editor: Option<Arc<dyn Editor>>,
    /// Fired to end the session.
    pub exit: CancellationToken,
    pub guard: Guard,
    pub home: Home,
    pub hooks: ActiveHooks,
    pub host_files: HostFiles,
    pub inbox: Arc<Inbox>,
    pub instruction_files: Mutex<InstructionFiles>,
    pub journal: Mutex<Journal>,
    pub live_settings: LiveSettings,
    pub mcp: Servers,
    pub models: Models,
    pub output_schema: Option<OutputSchema>,
    pub places: Places,
    pub search: Search,
    pub store: Store,
    pub tools: Toolbox,
    pub undo: Undo,
    pub view: View,
    pub warned: Mutex<HashSet<String>>,
    pub windows: Windows,
    pub work: Mutex<Work>,
}

/// What lasts for one submission.
pub(crate) struct Work {
    cancel: CancellationToken,
    /// A prompt that a slash command wants run after it.
    pub follow_up: Option<Input>,
    pub outcome: Outcome,
    /// The request, for hooks.
    pub prompt: String,
    pub subagents: u32,
}

impl Default for Work {
    fn default() -> Self {
        let outcome = Outcome { cost_usd: Some(0.0), ..Outcome::default() };
        Self {
            cancel: CancellationToken::new(),
            follow_up: None,
            outcome,
            prompt: String::new(),
            subagents: 0,
        }
    }
}

impl Session {
    pub(crate) fn new(launch: Launch, events: UnboundedSender<Event>) -> Result<Arc<Self>, Halt> {
        let Launch { workspace, resume, attended, output_schema, editor } = launch;
        let (home, places) = (workspace.home.clone(), workspace.places());
        let store = workspace.sessions();
        let Opening { journal, held } = resume::at_start(&store, &places.cwd, &resume, attended)?;
        Ok(Arc::new_cyclic(|me| Self {
            me: me.clone(),
            held,
            opened: AtomicBool::default(),
            attended,
            budget: Budget::default(),
            children: Supervisor::default(),
            confiner: Confiner::default(),
            editor,
            exit: CancellationToken::new(),
            guard: Guard::default(),
            hooks: ActiveHooks::default(),
            host_files: HostFiles::new(&home),
            inbox: Arc::default(),
            instruction_files: Mutex::new(InstructionFiles::new(places.clone())),
            journal: Mutex::new(journal),
            mcp: Servers::default(),
            models: Models::default(),
            output_schema,
            search: Search::default(),
            store,
            tools: Toolbox::new(me),
            undo: Undo::default(),
            view: View::new(events),
            warned: Mutex::default(),
            windows: Windows::default(),
            work: Mutex::default(),
            home,
            live_settings: LiveSettings::new(workspace),
            places,
        }))
    }

    /// Runs before the first submission, while the person may already be typing.
    pub(crate) async fn open(self: Arc<Self>) {
        self.announce_session();
        self.take_up_history();
        if self.attended {
            self.emit(Event::PromptHistory { prompts: self.home.recent_prompts() });
            self.announce_completions();
            self.ensure_packs();
        }
        if let Some(id) = &self.held {
            self.take_up_held(id).await;
        }
        self.settle_settings().await;
        self.update_servers().await;
        self.tend_index();
        hooks::announce(&self, Trigger::SessionStart, |_| {}).await;
        self.opened.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_opened(&self) -> bool {
        self.opened.load(Ordering::Relaxed)
    }

    /// Runs once the work in hand has stopped.
    pub(crate) async fn close(&self) {
        hooks::announce(self, Trigger::SessionEnd, |_| {}).await;
        self.flush_host_files();
        self.mcp.stop().await;
        self.search.release();
        self.tools.browser.close().await;
        tokio::join!(self.children.shutdown(), self.close_sandbox());
        // Dropping the journal frees its lock, before the view can start another session on it.
        *self.journal.lock() = self.store.create(&self.places.cwd);
        self.view.close();
    }

    /// Fires when the person interrupts the submission in hand.
    pub(crate) fn cancel(&self) -> CancellationToken {
        self.work.lock().cancel.clone()
    }

    pub(crate) fn renew_work(&self) {
        *self.work.lock() = Work::default();
    }

    pub(crate) fn shared(&self) -> Arc<Self> {
        self.me.upgrade().expect("a session is only ever reached through its Arc")
    }

    /// The project's root, or the working directory where there is no project.
    pub(crate) fn root(&self) -> &Path {
        self.places.project.as_deref().unwrap_or(&self.places.cwd)
    }

    /// A path that the person typed.
    pub(crate) fn resolve(&self, name: &str) -> PathBuf {
        match (name.strip_prefix("~/"), &self.places.user_home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.places.cwd.join(name),
        }
    }

    /// A path as short as the person would write it.
    pub(crate) fn abbreviate(&self, path: &Path) -> String {
        let in_home = || Some(Path::new("~").join(path.strip_prefix(self.places.user_home.as_ref()?).ok()?));
        let short = path.strip_prefix(&self.places.cwd).ok().map(PathBuf::from).or_else(in_home);
        short.as_deref().unwrap_or(path).display().to_string()
    }
}

/// For a tool that the session itself owns.
pub(crate) fn upgrade(session: &Weak<Session>) -> Result<Arc<Session>, ToolError> {
    session.upgrade().ok_or_else(|| ToolError("The session has ended.".into()))
}
