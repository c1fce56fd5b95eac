//! Keeping an agent's context within its model's window.

use std::sync::Arc;

use nur_agent::{Compactor, Conversation as Context, Halt, History, Overflow, Transcript};
use nur_compaction::{Breakdown, Cause, Gauge, Job, Method, Options, Reading};
use nur_model::{Message, Todo, async_trait};
use nur_protocol::StopReason;
use nur_state::{briefing::Briefing, results::saved_results};
use nur_toolbox::Kit;
use parking_lot::Mutex;

use crate::{meter::Metered, scope::Scope};

/// Why the context should be compacted now, if it should.
pub(crate) fn cause(
    model: &Metered,
    reading: Reading,
    overflow: Option<&Overflow>,
) -> Option<Cause<'static>> {
    let services = &model.scope.services;
    let Some(overflow) = overflow else {
        return reading.is_under_pressure(services.window_of(&model.in_use())).then_some(Cause::Pressure);
    };
    if let Some(window) = overflow.window {
        services.models.learn_window(&model.in_use(), window);
    }
    Some(Cause::Overflow { earlier: overflow.earlier })
}

/// A shorter context, or `None` if nothing can be given up.
pub(crate) async fn compacted(
    model: &Metered,
    cause: Cause<'_>,
    reading: Reading,
    Context { system, tools, messages }: &Context,
    tasks: &[Todo],
    kit: &Kit,
) -> Result<Option<Vec<Arc<Message>>>, Halt> {
    let scope = &model.scope;
    let resolved = scope.settings().current();
    let settings = resolved.settings();
    let options = Options {
        window: scope.services.window_of(&model.in_use()),
        keep_user_turns: settings.compact_keep_user_turns,
        tool_body_max_chars: settings.compact_tool_body_max_chars,
    };
    let save_whole =
        &|text: &str| nur_tools::spill(text, &saved_results(scope.settings(), scope.conversation.id())).ok();
    let job = Job { options, cause, reading, system, tools, messages, tasks, save_whole };
    let too_full = |full| Halt::new(StopReason::ContextFull, format!("Stopped: {full}. {}", remedy(scope)));
    let Some(plan) = job.plan().map_err(too_full)? else { return Ok(None) };

    let summariser = match (settings.utility_provider.as_deref(), settings.utility_model.as_deref()) {
        (None, None) => model.clone(),
        (provider, name) => Metered::new(scope, provider, name)?,
    };
    tracing::debug!(?cause, reading.tokens, "compacting");
    scope.hooks().before_compaction(matches!(cause, Cause::Asked { .. })).await;
    scope.hub().activity("Compacting");
    let compacted = plan.carry_out(&summariser).await?;
    if let Method::Digested(error) = &compacted.method {
        scope.hub().warn(format!(
            "No summary could be made, so a list of the latest steps stands in for it: {error}"
        ));
    }
    if compacted.clipped_request {
        scope.hub().warn("The prompt is longer than the context window. The model gets its start and end, and can read the middle from a file.");
    }
    // A fork's earlier results are under the session that it came from.
    let saved = saved_results(scope.settings(), scope.conversation.id());
    let recap = kit.recap(messages, saved.parent().unwrap_or(&saved));
    Ok(Some(compacted.messages.into_iter().chain(recap.map(Arc::new)).collect()))
}

/// For when nothing can be given up. A refusal gets one more try, as the window may now be known.
pub(crate) fn try_again_or_stop(
    scope: &Scope,
    context: &Context,
    overflow: Option<Overflow>,
) -> Result<(), Halt> {
    let Some(Overflow { message, earlier: 1.., .. }) = overflow else { return Ok(()) };
    let Breakdown { instructions, tools, .. } =
        Breakdown::of(&context.system, &context.tools, &context.messages);
    Err(Halt::error(format!(
        "The request does not fit the model's context window, and there is nothing left to compact: the system \
         prompt and instructions take about {instructions} tokens, and the tool schemas {tools}. {} The provider said: {message}",
        remedy(scope)
    )))
}

fn remedy(scope: &Scope) -> String {
    let instructions = Briefing::gather(&scope.services, &scope.conversation.main).instructions;
    let largest = instructions.iter().max_by_key(|instruction| instruction.text.len());
    let shorten = largest.map(|largest| {
        format!("shorten {} ({} bytes), ", scope.places().abbreviate(&largest.source), largest.text.len())
    });
    format!(
        "To go on, {}list fewer allowed_tools, or use a larger context_window.",
        shorten.unwrap_or_default()
    )
}

/// Makes room in a history that is kept in memory, as a subagent's is.
pub(crate) struct TranscriptCompactor<'a> {
    model: &'a Metered,
    transcript: &'a Transcript,
    kit: &'a Kit,
    gauge: Mutex<Gauge>,
}

impl<'a> TranscriptCompactor<'a> {
    pub(crate) fn new(model: &'a Metered, transcript: &'a Transcript, kit: &'a Kit) -> Self {
        let Context { system, tools, .. } = transcript.conversation();
        Self { model, transcript, kit, gauge: Mutex::new(Gauge::new(&system, &tools, 0)) }
    }
}

#[async_trait]
impl Compactor for TranscriptCompactor<'_> {
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        let context = self.transcript.conversation();
        let reading = self.gauge.lock().read(&context.messages);
        let Some(cause) = cause(self.model, reading, overflow.as_ref()) else { return Ok(()) };
        let Some(messages) = compacted(self.model, cause, reading, &context, &[], self.kit).await? else {
            return try_again_or_stop(&self.model.scope, &context, overflow);
        };
        *self.gauge.lock() = Gauge::new(&context.system, &context.tools, messages.len());
        self.transcript.replace(messages.into_iter().map(Message::with_new_prefix).collect());
        Ok(())
    }
}
