//! The journal, as the main agent's history.

use std::sync::Arc;

use nur_agent::{Conversation, Halt, History};
use nur_model::{Details, Message, Todo, ToolResult, UserKind, async_trait};
use nur_protocol::Event;

use crate::{attachments, briefing, session::Session};

const TODOS: &str = "todos";

pub(crate) struct MainHistory<'a>(pub &'a Arc<Session>);

impl MainHistory<'_> {
    pub(crate) fn admit_notes(&self) -> Result<(), Halt> {
        briefing::add_deeper_instructions(self.0)?;
        self.0.tell_mode()?;
        self.0.inbox.take_notes().try_for_each(|note| self.0.append(note))
    }
}

#[async_trait]
impl History for MainHistory<'_> {
    fn conversation(&self) -> Conversation {
        self.0.conversation()
    }

    fn append(&self, message: Arc<Message>) -> Result<(), Halt> {
        self.0.append(message)
    }

    async fn admit_waiting(&self) -> Result<bool, Halt> {
        let session = self.0;
        let mut steered = false;
        for input in session.inbox.take_steering() {
            session.remember_typed(&input);
            session.emit(Event::User { text: input.text.clone() });
            match attachments::message(session, UserKind::Steer, input).await {
                Ok(message) => steered = session.append(Message::User(message)).map(|()| true)?,
                Err(refusal) => session.warn(refusal),
            }
        }
        self.admit_notes()?;
        Ok(steered)
    }
}

impl Session {
    pub(crate) fn id(&self) -> String {
        self.journal.lock().id().into()
    }

    pub(crate) fn append(&self, message: impl Into<Arc<Message>>) -> Result<(), Halt> {
        let (message, mut journal) = (message.into(), self.journal.lock());
        journal.append(message.clone()).map_err(Halt::error)?;
        match &*message {
            Message::Tool(ToolResult { details: Some(Details::Todos { items }), .. }) => {
                journal.set_value(TODOS, items).map_err(Halt::error)
            }
            _ => Ok(()),
        }
    }

    /// The task list, which outlasts compaction and resuming, and goes back with a rewind.
    pub(crate) fn todos(&self) -> Vec<Todo> {
        self.journal.lock().value(TODOS).unwrap_or_default()
    }

    pub(crate) fn conversation(&self) -> Conversation {
        let journal = self.journal.lock();
        let (system, tools) =
            journal.setup().map(|setup| (setup.system.clone(), setup.tools.clone())).unwrap_or_default();
        Conversation { system, tools, messages: journal.messages().to_vec() }
    }
}
