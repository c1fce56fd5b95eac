use std::{path::PathBuf, sync::Arc, time::Instant};

use nur_agent::Halt;
use nur_changes::{Baseline, Change};
use nur_checks::Activity;
use nur_gate::{Approvals, Gate, Observer, masking::Mask};
use nur_hub::Hub;
use nur_model::CancellationToken;
use nur_protocol::{Outcome, Receipt, ReceiptFile};
use nur_session::{Journal, Key, Spend};
use nur_settings::LiveSettings;
use nur_task::{ActiveAttempt, Goal, Store};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    direct_edits::DirectEdits,
    examiner::Examiner,
    state::{Shared, State, off_thread},
    wording,
};

const RECEIPT: Key<Receipt> = Key::new("receipt");
const DIRECT_EDITS: Key<DirectEdits> = Key::new("direct_edits");
/// The goal of a prompt that has not ended, which holds again when the session is resumed.
const UNFINISHED_GOAL: Key<Option<Goal>> = Key::new("unfinished_goal");

/// What a session is given at its start.
#[derive(Clone, Debug, Default)]
pub struct Brief {
    /// The private copy that this process has entered.
    pub attempt: Option<Arc<ActiveAttempt>>,
    pub goal: Option<Goal>,
}

/// Lasts as long as the process. Cheap to clone.
#[derive(Clone)]
pub struct Verification(Arc<Shared>);

impl Verification {
    pub fn new(settings: LiveSettings, hub: Hub, Brief { attempt, goal }: Brief) -> Self {
        let goal = goal.or_else(|| attempt.as_ref()?.attempt().progress.goal);
        let state = Mutex::new(State { goal, ..State::default() });
        let activity = Activity::new(hub.clone());
        let is_checking_first = watch::Sender::new(false);
        Self(Arc::new(Shared { activity, settings, hub, attempt, state, is_checking_first }))
    }

    /// For the front of each gate's list, since no other may see a copy that is not yet whole.
    pub fn observer(&self) -> Arc<dyn Observer> {
        self.0.clone()
    }

    pub fn activity(&self) -> &Activity {
        &self.0.activity
    }

    pub fn attempt(&self) -> Option<&Arc<ActiveAttempt>> {
        self.0.attempt.as_ref()
    }

    pub fn goal(&self) -> Option<Goal> {
        self.0.state.lock().goal.clone()
    }

    /// Outside a copy, the tests that count are those that exist at the next prompt.
    pub fn set_goal(&self, goal: Option<Goal>) {
        self.0.state.lock().goal = goal;
        self.start_afresh();
    }

    /// Refuses to take up a conversation whose work is in another copy than this process is in.
    pub fn admit(&self, session_id: &str) -> Result<(), Halt> {
        let Some(theirs) = Store::new(self.0.settings.home().path()).of_session(session_id) else {
            return Ok(());
        };
        if self.attempt().is_some_and(|own| own.attempt().progress.sessions == theirs.progress.sessions) {
            return Ok(());
        }
        Err(Halt::invalid(format!(
            "That session works in a private copy, so it needs a process of its own. In a terminal, run: nur -r {session_id}"
        )))
    }

    /// Returns once the session's copy is whole, if it has one, and the first check has run in it. If
    /// it cannot be made, this ends the prompt, whose outcome then says why.
    pub async fn wait_for_copy(&self, cancel: &CancellationToken) {
        self.wait_until_copied(cancel).await;
        let mut is_checking = self.0.is_checking_first.subscribe();
        cancel.run_until_cancelled(is_checking.wait_for(|is_checking| !is_checking)).await;
    }

    async fn wait_until_copied(&self, cancel: &CancellationToken) {
        let Some(attempt) = self.attempt() else { return };
        if let Some(Err(_)) = cancel.run_until_cancelled(attempt.ready()).await {
            cancel.cancel();
        }
    }

    /// What the task's other attempts have spent, which counts against the same budget.
    pub fn spent_elsewhere(&self) -> Spend {
        self.attempt().map(|active| active.task().spend_beside(active.attempt().number)).unwrap_or_default()
    }

    pub fn add_spend(&self, spend: Spend) {
        if let Some(Err(error)) = self.attempt().map(|attempt| attempt.add_spend(spend)) {
            self.0.hub.warn_once(error);
        }
    }

    /// The first step of a prompt. Returns what to tell the model.
    pub fn open(&self, journal: &mut Journal) -> Result<Option<String>, Halt> {
        let mut state = self.0.state.lock();
        let is_new_here = state.session_id != journal.id();
        if is_new_here {
            let unfinished = journal.get(UNFINISHED_GOAL).flatten();
            let goal = state.goal.take().or(unfinished.clone());
            let goes_on = self.0.attempt.is_some() || unfinished.is_some() && unfinished == goal;
            let receipt = journal.get(RECEIPT).filter(|_| goes_on).unwrap_or_default();
            let mut direct_edits = journal.get(DIRECT_EDITS).unwrap_or_default();
            // A new conversation works in the same copy.
            direct_edits.append(&mut state.direct_edits);
            *state =
                State { goal, session_id: journal.id().into(), receipt, direct_edits, ..State::default() };
            state.baseline = goes_on
                .then(|| Baseline::open(&self.baseline_path(journal.id())).ok())
                .flatten()
                .map(Arc::new);
        }
        if state.goal.is_none() && self.0.attempt.is_none() {
            return Ok(None);
        }
        state.began = Some(Instant::now());
        state.is_verified = false;
        // The journal holds no key, and a command with one masked out is of no use.
        let holds_key = |goal: &Goal| goal.command.clone().mask(&self.0.settings.current().masker());
        journal
            .set(UNFINISHED_GOAL, &state.goal.clone().filter(|goal| !holds_key(goal)))
            .map_err(Halt::error)?;
        let Some(attempt) = &self.0.attempt else { return Ok(None) };
        attempt.begin_prompt(journal.id(), state.goal.clone()).map_err(Halt::error)?;
        let copy = attempt.copy();
        Ok((is_new_here && journal.get(RECEIPT).is_none())
            .then(|| wording::in_a_copy(copy.root(), copy.project())))
    }

    /// Saves the sources and runs the goal's command, if that is yet to be done. Returns the check for
    /// the finish, and what to tell the model.
    pub async fn begin<'a>(
        &self,
        gate: &'a Gate,
        cancel: &'a CancellationToken,
    ) -> Result<(Examiner<'a>, Option<String>), Halt> {
        let examiner = self.examiner(gate, cancel);
        self.0.state.lock().sent_with.clear();
        let is_copying = self.attempt().is_some_and(|attempt| attempt.take_head_start());
        let Some(goal) = self.goal() else { return Ok((examiner, None)) };
        if self.0.attempt.is_none() && self.0.state.lock().baseline.is_none() {
            let baseline = self.capture().await?;
            self.0.state.lock().baseline = Some(baseline.into());
        }
        let so_far = if is_copying {
            self.0.is_checking_first.send_replace(true);
            Some(wording::FIRST_RUN_FOLLOWS.into())
        } else {
            examiner.run_first(&goal).await?.as_ref().map(wording::first_run)
        };
        Ok((examiner, so_far.map(|so_far| wording::briefing(&self.0.command(&goal), &so_far))))
    }

    /// Does the model's `work`. If the first check had to wait for the copy, it runs meanwhile, and
    /// `tell` gets its result before any call runs. `cancel` must be for that check alone.
    pub async fn beside_first_check<T>(
        &self,
        gate: &Gate,
        cancel: &CancellationToken,
        tell: impl FnOnce(String),
        work: impl Future<Output = T>,
    ) -> T {
        let checking = async {
            if let Some(goal) = self.goal().filter(|_| *self.0.is_checking_first.borrow()) {
                let examiner = self.examiner(gate, cancel);
                self.wait_until_copied(cancel).await;
                // An error will be met again, and reported, when the model finishes.
                if !cancel.is_cancelled()
                    && let Ok(Some(result)) = examiner.run_first(&goal).await
                {
                    tell(wording::first_run(&result));
                }
            }
            self.0.is_checking_first.send_replace(false);
        };
        let working = async {
            let _ends_the_check = cancel.clone().drop_guard();
            work.await
        };
        tokio::join!(working, checking).0
    }

    fn examiner<'a>(&self, gate: &'a Gate, cancel: &'a CancellationToken) -> Examiner<'a> {
        Examiner { shared: self.0.clone(), gate, cancel, idle_rounds: 0 }
    }

    /// Gives the outcome of a prompt its verdict and its receipt. `spend` is the conversation's.
    pub async fn conclude(&self, outcome: &mut Outcome, approvals: &Approvals, mut spend: Spend) {
        let Some(began) = self.0.state.lock().began.take() else { return };
        spend += self.spent_elsewhere();
        let goal = self.goal();
        let seen = self.look(goal.as_ref()).await;
        let fingerprint = seen.as_ref().map(|seen| seen.fingerprint.clone()).unwrap_or_default();
        let has_changed = {
            let state = &mut *self.0.state.lock();
            let receipt = &mut state.receipt;
            match seen {
                Ok(seen) => {
                    receipt.files = seen.files;
                    receipt.ignored = seen.ignored;
                    receipt.tests_edited = seen.tests_edited;
                }
                Err(halt) if outcome.error.is_none() || self.0.attempt.is_some() => {
                    outcome.stop_reason = halt.reason;
                    outcome.error = Some(halt.message);
                }
                Err(_) => {}
            }
            receipt.task = self.attempt().map(|active| active.attempt().name());
            receipt.until = goal.as_ref().map(|goal| goal.command.clone());
            receipt.verified = goal.map(|_| state.is_verified);
            receipt.changed_after_pass =
                state.passed_on.as_ref().is_some_and(|passed| *passed != fingerprint);
            receipt.refused.extend(outcome.denied.iter().cloned());
            receipt.hosts.extend(approvals.hosts_reached());
            receipt.hosts.sort();
            receipt.hosts.dedup();
            receipt.duration_ms += began.elapsed().as_millis() as u64;
            receipt.cost_usd = spend.cost_usd();
            receipt.tokens = spend.usage.total_tokens;
            outcome.verified = receipt.verified;
            outcome.receipt = Some(receipt.clone().into());
            receipt.changed_after_pass
        };
        if outcome.verified == Some(true) && has_changed {
            outcome.withdraw_verification();
        }
        outcome.mask(&self.0.settings.current().masker());
        let Some(attempt) = self.attempt() else { return };
        let mut ended = attempt.end_prompt(outcome, fingerprint);
        if outcome.verified == Some(true) {
            ended = ended.and(attempt.stop_rivals(&Store::new(self.0.settings.home().path())).await);
        }
        ended.unwrap_or_else(|error| self.0.hub.warn(error));
    }

    /// Writes the receipt to the journal, as far as it goes. `outcome` is given once the prompt has ended.
    pub fn save(&self, journal: &mut Journal, outcome: Option<&Outcome>) -> Result<(), Halt> {
        let Some(outcome) = outcome else {
            let mut receipt = self.0.state.lock().receipt.clone();
            receipt.mask(&self.0.settings.current().masker());
            return journal.set(RECEIPT, &receipt).map_err(Halt::error);
        };
        let Some(receipt) = &outcome.receipt else { return Ok(()) };
        if outcome.verified == Some(true) && self.0.attempt.is_none() {
            self.start_afresh();
        }
        // In a copy that someone watches, the next prompt is only a moment away.
        if receipt.until.is_some()
            || !self.0.hub.is_watched()
            || self.attempt().is_some_and(|active| active.task().assignment.is_unattended)
        {
            self.0.hub.inform(receipt.to_string().trim_end());
        }
        journal.set(RECEIPT, &**receipt).map_err(Halt::error)?;
        if self.0.attempt.is_some() {
            journal.set(DIRECT_EDITS, &self.0.state.lock().direct_edits).map_err(Halt::error)?;
        }
        journal.set(nur_session::PREFACE, &receipt.to_string()).map_err(Halt::error)?;
        journal.set(UNFINISHED_GOAL, &None).map_err(Halt::error)
    }

    /// Forgets the runs so far and, outside a copy, the saved sources. Call it when the session ends too.
    pub fn start_afresh(&self) {
        let mut state = self.0.state.lock();
        state.last_run = None;
        state.passed_on = None;
        if self.0.attempt.is_none() {
            state.receipt = Receipt::default();
            if state.baseline.take().is_some() {
                let _ = nur_copy::remove_tree(&self.baseline_path(&state.session_id));
            }
        }
    }

    fn baseline_path(&self, session_id: &str) -> PathBuf {
        Store::new(self.0.settings.home().path()).baseline_path(session_id)
    }

    async fn capture(&self) -> Result<Baseline, Halt> {
        let config = &self.0.settings.current().config;
        let root = config
            .root
            .clone()
            .ok_or_else(|| Halt::invalid("--until needs a project, and this directory is none."))?;
        let user_rules = nur_task::user_ignore_rules(&config.env);
        let own_files = config.data_home.strip_prefix(&root).map(Into::into).ok();
        let store = self.baseline_path(&self.0.state.lock().session_id);
        let tasks = Store::new(&config.data_home);
        off_thread(move || {
            tasks.sweep_leftovers();
            let mut ignores = nur_copy::ignores_of(&root, user_rules.as_deref());
            ignores.ignored.extend(own_files);
            Baseline::capture(&root, &store, &ignores)
        })
        .await
    }

    async fn look(&self, goal: Option<&Goal>) -> Result<Seen, Halt> {
        let changes = self.0.changes().await?;
        let tests_edited = self.0.restoration(goal.unwrap_or(&Goal::default()), &changes).await?.edited;
        let file = |Change { path, kind, .. }: &Change| ReceiptFile {
            path: path.to_string_lossy().into_owned().into(),
            kind: *kind,
        };
        let files = changes.sources.iter().map(file).collect();
        let fingerprint = changes.fingerprint();
        let ignored = match self.0.attempt.clone() {
            Some(attempt) => off_thread(move || attempt.copy().changed_ignored(&changes)).await?,
            None => changes.ignored.into_iter().map(|change| change.path).collect(),
        };
        Ok(Seen { fingerprint, files, ignored, tests_edited })
    }
}

/// How the tree stands at the end of a prompt.
struct Seen {
    fingerprint: String,
    files: Vec<ReceiptFile>,
    ignored: Vec<PathBuf>,
    tests_edited: Vec<PathBuf>,
}
