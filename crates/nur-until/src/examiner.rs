//! Running the goal's command, and judging what its result is worth.

use std::{path::PathBuf, sync::Arc};

use nur_agent::{Ending, FinishCheck, Halt};
use nur_changes::{ChangeKind, Changes, Edit};
use nur_checks::CheckResult;
use nur_gate::Gate;
use nur_model::{CancellationToken, async_trait};
use nur_protocol::{CheckMoment, CheckRun, StopReason};
use nur_task::{Goal, ScratchCheck};
use nur_verify::Restoration;

use crate::{
    state::{LastRun, Shared, off_thread},
    wording::{self, Fault},
};

/// How many times in a row the model may finish without changing a source.
const MAX_IDLE_ROUNDS: u32 = 3;
/// How often a check that passes is run, while sources change under it.
const MAX_RUNS: usize = 3;

/// The check at the finish of one prompt. It accepts anything while there is no goal.
pub struct Examiner<'a> {
    pub(crate) shared: Arc<Shared>,
    pub(crate) gate: &'a Gate,
    pub(crate) cancel: &'a CancellationToken,
    pub(crate) idle_rounds: u32,
}

#[async_trait]
impl FinishCheck for Examiner<'_> {
    async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt> {
        let Some(goal) = self.shared.state.lock().goal.clone() else { return Ok(None) };
        let changes = self.shared.changes().await?;
        let is_idle = changes.fingerprint() == self.shared.state.lock().sent_with;
        let known = self.still_valid(&changes);
        let is_repeat = known.is_some() && is_idle;
        let run = match known {
            Some(run) => run,
            None => self.run_until_settled(&goal, changes).await?,
        };
        self.shared.state.lock().sent_with = run.changes.fingerprint();
        let fault = self.fault(&goal, run).await?;
        self.shared.state.lock().is_verified = fault.is_none();
        let Some(fault) = fault else { return Ok(None) };

        if self.shared.hub.has_open_questions() {
            // The prompt is held open for the answer once the model has finished again.
            return Ok(Some(wording::WAITING.into()));
        }
        self.idle_rounds = if is_idle { self.idle_rounds + 1 } else { 0 };
        let command = self.shared.command(&goal);
        let why_it_ends = match wording::blocked_reason(&ending.answer) {
            Some(reason) => format!(" The model stopped as blocked: {reason}"),
            None if matches!(fault, Fault::Refused) => String::new(),
            None if self.idle_rounds >= MAX_IDLE_ROUNDS => {
                format!(" The model changed nothing in {MAX_IDLE_ROUNDS} rounds.")
            }
            None => return Ok(Some(fault.complaint(&command, is_repeat))),
        };
        Err(Halt::new(
            StopReason::ChecksFailed,
            format!("Not verified: {}.{why_it_ends}", fault.summary(&command)),
        ))
    }
}

impl Examiner<'_> {
    /// Runs the command before the model acts, unless it has run for this goal.
    pub(crate) async fn run_first(&self, goal: &Goal) -> Result<Option<CheckResult>, Halt> {
        let changes = self.shared.changes().await?;
        self.shared.state.lock().sent_with = changes.fingerprint();
        if self.shared.state.lock().receipt.checks.iter().any(|run| run.command == goal.command && run.ran) {
            return Ok(None);
        }
        let run = self.run_once(goal, CheckMoment::Before, changes).await?;
        self.shared.state.lock().sent_with = run.changes.fingerprint();
        Ok(Some(run.result))
    }

    /// The last run, if nothing has happened since that could change its result.
    fn still_valid(&self, changes: &Changes) -> Option<LastRun> {
        let root = self.shared.root();
        let is_unseen =
            |path: &PathBuf| path.strip_prefix(&root).map_or(true, |inside| changes.is_ignored(inside));
        let wrote_unseen = self.shared.activity.take_written().iter().any(is_unseen);
        let mark = self.shared.activity.mark();
        let last = self.shared.state.lock().last_run.clone()?;
        let is_same = last.changes.sources == changes.sources && last.changes.ignored == changes.ignored;
        (is_same
            && !wrote_unseen
            && last.mark.differs_only_in_writes(mark)
            && (last.is_settled || !last.result.passed()))
        .then_some(last)
    }

    /// A pass during which sources changed may not be a pass on the final tree, so it is run again.
    async fn run_until_settled(&self, goal: &Goal, changes: Changes) -> Result<LastRun, Halt> {
        let mut run = self.run_once(goal, CheckMoment::After, changes).await?;
        for _ in 1..MAX_RUNS {
            if run.is_settled || !run.result.passed() {
                break;
            }
            run = self.run_once(goal, CheckMoment::After, run.changes).await?;
        }
        Ok(run)
    }

    async fn run_once(&self, goal: &Goal, when: CheckMoment, before: Changes) -> Result<LastRun, Halt> {
        let shared = &self.shared;
        let root = shared.root();
        let attempt = shared.attempt.clone();
        let changed: Vec<_> = before.sources.iter().map(|change| change.path.clone()).collect();
        off_thread(move || {
            nur_task::forget_compiled(&root, changed.iter().map(AsRef::as_ref));
            attempt.inspect(|attempt| attempt.copy().hide_later_builds());
            Ok::<_, String>(())
        })
        .await?;
        let command = shared.command(goal);
        let result = nur_checks::run(self.gate, &command, &shared.settings.places().cwd, self.cancel).await?;
        let changes = shared.changes().await?;
        let moved = before.differences(&changes);

        let mut state = shared.state.lock();
        // What changes in two runs in a row is the command's own output, even under a new name.
        let earlier = state.last_run.as_ref().map(|last| last.moved.as_slice()).unwrap_or_default();
        let is_new_file = |path| {
            let is_added =
                changes.sources.iter().any(|change| &change.path == path && change.kind == ChangeKind::Added);
            is_added && before.sources.iter().all(|change| &change.path != path)
        };
        let is_settled =
            moved.iter().all(|path| earlier.contains(path) || !earlier.is_empty() && is_new_file(path));
        state.receipt.checks.push(record(goal, when, &result));
        state.is_verified = false;
        if result.passed() {
            state.passed_on = Some(changes.fingerprint());
        }
        shared.activity.take_written();
        let mark = shared.activity.mark();
        let run = LastRun { result, changes, mark, moved, is_settled, in_scratch: None };
        state.last_run = Some(run.clone());
        Ok(run)
    }

    async fn fault(&self, goal: &Goal, run: LastRun) -> Result<Option<Fault>, Halt> {
        if !run.result.ran {
            return Ok(Some(Fault::Refused));
        } else if !run.result.passed() {
            return Ok(Some(Fault::Fails(run.result)));
        } else if !run.is_settled {
            return Ok(Some(Fault::KeepsChanging));
        }
        let Restoration { edited, lost, mut ways, .. } = self.shared.restoration(goal, &run.changes).await?;
        if !lost.is_empty() {
            let output = "These tests were deleted together with their code.".into();
            return Ok(Some(Fault::RestsOnEdits { tests: lost, ignored: Vec::new(), output }));
        }
        let ignored = self.shared.ignored_edits(&run.changes).await?;
        let when =
            if ignored.is_empty() { CheckMoment::EarlierTests } else { CheckMoment::WithoutIgnoredEdits };
        if ways.is_empty() && !ignored.is_empty() {
            ways.push(Vec::new());
        }
        let mut outcome = run.in_scratch.clone();
        for mut edits in ways.into_iter().filter(|_| run.in_scratch.is_none()) {
            edits.extend(ignored.iter().cloned());
            if outcome.insert(self.run_in_scratch(goal, when, &edits).await?).passed() {
                break;
            }
        }
        if let Some(last) = &mut self.shared.state.lock().last_run {
            last.in_scratch.clone_from(&outcome);
        }
        let ignored = ignored.into_iter().map(|edit| edit.path).collect();
        let failed = outcome.filter(|result| !result.passed());
        Ok(failed.map(|result| Fault::RestsOnEdits { tests: edited, ignored, output: result.output }))
    }

    async fn run_in_scratch(
        &self,
        goal: &Goal,
        when: CheckMoment,
        edits: &[Edit],
    ) -> Result<CheckResult, Halt> {
        self.shared.hub.activity("Checking again in a scratch copy");
        let hosts = self.gate.approver.approvals.hosts_reached();
        let check = ScratchCheck { command: self.shared.command(goal), is_approved: true, hosts };
        let mut config = self.shared.settings.current().config.clone();
        config.overrides.set("--mode", "mode", &self.shared.settings.mode().to_string());
        let result =
            self.cancel.run_until_cancelled(check.run(&config, edits)).await.ok_or_else(Halt::interrupted)?;
        let result = result.map_err(|error| {
            Halt::new(
                StopReason::ChecksFailed,
                format!("Not verified: the check could not be run in a scratch copy: {error}"),
            )
        })?;
        self.shared.state.lock().receipt.checks.push(record(goal, when, &result));
        Ok(result)
    }
}

fn record(goal: &Goal, when: CheckMoment, result: &CheckResult) -> CheckRun {
    CheckRun { command: goal.command.clone(), when, ran: result.ran, exit_code: result.exit_code }
}
