//! What keeps a prompt from ending when the model says that it is done: its own open tasks, and
//! questions that wait for the person.

use nur_agent::{Ending, FinishCheck, Halt};
use nur_model::{Details, Message, TodoStatus, async_trait};
use nur_protocol::Mode;

use crate::scope::Scope;

/// Holds the prompt open while a question is parked, and wakes the model with the answer.
pub(crate) struct ParkedQuestions<'a>(pub &'a Scope);

#[async_trait]
impl FinishCheck for ParkedQuestions<'_> {
    async fn complaint(&mut self, _: &mut Ending) -> Result<Option<String>, Halt> {
        let Scope { services, turn, .. } = self.0;
        if !turn.parking.is_in_use() {
            return Ok(None);
        }
        services.hub.set_stalled(true);
        let woken = async {
            tokio::select! {
                () = turn.parking.answered() => {}
                () = turn.steered() => {}
            }
        };
        let woken = turn.interruptible(woken).await;
        services.hub.set_stalled(false);
        woken.map(|()| Some("The user is back. Go on.".into()))
    }
}

/// Sends the model back once if it has worked, and left tasks open on its list.
pub(crate) struct OpenTasks<'a> {
    pub scope: &'a Scope,
    pub has_nudged: bool,
}

#[async_trait]
impl FinishCheck for OpenTasks<'_> {
    async fn complaint(&mut self, _: &mut Ending) -> Result<Option<String>, Halt> {
        let conversation = &self.scope.conversation;
        let mut items = conversation.todos();
        items.retain(|item| item.status != TodoStatus::Completed);
        // A plan's tasks are open by design, and an answer to a passing question is no work on the list.
        let has_worked = || {
            let messages = conversation.context().messages;
            messages
                .iter()
                .rev()
                .take_while(|message| !message.is_prompt())
                .any(|message| matches!(**message, Message::Tool(_)))
        };
        if self.has_nudged || items.is_empty() || self.scope.settings().mode() == Mode::Plan || !has_worked()
        {
            return Ok(None);
        }
        self.has_nudged = true;
        Ok(Some(format!(
            "These tasks on your list are still open:\n{}Do them, or update the list and say why they are left. Then give your final answer, whole.",
            Details::Todos { items }
        )))
    }
}
