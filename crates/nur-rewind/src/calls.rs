//! Telling the recorder of each call.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use nur_gate::{ClearedCall, Observer, Run};
use nur_model::{
    CancellationToken, Choice, Effect, Start, ToolContext, ToolOutput, async_trait, markdown::code,
};
use nur_undo::{Call, Error};
use tokio::time;

use crate::{
    recording::{self, NOTICEABLE, Recording, Undo},
    wording,
};

/// A sandbox is given no more paths than this to keep read-only. Their directories stand for them.
const MAX_READ_ONLY: usize = 200;

/// Keep it for as long as a command runs whose writes are not seen, even as a job.
#[derive(Default)]
pub struct Unobserved {
    /// What a sandbox must keep the command from changing, since it could not be brought back.
    pub read_only: Vec<PathBuf>,
    _held: Option<(Arc<Recording>, Arc<()>)>,
}

/// The observer to put inside the hooks, so that what a formatter does to a command's files is undone
/// with them.
pub struct BeforeHooks(pub Undo);

impl Undo {
    /// Must come before a command that runs outside the sandbox, or in one that does not see writes.
    pub async fn before_unobserved(
        &self,
        command: &str,
        call: &ToolContext,
        is_sandboxed: bool,
    ) -> Unobserved {
        if !self.0.calls.lock().get(&call.call_id).is_some_and(|call| call.may_write) {
            return Unobserved::default();
        }
        let (recording, _) = self.begin(Call::Unobserved, &call.cancel).await;
        if command.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git") {
            self.worker().run(|recorder| recorder.expect_git());
        }
        if let Some(call) = self.0.calls.lock().get_mut(&call.call_id) {
            call.recordings.push(recording.clone());
        }
        let read_only = if is_sandboxed { self.read_only(&call.cancel).await } else { Vec::new() };
        Unobserved { read_only, _held: Some((recording, self.0.unobserved.clone())) }
    }

    async fn read_only(&self, cancel: &CancellationToken) -> Vec<PathBuf> {
        let unsaved = cancel.run_until_cancelled(self.worker().run(|recorder| recorder.unsaved())).await;
        let mut unsaved = BTreeSet::from_iter(unsaved.and_then(Result::ok).unwrap_or_default());
        let Some(first) = unsaved.first() else { return Vec::new() };
        let hub = &self.0.hub;
        let first = code(wording::relative(first, &self.0.settings.places().cwd));
        let others =
            if unsaved.len() > 1 { format!(" and {} more", unsaved.len() - 1) } else { String::new() };
        let problem = format!("Undo cannot save {first}{others}.");
        let ask = || async {
            if !hub.is_watched() {
                hub.warn(format!("{problem} Commands cannot change what it cannot save."));
                return false;
            }
            let offers = [
                (false, Choice::new("Keep them read-only", "")),
                (true, Choice::new("Let commands change them", "in this session, with no way back")),
            ];
            hub.choose("Protect what undo cannot save?", &problem, offers).await == Some(true)
        };
        if cancel.run_until_cancelled(self.0.may_change_unsaved.get_or_init(ask)).await == Some(&true) {
            return Vec::new();
        }
        while unsaved.len() > MAX_READ_ONLY {
            let depth = unsaved.iter().map(|path| path.iter().count()).max().unwrap_or_default();
            unsaved = unsaved.iter().map(|path| path.iter().take(depth - 1).collect()).collect();
        }
        unsaved.into_iter().collect()
    }

    /// Returns early if the work is interrupted, and with the error if the call must not run yet.
    async fn begin(&self, call: Call, cancel: &CancellationToken) -> (Arc<Recording>, Option<Error>) {
        let recording =
            Arc::new(Recording { undo: self.clone(), prompt: self.tag(), running: Arc::default() });
        let running = recording.running.clone();
        let mut begun =
            self.worker().run(move |recorder| recorder.begin(call).map(|call| *running.lock() = Some(call)));
        let begun = match time::timeout(NOTICEABLE, &mut begun).await {
            Ok(begun) => Some(begun),
            Err(_) => {
                self.0.hub.activity("Saving the project's files for undo");
                cancel.run_until_cancelled(begun).await
            }
        };
        match begun.and_then(Result::ok).and_then(Result::err) {
            Some(unsaved @ Error::Unsaved { .. }) => (recording, Some(unsaved)),
            other => {
                other.inspect(|error| self.warn_of(error));
                (recording, None)
            }
        }
    }
}

/// Takes a call off the list however it ends.
struct Listed<'a>(&'a Undo, &'a str);

impl Listed<'_> {
    fn take(&self) -> Vec<Arc<Recording>> {
        let call = self.0.0.calls.lock().remove(self.1);
        call.map(|call| call.recordings).unwrap_or_default()
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.take();
    }
}

#[async_trait]
impl Observer for Undo {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let may_write = call.verdict.may_write;
        let Some(recorded) =
            recorded_as(&call.prepared.intent.effects, may_write).filter(|_| self.start_recording())
        else {
            return run.await;
        };
        self.add_roots();
        if let Ok(mut has_refused) = self.0.has_refused.try_lock() {
            *has_refused = false;
        }
        let (mut recording, unsaved) = self.begin(recorded.clone(), call.cancel).await;
        if let Some(unsaved) = unsaved {
            match call.cancel.run_until_cancelled(self.allow_loss(&unsaved)).await {
                Some(Ok(())) => recording = self.begin(recorded, call.cancel).await.0,
                Some(Err(refusal)) => return ToolOutput::error(refusal),
                None => {}
            }
        }
        let listed = Listed(self, &call.prepared.call.id);
        self.0
            .calls
            .lock()
            .insert(listed.1.into(), recording::RecordedCall { may_write, recordings: vec![recording] });
        let output = run.await;
        for recording in listed.take().into_iter().rev() {
            // One that a job still holds goes on until the job or the prompt ends.
            let ended = match Arc::into_inner(recording) {
                Some(recording) => recording.end(),
                None => self.worker().run(|recorder| recorder.record_unobserved()),
            };
            if let Ok(Err(error)) = ended.await {
                self.warn_of(&error);
            }
        }
        output
    }
}

#[async_trait]
impl Observer for BeforeHooks {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let output = run.await;
        let calls = &self.0.0.calls;
        let running = calls
            .lock()
            .get(&call.prepared.call.id)
            .and_then(|call| Some(call.recordings.first()?.running.clone()));
        if let Some(running) = running.filter(|_| call.verdict.may_write) {
            let extend = self
                .0
                .worker()
                .run(move |recorder| running.lock().as_mut().map(|call| recorder.extend(call)));
            call.cancel.run_until_cancelled(extend).await;
        }
        output
    }
}

fn recorded_as(effects: &[Effect], may_write: bool) -> Option<Call> {
    let mut files = Vec::new();
    for effect in effects {
        match effect {
            // No launcher hears of what is typed into a job.
            Effect::Command(command) if command.start == Start::InJob && command.unsandboxed && may_write => {
                return Some(Call::Unobserved);
            }
            // Even one that seems only to read, since to observe it costs nothing.
            Effect::Command(_) => return Some(Call::Observed),
            Effect::External { read_only: false, .. } => return Some(Call::Unobserved),
            Effect::Write(path) => files.push(path.clone()),
            Effect::Read(_) | Effect::Fetch { .. } | Effect::External { .. } => {}
        }
    }
    (!files.is_empty()).then_some(Call::Files(files))
}
