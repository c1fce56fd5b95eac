use std::sync::Arc;

use nur_model::{
    CancellationToken, Delta, Message, Model, ModelError, Part, Purpose, Reply, Request, Stop, UserKind,
};
use nur_protocol::{Event, Level, StopReason};

use crate::{Compactor, Gate, History, Overflow, repetition::Repetition};

/// A compactor that cannot make a request fit in this many tries never will.
const MAX_OVERFLOWS: u32 = 3;
/// How often in a row a reply that ran out of room is asked to go on.
const MAX_CONTINUATIONS: u32 = 3;
const CONTINUE: &str = "Your reply was cut off by the output limit. Continue from exactly where it stopped.";

/// One conversation at work.
pub struct Agent<'a> {
    pub model: &'a dyn Model,
    pub history: &'a dyn History,
    pub compactor: &'a dyn Compactor,
    pub gate: &'a dyn Gate,
    /// Receives the model's progress. The gate reports calls itself.
    pub emit: &'a (dyn Fn(Event) + Sync),
    pub purpose: Purpose,
    pub cancel: CancellationToken,
    /// How many more replies may be asked for.
    pub turns_left: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// The last thing that the model said.
    pub answer: String,
    /// Why the loop stopped before the model had finished, if it did.
    pub halt: Option<Halt>,
}

/// A reason to stop early, with one line for the person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Halt {
    pub reason: StopReason,
    pub message: String,
}

impl Halt {
    pub fn new(reason: StopReason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string() }
    }

    pub fn error(message: impl ToString) -> Self {
        Self::new(StopReason::Error, message)
    }

    pub fn interrupted() -> Self {
        Self::new(StopReason::Interrupted, "Interrupted.")
    }
}

impl From<ModelError> for Halt {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Budget(message) => Self::new(StopReason::Budget, message),
            other => Self::error(other),
        }
    }
}

impl Agent<'_> {
    /// Works on the history until the model has finished or something stops it.
    pub async fn run(&mut self) -> Ending {
        let mut answer = String::new();
        let halt = self.steps(&mut answer).await.err();
        Ending { answer, halt }
    }

    async fn steps(&mut self, answer: &mut String) -> Result<(), Halt> {
        let mut repetition = Repetition::default();
        let mut continuations = 0;
        loop {
            self.take_turn()?;
            self.history.admit_waiting().await?;
            let reply = self.ask().await?;
            if continuations == 0 {
                answer.clear();
            }
            answer.push_str(&reply.text());
            let (stop, calls) = (reply.stop, reply.calls().cloned().collect::<Vec<_>>());
            self.history.append(Arc::new(Message::Assistant(reply)))?;
            (self.emit)(Event::ReplyEnded);

            continuations = if calls.is_empty() && stop == Stop::Length { continuations + 1 } else { 0 };
            match stop {
                Stop::Refusal => {
                    return Err(Halt::error("The model declined to go on. Rephrase the request."));
                }
                _ if !calls.is_empty() => {
                    let step = self.run_calls(&calls, stop).await?;
                    if let Some(warning) = repetition.observe(step)? {
                        self.note(&warning)?;
                    }
                }
                Stop::Length if continuations <= MAX_CONTINUATIONS => self.note(CONTINUE)?,
                Stop::Length => return Err(Halt::error("The model keeps running into its output limit.")),
                Stop::Paused => {}
                Stop::Complete if self.history.admit_waiting().await? => {}
                Stop::Complete => {
                    if answer.trim().is_empty() {
                        let text = "The model finished without an answer.".into();
                        (self.emit)(Event::Notice { level: Level::Warning, text });
                    }
                    return Ok(());
                }
            }
        }
    }

    fn take_turn(&mut self) -> Result<(), Halt> {
        if self.cancel.is_cancelled() {
            return Err(Halt::interrupted());
        }
        let spent = || Halt::new(StopReason::MaxTurns, "Stopped at the limit on turns (`max_turns`).");
        self.turns_left = self.turns_left.checked_sub(1).ok_or_else(spent)?;
        Ok(())
    }

    /// Gets one reply. What an interrupted one had said is kept, since the person has read it.
    async fn ask(&self) -> Result<Reply, Halt> {
        let mut said = String::new();
        if let Some(reply) = self.cancel.run_until_cancelled(self.ask_within_window(&mut said)).await {
            return reply;
        }
        if !said.trim().is_empty() {
            let partial = Reply { parts: vec![Part::Text { text: said, raw: None }], ..Reply::default() };
            self.history.append(Arc::new(Message::Assistant(partial)))?;
        }
        Err(Halt::interrupted())
    }

    async fn ask_within_window(&self, said: &mut String) -> Result<Reply, Halt> {
        let mut overflow = None;
        let mut earlier = 0;
        loop {
            self.compactor.make_room(overflow.take()).await?;
            let conversation = self.history.conversation();
            let request = Request {
                system: &conversation.system,
                tools: &conversation.tools,
                messages: &conversation.messages,
                purpose: self.purpose,
            };
            match self.model.reply(request, &mut |delta| (self.emit)(progress(delta, said))).await {
                Err(ModelError::Overflow { message, window }) if earlier < MAX_OVERFLOWS => {
                    overflow = Some(Overflow { message, window, earlier });
                    earlier += 1;
                }
                reply => return Ok(reply?),
            }
        }
    }

    fn note(&self, text: &str) -> Result<(), Halt> {
        self.history.append(Arc::new(Message::user(UserKind::Note, text)))
    }
}

fn progress(delta: Delta, said: &mut String) -> Event {
    match delta {
        Delta::Text(text) => {
            said.push_str(&text);
            Event::Text { text }
        }
        Delta::Reasoning(text) => Event::Reasoning { text },
        Delta::Retry { attempt, max_attempts, delay, reason } => {
            said.clear();
            Event::Retry { attempt, max_attempts, delay_ms: delay.as_millis() as u64, reason }
        }
        Delta::Warning(text) => Event::Notice { level: Level::Warning, text },
    }
}
