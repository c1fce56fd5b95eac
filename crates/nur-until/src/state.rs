//! What is remembered between one check and the next.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use nur_agent::Halt;
use nur_changes::{Baseline, Changes, Edit};
use nur_checks::{Activity, CheckResult, Mark};
use nur_hub::Hub;
use nur_protocol::Receipt;
use nur_settings::LiveSettings;
use nur_task::{ActiveAttempt, Goal};
use nur_verify::{Restoration, Tests};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::direct_edits::{self, DirectEdits};

pub(crate) struct Shared {
    pub(crate) settings: LiveSettings,
    pub(crate) hub: Hub,
    pub(crate) activity: Activity,
    pub(crate) attempt: Option<Arc<ActiveAttempt>>,
    pub(crate) state: Mutex<State>,
    /// Whether the model has been sent a request ahead of the first check, which is yet to end.
    pub(crate) is_checking_first: watch::Sender<bool>,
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
    /// The fingerprint of the sources when the model was last sent to work.
    pub(crate) sent_with: String,
    pub(crate) direct_edits: DirectEdits,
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
    /// In a scratch copy with edits taken back, once that has been tried.
    pub(crate) in_scratch: Option<CheckResult>,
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

    /// What takes back the edits that a landing would leave behind. Outside a copy, they all stay.
    pub(crate) async fn ignored_edits(&self, changes: &Changes) -> Result<Vec<Edit>, Halt> {
        let Some(attempt) = self.attempt.clone() else { return Ok(Vec::new()) };
        let direct = self.state.lock().direct_edits.clone();
        let changes = changes.clone();
        off_thread(move || {
            let copy = attempt.copy();
            let mut edits =
                copy.ignored_edits(&changes, &direct_edits::still_in_place(&direct, copy.root()))?;
            // A patch file among the sources, as patch-package keeps, is applied again by an install.
            let patches = changes
                .sources
                .iter()
                .filter(|change| change.path.extension().is_some_and(|ending| ending == "patch"));
            let patches: String = patches
                .filter_map(|change| fs::read_to_string(copy.root().join(&change.path)).ok())
                .collect();
            edits.retain(|edit| !patches.contains(&format!("+++ b/{}\n", edit.path.display())));
            Ok::<_, nur_copy::Error>(edits)
        })
        .await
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
