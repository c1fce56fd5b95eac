use std::{convert::Infallible, sync::Arc};

use nur_model::{
    CancellationToken, Delta, Message, Model, ModelError, Part, Purpose, Reply, Request, Retry, Stop,
    UserKind,
};
use nur_protocol::{Event, Level, StopReason};

use crate::{
    calls::Calls,
    halt::{Fault, Halt},
    repetition::{Exchange, Repetition},
    seams::{Compactor, Conversation, Ending, FinishCheck, Gate, History, Overflow},
};

/// A compactor that cannot make a request fit in this many tries never will.
const MAX_OVERFLOWS: u32 = 3;
/// How often in a row a reply that ran out of room is asked to go on.
const MAX_CONTINUATIONS: u32 = 3;
const CONTINUE: &str = "Your reply was cut off by the output limit. Continue from exactly where it stopped.";

/// How often in a row an empty reply is asked for again.
const MAX_EMPTY_REPLIES: u32 = 3;
const NOT_EMPTY: &str = "Your reply was empty. Go on with the task, or give your final answer.";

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

impl Agent<'_> {
    /// Works on the history until the model has finished or something stops it.
    pub async fn run(&mut self) -> Ending {
        let mut answer = String::new();
        let halt = self.steps(&mut answer).await.err();
        Ending { answer, structured: None, halt }
    }

    /// As [`run`](Self::run), but the first of `checks` that has a complaint sends the model back to work.
    pub async fn run_until_accepted(&mut self, checks: &mut [Box<dyn FinishCheck + '_>]) -> Ending {
        loop {
            let mut ending = self.run().await;
            if ending.halt.is_some() {
                return ending;
            }
            match self.send_back(checks, &mut ending).await {
                Ok(true) => {}
                accepted => return Ending { halt: accepted.err(), ..ending },
            }
        }
    }

    async fn send_back(
        &self,
        checks: &mut [Box<dyn FinishCheck + '_>],
        ending: &mut Ending,
    ) -> Result<bool, Halt> {
        for check in checks {
            if let Some(complaint) = check.complaint(ending).await? {
                tracing::debug!(complaint, "a check sent the model back");
                return self.note(&complaint).map(|()| true);
            }
        }
        Ok(false)
    }

    async fn steps(&mut self, answer: &mut String) -> Result<(), Halt> {
        let mut repetition = Repetition::default();
        let mut continuations = 0;
        let mut empty_replies = 0;
        loop {
            self.take_turn()?;
            self.history.admit_waiting().await?;
            let reply = self.ask().await?;
            let said = reply.text();
            let is_silent = said.trim().is_empty() && continuations == 0;
            if is_silent && reply.stop == Stop::Complete && reply.calls().next().is_none() {
                empty_replies += 1;
                self.ask_again(empty_replies)?;
                continue;
            }
            empty_replies = 0;
            // The last words are kept through silent steps, for a run that a limit stops.
            if continuations > 0 {
                answer.push_str(&said);
            } else if !is_silent || reply.calls().next().is_none() {
                *answer = said;
            }
            let stop = reply.stop;
            let calls: Vec<_> = reply.calls().cloned().collect();
            tracing::debug!(?stop, calls = calls.len(), usage = ?reply.usage, "the model replied");
            let asked = self.history.conversation();
            self.history.append(Arc::new(Message::Assistant(reply)))?;
            (self.emit)(Event::ReplyEnded);

            continuations = if calls.is_empty() && stop == Stop::Length { continuations + 1 } else { 0 };
            match stop {
                Stop::Refusal => return Err(Fault::Declined.into()),
                _ if !calls.is_empty() => {
                    let runner = Calls {
                        gate: self.gate,
                        history: self.history,
                        emit: self.emit,
                        cancel: &self.cancel,
                    };
                    let step = tokio::select! {
                        biased;
                        step = runner.run(&calls, stop) => step?,
                        never = self.keep_cache_warm(&asked) => match never {},
                    };
                    let is_parked = step.iter().any(Exchange::is_parked);
                    match repetition.observe(step, self.gate.has_live_jobs()) {
                        Ok(None) => {}
                        Ok(Some(warning)) => self.note(&warning)?,
                        // The model can do nothing more until the person has answered.
                        Err(_) if is_parked => return Ok(()),
                        Err(halt) => return Err(halt),
                    }
                }
                Stop::Length if continuations <= MAX_CONTINUATIONS => self.note(CONTINUE)?,
                Stop::Length => return Err(Fault::OutputLimit.into()),
                Stop::Paused => {}
                Stop::Complete if self.history.admit_waiting().await? => {}
                Stop::Complete => return Ok(()),
            }
        }
    }

    /// After an empty reply, which is not kept: some providers refuse a history that holds one.
    fn ask_again(&self, attempt: u32) -> Result<(), Halt> {
        if attempt > MAX_EMPTY_REPLIES {
            return Err(Fault::EmptyReply.into());
        }
        (self.emit)(Event::ReplyEnded);
        let text =
            format!("The model's reply was empty, so it is asked again ({attempt} of {MAX_EMPTY_REPLIES}).");
        (self.emit)(Event::Notice { level: Level::Warning, text });
        // The first may be a slip of the server's, which the same request mends.
        if attempt == 2 { self.note(NOT_EMPTY) } else { Ok(()) }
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
            let request = request(&conversation, self.purpose);
            let mut on_delta = |delta| {
                if let Some(event) = progress(delta, said) {
                    (self.emit)(event);
                }
            };
            match self.model.reply(request, &mut on_delta).await {
                Err(ModelError::Overflow { message, window }) if earlier < MAX_OVERFLOWS => {
                    overflow = Some(Overflow { message, window, earlier });
                    earlier += 1;
                }
                reply => return Ok(reply?),
            }
        }
    }

    /// Repeats the last request during a long call, for as long as the model finds that it pays.
    async fn keep_cache_warm(&self, asked: &Conversation) -> Infallible {
        loop {
            self.model.cache_expiring(request(asked, self.purpose)).await;
            if let Err(error) = self.model.reply(request(asked, Purpose::KeepWarm), &mut |_| {}).await {
                tracing::debug!(%error, "the cache is left to expire");
                return std::future::pending().await;
            }
        }
    }

    fn note(&self, text: &str) -> Result<(), Halt> {
        self.history.append(Arc::new(Message::user(UserKind::Note, text)))
    }
}

fn request(conversation: &Conversation, purpose: Purpose) -> Request<'_> {
    let Conversation { system, tools, messages } = conversation;
    Request { system, tools, messages, purpose }
}

fn progress(delta: Delta, said: &mut String) -> Option<Event> {
    Some(match delta {
        Delta::Text(text) => {
            said.push_str(&text);
            Event::Text { text }
        }
        Delta::Reasoning(text) => Event::Reasoning { text },
        Delta::Retry(Retry { attempt, max_attempts, delay, remaining, reason }) => {
            said.clear();
            let remaining_ms = remaining.map(|time| time.as_millis() as u64);
            Event::Retry { attempt, max_attempts, delay_ms: delay.as_millis() as u64, remaining_ms, reason }
        }
        Delta::Warning(text) => Event::Notice { level: Level::Warning, text },
        Delta::Charge(_) => return None,
    })
}
