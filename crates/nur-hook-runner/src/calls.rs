//! The hooks before and after a call.

use nur_gate::{ClearedCall, Observer, PreparedCall, Review, Run, masking::Mask};
use nur_hooks::{Event, Trigger};
use nur_model::{Content, ToolOutput, async_trait};

use crate::runner::HookRunner;

fn describe(PreparedCall { call, .. }: &PreparedCall, event: &mut Event) {
    event.tool_name = Some(call.name.clone());
    event.tool_aliases = nur_registry::names_of(&call.name).into_iter().map(String::from).collect();
    event.tool_input = Some(call.arguments.clone());
}

#[async_trait]
impl Observer for HookRunner {
    async fn before(&self, call: &PreparedCall) -> Review {
        let verdict = self.fire(Trigger::PreToolUse, |event| describe(call, event)).await;
        self.pass_on(verdict.context);
        match verdict.objection {
            Some(objection) => Review::Refuse(objection),
            None => Review::Amend { arguments: verdict.input, ask: verdict.ask },
        }
    }

    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let mut output = run.await;
        let with_result = |event: &mut Event| {
            describe(call.prepared, event);
            event.tool_response = Some(Content::join_text(&output.content));
        };
        let verdict = self.fire(Trigger::PostToolUse, with_result).await;
        let objection = verdict.objection.filter(|_| !call.cancel.is_cancelled());
        let mut added = verdict.context;
        added.extend(objection.map(|objection| format!("From the user's {objection}")));
        // Hooks run unconfined, and a long result is saved to a file before the journal masks it.
        added.mask(&self.settings.current().masker());
        output.content.extend(added.into_iter().map(Content::text));
        output
    }
}
