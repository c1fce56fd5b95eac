//! What is remembered between one check and the next.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use nur_agent::Halt;
use nur_changes::{Baseline, Changes};
use nur_checks::{Activity, CheckResult, Mark};
use nur_hub::Hub;
use nur_protocol::Receipt;
use nur_settings::LiveSettings;
use nur_task::{ActiveAttempt, Goal};
use nur_verify::{Restoration, Tests};
use parking_lot::Mutex;

pub(crate) struct Shared {
    pub(crate) settings: LiveSettings,
    pub(crate) hub: Hub,
    pub(crate) activity: Activity,
    pub(crate) attempt: Option<Arc<ActiveAttempt>>,
    pub(crate) state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) goal: Option<Goal>,
    pub(crate) session_id: String,
    /// When the prompt in hand began.
    pub(crate) began: Option<Instant>,
    pub(crate) baseline: Option<Arc<Baseline>>,
    /// As far as it has been filled in.
    pub(crate) receipt: Receipt,
    pub(crate) last_run: Option<LastRun>,
    /// The fingerprint of the sources when the check last passed.
    pub(crate) passed_on: Option<String>,
    /// Whether that pass stood up to the earlier tests, in this prompt.
    pub(crate) is_verified: bool,
    /// When builds in the original were last looked for, and how soon to look again.
    pub(crate) next_look: Option<Instant>,
}

#[derive(Clone)]
pub(crate) struct LastRun {
    pub(crate) result: CheckResult,
    /// As they were when it ended.
    pub(crate) changes: Changes,
    pub(crate) mark: Mark,
    /// The sources that changed while it ran.
    pub(crate) moved: Vec<PathBuf>,
    /// Whether it is known to have run on the tree that it left.
    pub(crate) is_settled: bool,
    /// With the earlier tests put back, once that has been tried.
    pub(crate) with_earlier_tests: Option<CheckResult>,
}

impl Shared {
    pub(crate) fn root(&self) -> PathBuf {
        self.settings.places().root().into()
    }

    /// The goal's command, as it reads where the session works.
    pub(crate) fn command(&self, goal: &Goal) -> String {
        self.attempt
            .as_ref()
            .map_or_else(|| goal.command.clone(), |attempt| attempt.copy().relocate(&goal.command))
    }

    pub(crate) async fn baseline(&self) -> Result<Arc<Baseline>, Halt> {
        if let Some(baseline) = self.state.lock().baseline.clone() {
            return Ok(baseline);
        }
        let attempt = self.attempt.clone().ok_or_else(|| Halt::error("The sources were not saved."))?;
        attempt.ready().await.map_err(Halt::error)?;
        let baseline = Arc::new(off_thread(move || attempt.copy().baseline()).await?);
        Ok(self.state.lock().baseline.insert(baseline).clone())
    }

    pub(crate) async fn changes(&self) -> Result<Changes, Halt> {
        let baseline = self.baseline().await?;
        let root = self.root();
        off_thread(move || baseline.changes(&root)).await
    }

    pub(crate) async fn restoration(&self, goal: &Goal, changes: &Changes) -> Result<Restoration, Halt> {
        let baseline = self.baseline().await?;
        let root = self.root();
        let directory = self.settings.places().cwd.strip_prefix(&root).unwrap_or(Path::new("")).to_owned();
        let back_to_root = format!("./{}", "../".repeat(directory.components().count()));
        let options = nur_verify::Options {
            command: self.command(goal).replace(&format!("{}/", root.display()), &back_to_root),
            directory,
            protect: goal.protect.clone(),
            unprotect: goal.unprotect.clone(),
        };
        let changes = changes.clone();
        off_thread(move || Tests::new(&options, &baseline)?.restoration(&baseline, &root, &changes)).await
    }
}

pub(crate) async fn off_thread<T: Send + 'static, E: std::fmt::Display + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Halt> {
    tokio::task::spawn_blocking(work).await.map_err(Halt::error)?.map_err(Halt::error)
}
