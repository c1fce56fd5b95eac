//! What each agent has of its own, the main one and every subagent alike.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_agent::Inbox;
use nur_confine::Confined;
use nur_context::{Instruction, InstructionFiles, Places};
use nur_gate::{Caller, ClearedCall, Observer, Run};
use nur_model::{Effect, Message, ToolOutput, async_trait};
use nur_settings::LiveSettings;
use nur_toolbox::{Access, Kit, Limits};
use parking_lot::Mutex;

use crate::services::Services;

/// Dropping it ends the agent's jobs.
pub struct AgentState {
    /// Its `cwd` is the agent's root: where its relative paths, its shell and its instructions start.
    pub places: Places,
    pub access: Access,
    pub inbox: Arc<Inbox>,
    pub confined: Confined,
    pub kit: Kit,
    pub instructions: Arc<DeeperInstructions>,
}

impl AgentState {
    pub fn new(services: &Services, session_id: &str, root: &Path, caller: Caller, limits: Limits) -> Self {
        let settings = &services.settings;
        let places = Places { cwd: root.into(), ..settings.places().clone() };
        let inbox = Arc::<Inbox>::default();
        let confined = Confined {
            pool: services.sandboxes.clone(),
            children: services.children.clone(),
            session_id: session_id.into(),
            hub: services.hub.clone(),
            inbox: inbox.clone(),
            lending: Arc::default(),
        };
        let files = Mutex::new(InstructionFiles::new(places.clone()));
        Self {
            access: Access { settings: settings.clone(), caller, limits },
            kit: Kit::new(root, settings, &confined, &services.shells, services.options.editor.clone()),
            instructions: Arc::new(DeeperInstructions { files, reached: Mutex::default() }),
            places,
            inbox,
            confined,
        }
    }

    /// What the agent is to read before its next request.
    pub fn take_notes(&self) -> Vec<Message> {
        for news in self.kit.shell.take_news() {
            self.inbox.note(news);
        }
        self.inbox.take().into_iter().collect()
    }
}

/// Observes where an agent's calls work, since a directory may have instructions of its own.
pub struct DeeperInstructions {
    /// Knows which have been given already.
    pub files: Mutex<InstructionFiles>,
    reached: Mutex<Vec<PathBuf>>,
}

impl DeeperInstructions {
    /// Those of the directories that have been reached since the last time.
    pub fn take(&self, settings: &LiveSettings) -> Vec<Instruction> {
        let reached = std::mem::take(&mut *self.reached.lock());
        let real =
            reached.iter().filter_map(|path| path.ancestors().find_map(|path| path.canonicalize().ok()));
        let resolved = settings.current();
        real.flat_map(|path| settings.accept(resolved.instructions_for(&mut self.files.lock(), &path)))
            .collect()
    }
}

#[async_trait]
impl Observer for DeeperInstructions {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        for effect in &call.prepared.intent.effects {
            if let Effect::Read(path) | Effect::Write(path) = effect {
                self.reached.lock().push(path.clone());
            }
        }
        run.await
    }
}
