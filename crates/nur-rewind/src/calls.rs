//! Telling the recorder of each call.

use std::{path::PathBuf, sync::Arc};

use nur_gate::{ClearedCall, Observer, Run};
use nur_model::{CancellationToken, Effect, Start, ToolContext, ToolOutput, async_trait};
use nur_undo::{CallKind, Error, Recorder};
use tokio::time;

use crate::recording::{self, NOTICEABLE, Recording, Undo};

/// Keep it for as long as a command runs whose writes are not seen, even as a job.
#[derive(Default)]
pub struct Unobserved {
    /// What a sandbox must keep the command from changing, since it could not be brought back.
    pub read_only: Vec<PathBuf>,
    _held: Option<(Arc<Recording>, Arc<()>)>,
}

impl Undo {
    /// Must come before a command that runs outside the sandbox, or in one that does not see writes.
    pub async fn before_unobserved(&self, call: &ToolContext, is_sandboxed: bool) -> Unobserved {
        if !self.0.calls.lock().get(&call.call_id).is_some_and(|call| call.may_write) {
            return Unobserved::default();
        }
        let (recording, _) = self.begin(CallKind::Unobserved, &call.cancel).await;
        if let Some(call) = self.0.calls.lock().get_mut(&call.call_id) {
            call.recordings.push(recording.clone());
        }
        let read_only = if is_sandboxed { self.read_only(&call.cancel).await } else { Vec::new() };
        Unobserved { read_only, _held: Some((recording, self.0.unobserved.clone())) }
    }

    /// Returns early if the work is interrupted, and with the error if the call must not run yet.
    pub(crate) async fn begin(
        &self,
        call: CallKind,
        cancel: &CancellationToken,
    ) -> (Arc<Recording>, Option<Error>) {
        let recording =
            Arc::new(Recording { undo: self.clone(), prompt: self.tag(), running: Arc::default() });
        let running = recording.running.clone();
        let is_quick = call == CallKind::Observed;
        let mut begun = self.worker().run_here_if(
            |_| is_quick,
            move |recorder| recorder.begin(call).map(|call| *running.lock() = Some(call)),
        );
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
        if let Ok(mut asking) = self.0.asking.try_lock() {
            asking.has_refused = false;
        }
        if let Some(command) =
            call.prepared.intent.command().filter(|command| Recorder::would_note(&command.line))
        {
            let line = command.line.clone();
            self.worker().run(move |recorder| recorder.note_command(&line));
        }
        let (mut recording, unsaved) = self.begin(recorded.clone(), call.cancel).await;
        if let Some(unsaved) = unsaved {
            match call.cancel.run_until_cancelled(self.allow_loss(&unsaved)).await {
                Some(Ok(())) => recording = self.begin(recorded, call.cancel).await.0,
                Some(Err(refusal)) => return refusal.into(),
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

fn recorded_as(effects: &[Effect], may_write: bool) -> Option<CallKind> {
    let mut files = Vec::new();
    for effect in effects {
        match effect {
            // No launcher hears of what is typed into a job.
            Effect::Command(command) if command.start == Start::InJob && command.unsandboxed && may_write => {
                return Some(CallKind::Unobserved);
            }
            // Even one that seems only to read, since to observe it costs nothing.
            Effect::Command(_) => return Some(CallKind::Observed),
            Effect::External { read_only: false, .. } => return Some(CallKind::Unobserved),
            Effect::Write(path) => files.push(path.clone()),
            Effect::Read(_) | Effect::Fetch { .. } | Effect::External { .. } => {}
        }
    }
    (!files.is_empty()).then_some(CallKind::Files(files))
}
