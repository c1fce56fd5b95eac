//! Keeping the main conversation, and each subagent's, within the window.

use std::sync::Arc;

use nur_agent::{Compactor, Conversation, Halt, History, Overflow, Transcript};
use nur_compaction::{Breakdown, Cause, Gauge, Job, Method, Options, Reading, WindowFull};
use nur_hooks::Trigger;
use nur_model::{Message, Todo, async_trait};
use nur_protocol::{Event, StopReason};
use parking_lot::Mutex;

use crate::{
    briefing::{self, Briefing},
    hooks,
    meter::Metered,
    session::Session,
    view::thousands,
};

/// Makes room in the main conversation.
pub(crate) struct Compaction<'a>(pub &'a Metered);

#[async_trait]
impl Compactor for Compaction<'_> {
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        match self.relieve(overflow).await {
            Err(halt) if halt.reason == StopReason::ContextFull && briefing::start_over(&self.0.session)? => {
                self.relieve(None).await
            }
            outcome => outcome,
        }
    }
}

impl Compaction<'_> {
    async fn relieve(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        let session = &self.0.session;
        let Some(cause) = session.reading().and_then(|reading| cause(self.0, reading, &overflow)) else {
            return Ok(());
        };
        if self.compact(cause).await? {
            Ok(())
        } else {
            try_again_or_stop(session, &session.conversation(), overflow)
        }
    }

    /// Returns whether there was anything to give up.
    pub(crate) async fn compact(&self, cause: Cause<'_>) -> Result<bool, Halt> {
        let session = &self.0.session;
        let Some(before) = session.reading() else { return Ok(false) };
        let Some(messages) =
            compacted(self.0, cause, before, &session.conversation(), &session.todos()).await?
        else {
            return Ok(false);
        };
        session.journal.lock().compact(messages).map_err(Halt::error)?;
        let (before, after) = (thousands(before.tokens), thousands(session.context_tokens()));
        session.inform(format!(
            "Compacted the context from {before} tokens to about {after}. /compact undo goes back."
        ));
        session.announce_status();
        Ok(true)
    }
}

pub(crate) struct SubagentCompaction<'a> {
    model: &'a Metered,
    transcript: &'a Transcript,
    gauge: Mutex<Gauge>,
}

impl<'a> SubagentCompaction<'a> {
    pub(crate) fn new(model: &'a Metered, transcript: &'a Transcript) -> Self {
        let Conversation { system, tools, .. } = transcript.conversation();
        Self { model, transcript, gauge: Mutex::new(Gauge::new(&system, &tools, 0)) }
    }
}

#[async_trait]
impl Compactor for SubagentCompaction<'_> {
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        let (session, conversation) = (&self.model.session, self.transcript.conversation());
        let reading = self.gauge.lock().read(&conversation.messages);
        let Some(cause) = cause(self.model, reading, &overflow) else { return Ok(()) };
        let Some(messages) = compacted(self.model, cause, reading, &conversation, &[]).await? else {
            return try_again_or_stop(session, &conversation, overflow);
        };
        *self.gauge.lock() = Gauge::new(&conversation.system, &conversation.tools, messages.len());
        self.transcript.replace(messages.into_iter().map(Message::with_new_prefix).collect());
        Ok(())
    }
}

fn cause(
    Metered { session, chosen }: &Metered,
    reading: Reading,
    overflow: &Option<Overflow>,
) -> Option<Cause<'static>> {
    let Some(overflow) = overflow else {
        return reading.is_under_pressure(session.window_of(chosen)).then_some(Cause::Pressure);
    };
    overflow.window.inspect(|window| session.learn_window(chosen, *window));
    Some(Cause::Overflow { earlier: overflow.earlier })
}

async fn compacted(
    Metered { session, chosen }: &Metered,
    cause: Cause<'_>,
    reading: Reading,
    conversation: &Conversation,
    tasks: &[Todo],
) -> Result<Option<Vec<Arc<Message>>>, Halt> {
    let (settings, Conversation { system, tools, messages }) = (session.settings(), conversation);
    let options = Options {
        window: session.window_of(chosen),
        keep_user_turns: settings.compact_keep_user_turns,
        tool_body_max_chars: settings.compact_tool_body_max_chars,
    };
    let save_whole = &|text: &str| nur_tools::spill(text, &session.home.path().join("tool-results")).ok();
    let job = Job { options, cause, reading, system, tools, messages, tasks, save_whole };
    let Some(plan) = job.plan().map_err(|full| window_full(session, &full))? else { return Ok(None) };

    let model = match &settings.utility_model {
        Some(name) => session.model_named(Some(name)).await?,
        None => Metered { session: session.clone(), chosen: chosen.clone() },
    };
    let trigger = if matches!(cause, Cause::Asked { .. }) { "manual" } else { "auto" };
    hooks::announce(session, Trigger::PreCompact, |event| event.tool_name = Some(trigger.into())).await;
    session.emit(Event::Activity { text: "Compacting".into() });
    let compacted = plan.carry_out(&model).await?;
    if let Method::Digested(error) = &compacted.method {
        session.warn(format!(
            "No summary could be made, so a list of the latest steps stands in for it: {error}"
        ));
    }
    if compacted.clipped_request {
        session.warn("The prompt is longer than the context window. The model gets its start and end, and can read the middle from a file.");
    }
    Ok(Some(compacted.messages))
}

/// For when nothing can be given up. A refusal gets one more try, as the window may now be known.
fn try_again_or_stop(
    session: &Session,
    conversation: &Conversation,
    overflow: Option<Overflow>,
) -> Result<(), Halt> {
    let Some(Overflow { message, earlier: 1.., .. }) = overflow else { return Ok(()) };
    let Breakdown { instructions, tools, .. } =
        Breakdown::of(&conversation.system, &conversation.tools, &conversation.messages);
    Err(Halt::error(format!(
        "The request does not fit the model's context window, and there is nothing left to compact: the system \
         prompt and instructions take about {instructions} tokens, and the tool schemas {tools}. {} The provider said: {message}",
        remedy(session)
    )))
}

fn window_full(session: &Session, full: &WindowFull) -> Halt {
    Halt::new(StopReason::ContextFull, format!("Stopped: {full}. {}", remedy(session)))
}

fn remedy(session: &Session) -> String {
    let instructions = Briefing::gather(session).instructions;
    let largest = instructions.iter().max_by_key(|instruction| instruction.text.len());
    let shorten = largest.map(|largest| {
        format!("shorten {} ({} bytes), ", session.abbreviate(&largest.source), largest.text.len())
    });
    format!(
        "To go on, {}list fewer allowed_tools, or use a larger context_window.",
        shorten.unwrap_or_default()
    )
}
