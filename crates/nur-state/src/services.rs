use std::sync::Arc;

use nur_budget::{Budget, Ceilings};
use nur_checks::OutputSchema;
use nur_confine::Pool;
use nur_endpoint::{ChosenModel, Destination, Models};
use nur_gate::masking::EventMasker;
use nur_hub::Hub;
use nur_model::Editor;
use nur_process::Supervisor;
use nur_rewind::Undo;
use nur_session::Store;
use nur_settings::{LiveSettings, Workspace};
use nur_toolbox::{Shells, mcp::Servers};
use nur_until::{Brief, Verification};
use parking_lot::Mutex;

use crate::host_files::HostFiles;

/// What the program that starts a session says of it.
#[derive(Default)]
pub struct Options {
    pub output_schema: Option<OutputSchema>,
    /// An editor whose buffers the file tools use in place of the disk.
    pub editor: Option<Arc<dyn Editor>>,
    /// Whether a resumed conversation is shown with what was compacted out of it.
    pub replays_all: bool,
    /// The first view is the terminal UI.
    pub at_terminal: bool,
    /// A detached session stays while any of its jobs runs.
    pub keeps_jobs: bool,
}

/// What lasts as long as the process. Each part starts nothing until it is first used.
pub struct Services {
    pub hub: Hub,
    pub settings: LiveSettings,
    pub store: Store,
    pub budget: Budget,
    pub mcp: Servers,
    pub undo: Undo,
    pub shells: Shells,
    pub verification: Verification,
    pub children: Supervisor,
    pub sandboxes: Pool,
    pub models: Models,
    pub host_files: HostFiles,
    pub options: Options,
    /// Where the main model was when the person was last told.
    pub announced: Mutex<Option<Destination>>,
}

impl Services {
    pub fn new(workspace: Workspace, hub: Hub, options: Options, brief: Brief) -> Self {
        let store = workspace.sessions();
        let settings = LiveSettings::new(workspace, hub.clone());
        let for_masking = settings.clone();
        hub.set_filter(EventMasker::new(move || for_masking.current().masker()));
        let children = Supervisor::default();
        let undo = Undo::new(settings.clone(), hub.clone());
        Self {
            store,
            budget: Budget::default(),
            mcp: Servers::new(settings.clone(), hub.clone(), children.clone()),
            shells: Shells::default(),
            verification: Verification::new(settings.clone(), hub.clone(), brief),
            sandboxes: Pool::new(settings.clone(), undo.clone()),
            undo,
            models: Models::new(settings.on_secret()),
            host_files: HostFiles::new(settings.home(), &hub),
            announced: Mutex::default(),
            children,
            options,
            settings,
            hub,
        }
    }

    /// The main model, or with `name` another at the same endpoint. Nobody is asked or contacted.
    pub fn model(
        &self,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Arc<ChosenModel>, nur_endpoint::Error> {
        let resolved = self.settings.current();
        self.models.get(&resolved.config, resolved.endpoint.as_ref().map_err(Clone::clone)?, name, session_id)
    }

    /// As [`model`](Self::model), at `provider` if one is given. There, no `name` means its default model.
    pub fn model_at(
        &self,
        provider: Option<&str>,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Arc<ChosenModel>, nur_endpoint::Error> {
        let Some(provider) = provider else { return self.model(name, session_id) };
        let resolved = self.settings.current();
        let destination =
            resolved.endpoint.as_ref().map_err(Clone::clone)?.beside(&resolved.config, provider)?;
        self.models.get(&resolved.config, &destination, name, session_id)
    }

    pub fn window_of(&self, model: &ChosenModel) -> u64 {
        self.models.window_of(self.settings.current().settings(), model)
    }

    pub fn ceilings(&self) -> Ceilings {
        self.budget.ceilings(&self.settings.current().config)
    }

    /// Ends every child.
    pub async fn stop(&self) {
        self.verification.start_afresh();
        self.mcp.stop().await;
        let ((), put_back) = tokio::join!(self.children.shutdown(), self.sandboxes.close());
        self.undo.finish_jobs().await;
        for note in put_back {
            self.hub.warn(note);
        }
    }
}
