//! What a private copy needs around each call.

use std::{path::Path, sync::Arc, time::Instant};

use nur_gate::{ClearedCall, Observer, PreparedCall, Review, Run};
use nur_model::{Effect, ToolOutput, async_trait};
use nur_task::ActiveAttempt;

use crate::{
    direct_edits::Named,
    state::{Shared, off_thread},
};

/// Looking for builds in the original takes at most one part in this many of a session's time.
const LOOK_SHARE: u32 = 20;

#[async_trait]
impl Observer for Shared {
    async fn before(&self, call: &PreparedCall) -> Review {
        let Some(attempt) = &self.attempt else { return Review::Pass };
        if let Err(error) = attempt.ready().await {
            return Review::Refuse(format!("the lack of a copy to work in: {error}"));
        }
        let project = attempt.copy().project();
        let root = attempt.copy().root();
        let is_in_original = |path: &Path| project != root && real(path).starts_with(project);
        let reaches_original = call.intent.effects.iter().any(|effect| match effect {
            Effect::Read(path) | Effect::Write(path) => is_in_original(path),
            Effect::Command(command) => is_in_original(&command.cwd),
            _ => false,
        });
        if reaches_original {
            return Review::Refuse(format!(
                "the task, which works in a copy of the project at {}",
                root.display()
            ));
        }
        Review::Pass
    }

    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let intent = &call.prepared.intent;
        if let (Some(attempt), Some(command)) = (&self.attempt, intent.command())
            && attempt.copy().has_overlays()
        {
            self.tend_overlays(attempt.clone(), command.line.clone()).await;
        }
        let is_check = intent.command().is_some_and(|command| {
            self.state.lock().goal.as_ref().is_some_and(|goal| self.command(goal) == command.line)
        });
        let named = (self.attempt.is_some() && !is_check).then(|| Named::by(&intent.effects));
        let output = run.await;
        if let Some(named) = named {
            let edits = named.changed(&self.root());
            self.state.lock().direct_edits.extend(edits);
        }
        for effect in &intent.effects {
            let mut state = self.state.lock();
            if let (Effect::Fetch { url, .. }, Some(_)) = (effect, state.began) {
                state.receipt.hosts.push(nur_config::host_of(url));
            }
        }
        output
    }
}

impl Shared {
    async fn tend_overlays(&self, attempt: Arc<ActiveAttempt>, command: String) {
        let started = Instant::now();
        let is_due = self.state.lock().next_look.is_none_or(|next| started >= next);
        let tended = off_thread(move || {
            if is_due {
                attempt.copy().hide_later_builds();
            }
            attempt.copy().prepare_for(&command)
        });
        if let Err(halt) = tended.await {
            self.hub.warn_once(halt.message);
        }
        if is_due {
            self.state.lock().next_look = Some(started + started.elapsed() * LOOK_SHARE);
        }
    }
}

/// With links followed as far as the path exists.
fn real(path: &Path) -> std::path::PathBuf {
    path.ancestors().find_map(|start| start.canonicalize().ok()).unwrap_or_else(|| path.into())
}
