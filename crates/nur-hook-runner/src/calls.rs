//! The hooks before and after a call.

use nur_gate::{ClearedCall, Observer, PreparedCall, Review, Run, masking::Mask};
use nur_hooks::{Event, FileUse, Trigger, Verdict};
use nur_model::{ChangeKind, Content, Details, Effect, FileDiff, ToolOutput, async_trait};

use crate::{from_settings::in_force, runner::HookRunner};

impl HookRunner {
    /// `output` is the call's, once it has run.
    async fn fire_for(
        &self,
        trigger: Trigger,
        prepared: &PreparedCall,
        output: Option<&ToolOutput>,
    ) -> Verdict {
        let resolved = self.settings.current();
        let Some(hooks) = in_force(&resolved, trigger, Some(prepared)) else {
            return Verdict::default();
        };
        let diffs = match output.map(|output| &output.details) {
            None => prepared.preview().await.unwrap_or_default(),
            Some(Some(Details::Diff { files })) => files.clone(),
            Some(_) => Vec::new(),
        };
        let PreparedCall { call, intent, .. } = prepared;
        let event = Event {
            tool_use_id: Some(call.id.clone()),
            tool_name: Some(call.name.clone()),
            tool_aliases: nur_registry::names_of(&call.name).into_iter().map(String::from).collect(),
            tool_input: Some(call.arguments.clone()),
            tool_response: output.map(|output| Content::join_text(&output.content)),
            command: intent.command().map(|command| command.line.clone()),
            files: files(&intent.effects, &diffs),
            prompt: Some(self.turn.request()),
            ..self.event(trigger)
        };
        let verdict = self.run(&hooks, event).await;
        if let Some(reason) = &verdict.stop {
            self.turn.stop(reason);
            self.cancel.cancel();
        }
        verdict
    }
}

/// Each file once, with what the call does to its text.
fn files(effects: &[Effect], diffs: &[FileDiff]) -> Vec<FileUse> {
    let mut files: Vec<FileUse> = Vec::new();
    for effect in effects {
        let (Effect::Read(path) | Effect::Write(path)) = effect else { continue };
        if files.iter().any(|file| file.path == *path) {
            continue;
        }
        let diff = diffs.iter().find(|diff| diff.path == *path);
        let lines = diff.map(FileDiff::unified).unwrap_or_default();
        let marked = |mark| {
            lines.iter().filter_map(|line| line.strip_prefix(mark)).flat_map(|line| [line, "\n"]).collect()
        };
        files.push(FileUse {
            path: path.clone(),
            removed: marked('-'),
            added: marked('+'),
            is_new: diff.is_some_and(|diff| diff.kind == ChangeKind::Added),
        });
    }
    files
}

#[async_trait]
impl Observer for HookRunner {
    async fn before(&self, call: &PreparedCall) -> Review {
        let verdict = self.fire_for(Trigger::PreToolUse, call, None).await;
        self.pass_on(verdict.context);
        match verdict.objection {
            Some(objection) => Review::Refuse(objection),
            None => Review::Amend { arguments: verdict.input, ask: verdict.ask },
        }
    }

    async fn before_asking(&self, call: &PreparedCall) -> Option<String> {
        let verdict = self.fire_for(Trigger::PermissionRequest, call, None).await;
        verdict.objection.or(verdict.stop)
    }

    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let mut output = run.await;
        let has_failed = output.is_error || output.details.as_ref().is_some_and(Details::is_failed_command);
        let trigger = if has_failed { Trigger::PostToolUseFailure } else { Trigger::PostToolUse };
        let verdict = self.fire_for(trigger, call.prepared, Some(&output)).await;
        let objection = verdict.objection.filter(|_| !call.cancel.is_cancelled());
        let mut added = verdict.context;
        added.extend(objection.map(|objection| format!("From the user's {objection}")));
        // Hooks run unconfined, and a long result is saved to a file before the journal masks it.
        added.mask(&self.settings.current().masker());
        output.content.extend(added.into_iter().map(Content::text));
        output
    }
}
