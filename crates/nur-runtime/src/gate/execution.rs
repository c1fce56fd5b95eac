//! Running a call that has been cleared: undo, masking, the post-hook, and what follows a failure.

use std::sync::Arc;

use nur_config::Mode;
use nur_hooks::Trigger;
use nur_model::{
    Answer, CancellationToken, Choice, Content, Details, Effect, Question, ToolContext, ToolOutput,
};
use nur_permissions::Verdict;

use super::{Gate, Prepared, host::CallHost, limit, masking};
use crate::{hooks, view::code};

impl Gate<'_> {
    pub(super) async fn carry_out(
        &self,
        prepared: &Prepared,
        verdict: &Verdict,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let session = self.session;
        for effect in &prepared.intent.effects {
            match effect {
                Effect::Read(path) | Effect::Write(path) => self.caller.inbox.reach(path),
                Effect::Command { .. } => session.forget_hosts(),
                Effect::Fetch { .. } | Effect::External { .. } => {}
            }
        }
        // A background job claims no changes.
        let is_recorded = verdict.may_write && prepared.call.arguments["background"] != true;
        let recording = session.record(if is_recorded { &prepared.intent.effects } else { &[] }).await;
        if cancel.is_cancelled() {
            return ToolOutput::error("The user interrupted this call before it ran.");
        }
        let mut output = self.execute(prepared, verdict, cancel).await;
        if !cancel.is_cancelled() && self.wants_rerun(prepared, verdict, &output).await {
            output = self.execute(prepared, &Verdict { unconfined: true, ..verdict.clone() }, cancel).await;
        }
        let describe = |event: &mut nur_hooks::Event| {
            prepared.describe(event);
            event.tool_response = Some(Content::join_text(&output.content));
        };
        let hook = hooks::fire(session, Trigger::PostToolUse, describe).await;
        // After the hook, so that what a formatter did is undone too.
        recording.finish().await;
        let complaint = hook
            .objection
            .filter(|_| !cancel.is_cancelled())
            .map(|objection| format!("From the user's {objection}"));
        output.content.extend(hook.context.into_iter().chain(complaint).map(Content::text));
        output
    }

    async fn execute(
        &self,
        prepared: &Prepared,
        verdict: &Verdict,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let (session, Prepared { tool, call, intent }) = (self.session, prepared);
        for effect in &intent.effects {
            match effect {
                Effect::Write(path) => session.release_from_jobs(Some(path)),
                Effect::Command { .. } if verdict.unconfined => session.release_from_jobs(None),
                _ => {}
            }
        }
        let masker = || session.masker(intent.class, &verdict.secret_files);
        let host = Arc::new(CallHost::new(session, self.petition(prepared), verdict, &masker()));
        let context = ToolContext {
            call_id: call.id.clone(),
            cancel: cancel.clone(),
            host: host.clone(),
            max_chars: limit::max_chars(session, &self.caller, intent.class),
        };
        let mut output = tool.run(call.arguments.clone(), context).await.unwrap_or_else(ToolOutput::from);
        if let Some(command) =
            verdict.kept_inside.as_ref().filter(|_| !verdict.unconfined && has_failed(&output))
        {
            output.content.push(Content::text(format!(
                "[sandbox: `{command}` has no credentials here. If it is what failed, run it in a call of its own, which asks to leave the sandbox.]"
            )));
        }
        host.flush();
        // Taken afresh, since the command may have written a secret file and then printed it.
        masking::apply(&masker(), output)
    }

    /// In `on-failure` mode, the person chooses what follows a command that failed.
    async fn wants_rerun(&self, prepared: &Prepared, verdict: &Verdict, output: &ToolOutput) -> bool {
        let session = self.session;
        if !has_failed(output)
            || session.mode() != Mode::OnFailure
            || prepared.call.name != "bash"
            || self.caller.by_user
        {
            return false;
        }
        let mut choices = vec![Choice::new("Go on", "the model sees the failure")];
        let may_leave =
            !verdict.unconfined && session.judge(&self.petition(prepared).unsandboxed()).await.is_ok();
        if may_leave && session.sandboxed() {
            choices.push(Choice::new("Rerun outside the sandbox", "with all of your access"));
        }
        choices.push(Choice::new("Stop", ""));
        let (stop, title) = (choices.len() - 1, "A command failed".into());
        let text = Content::join_text(&output.content);
        let last_line = text
            .lines()
            .rfind(|line| !line.trim().is_empty() && !line.starts_with("[exit code "))
            .unwrap_or("no output");
        let body = format!("{}\n\n{}", code(&prepared.intent.subject), code(last_line));
        match session.ask(Question::Choose { title, body, choices, other: None }).await {
            Answer::Chosen(choice) if choice == stop => session.cancel().cancel(),
            Answer::Chosen(choice) => return choice > 0,
            _ => {}
        }
        false
    }
}

fn has_failed(output: &ToolOutput) -> bool {
    matches!(output.details, Some(Details::Command { exit_code }) if exit_code != Some(0))
}
