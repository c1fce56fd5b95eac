//! The journal as the main agent's history, and making room in it.

use std::sync::Arc;

use nur_agent::{Compactor, Halt, History, Overflow};
use nur_compaction::Cause;
use nur_hook_runner::Start;
use nur_model::{Message, UserKind, async_trait, markdown::thousands};
use nur_protocol::StopReason;
use nur_state::{announce, updates};

use crate::{
    attachments,
    compaction::{cause, compacted, try_again_or_stop},
    lifecycle::refresh_settings,
    main_agent,
    meter::{Metered, set_up_model},
    scope::Scope,
};

pub(crate) struct MainHistory<'a>(pub &'a Scope);

#[async_trait]
impl History for MainHistory<'_> {
    fn conversation(&self) -> nur_agent::Conversation {
        self.0.conversation.context()
    }

    fn append(&self, message: Arc<Message>) -> Result<(), Halt> {
        self.0.conversation.append(message)
    }

    async fn admit_waiting(&self) -> Result<bool, Halt> {
        let Scope { services, conversation, turn, .. } = self.0;
        let mut steered = false;
        for input in turn.take_steering() {
            attachments::echo(services, &input);
            match attachments::message(self.0, UserKind::Steer, input).await {
                Ok(message) => {
                    conversation.append(Message::User(message))?;
                    steered = true;
                }
                Err(refusal) => services.hub.warn(refusal),
            }
        }
        let answers = self.0.approver().take_news();
        let is_answered = !answers.is_empty();
        for answer in answers {
            conversation.note(answer);
        }
        updates::before_request(services, conversation)?;
        Ok(steered || is_answered)
    }
}

pub(crate) struct MainCompactor<'a>(pub &'a Metered);

#[async_trait]
impl Compactor for MainCompactor<'_> {
    async fn make_room(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        let Metered { scope, chosen } = self.0;
        let start_over = || {
            updates::start_over(
                &scope.services,
                &scope.conversation,
                main_agent::toolbox(scope).listing(chosen.name()),
            )
        };
        match self.relieve(overflow).await {
            Err(halt) if halt.reason == StopReason::ContextFull && start_over()? => self.relieve(None).await,
            outcome => outcome,
        }
    }
}

impl MainCompactor<'_> {
    async fn relieve(&self, overflow: Option<Overflow>) -> Result<(), Halt> {
        let scope = &self.0.scope;
        let cause =
            scope.conversation.reading().and_then(|reading| cause(self.0, reading, overflow.as_ref()));
        match cause {
            Some(cause) if !self.compact(cause).await? => {
                try_again_or_stop(scope, &scope.conversation.context(), overflow)
            }
            _ => Ok(()),
        }
    }

    /// Returns whether there was anything to give up.
    async fn compact(&self, cause: Cause<'_>) -> Result<bool, Halt> {
        let Scope { services, conversation, .. } = &self.0.scope;
        let Some(before) = conversation.reading() else { return Ok(false) };
        let Some(messages) = compacted(
            self.0,
            cause,
            before,
            &conversation.context(),
            &conversation.todos(),
            &conversation.main.kit,
        )
        .await?
        else {
            return Ok(false);
        };
        conversation.replace_context(messages)?;
        services.hub.inform(format!(
            "Compacted the context from {} tokens to about {}. /compact undo goes back.",
            thousands(before.tokens),
            thousands(conversation.context_tokens())
        ));
        self.0.scope.hooks().session_start(Start::Compact).await;
        for note in conversation.main.inbox.take() {
            conversation.append(note)?;
        }
        announce::status(services, conversation);
        Ok(true)
    }
}

/// Compacts because the person asked, and returns whether there was anything to give up.
pub async fn compact_now(scope: &Scope, focus: Option<&str>) -> Result<bool, Halt> {
    refresh_settings(&scope.services).await;
    let model = set_up_model(scope).await?;
    // A session that came from NurCLI has no setup to measure yet.
    if !scope.conversation.context().messages.is_empty() {
        let tools = || main_agent::toolbox(scope).listing(model.chosen.name());
        updates::before_prompt(&scope.services, &scope.conversation, tools)?;
    }
    let masker = scope.settings().current().masker();
    let focus = focus.map(|focus| masker.mask(focus));
    MainCompactor(&model).compact(Cause::Asked { focus: focus.as_deref() }).await
}
