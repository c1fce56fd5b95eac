//! One session, as the editor sees it.

use std::{collections::VecDeque, time::Duration};

use agent_client_protocol::{
    Error, ErrorCode, Result,
    v1::{Responder, schema as acp},
};
use nur_model::{Answer, Question};
use nur_protocol::{Connection, Event, Input, Op, Outcome, StopReason};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};

use crate::{client::Client, pickers::Pickers, questions::Asker, updates::Updates};

/// How long a new session waits for its list of models. A later one comes as an update.
const MODELS_WAIT: Duration = Duration::from_millis(250);
/// Far more than an editor sends before the session has taken any.
const MAX_WAITING_REQUESTS: usize = 1024;
/// Of what is said between turns, only this many of the latest messages wait for the next turn.
const MAX_HELD_MESSAGES: usize = 1024;

pub(crate) enum Request {
    Prompt(Input, Responder<acp::PromptResponse>),
    SetMode(acp::SessionModeId, Responder<acp::SetSessionModeResponse>),
    SetOption(acp::SetSessionConfigOptionRequest, Responder<acp::SetSessionConfigOptionResponse>),
    Cancel,
    Close,
}

/// How a session comes to be open.
pub(crate) enum Start {
    New,
    /// With its conversation replayed.
    Load(acp::SessionId),
    /// The editor still has the conversation.
    Resume(acp::SessionId),
}

impl Start {
    pub(crate) fn id(&self) -> Option<&acp::SessionId> {
        match self {
            Self::New => None,
            Self::Load(id) | Self::Resume(id) => Some(id),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Handle(mpsc::Sender<Request>);

impl Handle {
    /// A place in the session's queue.
    pub(crate) fn reserve(&self) -> Result<mpsc::OwnedPermit<Request>> {
        let refusal =
            format!("{MAX_WAITING_REQUESTS} requests are waiting for this session; wait for its answers.");
        self.0.clone().try_reserve_owned().map_err(|_| Error::new(ErrorCode::INVALID_REQUEST, refusal))
    }

    /// Waits for a place, for what has no response to refuse it with.
    pub(crate) async fn send(&self, request: Request) {
        let _ = self.0.send(request).await;
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    /// Returns once the session is saved and its children have ended.
    pub(crate) async fn close(self) {
        self.send(Request::Close).await;
        self.0.closed().await;
    }
}

struct Turn {
    responder: Responder<acp::PromptResponse>,
    cancelled: bool,
}

struct Answered {
    id: u64,
    answer: Answer,
    /// The call that waited for it.
    call_id: Option<String>,
}

pub(crate) struct SessionTask {
    pub(crate) pickers: Pickers,
    session: Connection,
    requests: mpsc::Receiver<Request>,
    updates: Updates,
    asker: Asker,
    turn: Option<Turn>,
    /// What was said or asked between turns.
    held: VecDeque<Event>,
    questions: JoinSet<Answered>,
}

impl SessionTask {
    /// Returns when a loaded conversation has been replayed, which the protocol wants before the response.
    pub(crate) async fn open(
        mut session: Connection,
        start: &Start,
        client: Client,
        can: &acp::ClientCapabilities,
    ) -> Result<(Self, Handle)> {
        let info = match session.events.recv().await {
            Some(Event::Session(info)) => info,
            Some(Event::Done(Outcome { error: Some(error), .. })) => {
                return Err(Error::new(ErrorCode::INTERNAL_ERROR, error));
            }
            _ => return Err(ended()),
        };
        let id = start.id().cloned().unwrap_or_else(|| info.session_id.clone().into());
        let has_forms = can.elicitation.as_ref().is_some_and(|elicitation| elicitation.form.is_some());
        let (handle, requests) = mpsc::channel(MAX_WAITING_REQUESTS);
        let mut task = Self {
            pickers: Pickers::new(&info),
            session,
            requests,
            updates: Updates::new(client.clone(), id.clone(), info.cwd),
            asker: Asker { client, session: id, has_forms },
            turn: None,
            held: VecDeque::new(),
            questions: JoinSet::new(),
        };
        task.read_until(start, |event| *event == Event::Ready).await?;
        task.send(Op::ListModels);
        let listed = task.read_until(start, |event| matches!(event, Event::Models { .. }));
        timeout(MODELS_WAIT, listed).await.unwrap_or(Ok(()))?;
        Ok((task, Handle(handle)))
    }

    /// Until it has the response, the editor takes no update but a replay.
    async fn read_until(&mut self, start: &Start, is_last: fn(&Event) -> bool) -> Result<()> {
        loop {
            let event = self.session.events.recv().await.ok_or_else(ended)?;
            let is_last = is_last(&event);
            match event {
                Event::Status(status) => {
                    self.updates.mode = status.mode;
                    self.pickers.follow(&status);
                }
                Event::Models { models } => self.pickers.models = models,
                Event::Replay { .. } if matches!(start, Start::Resume(_)) => {}
                Event::Replay { .. } => self.updates.show(event),
                Event::Completions { .. }
                | Event::Ask { .. }
                | Event::Withdrawn { .. }
                | Event::Notice { .. }
                | Event::Report { .. } => self.hold(event),
                _ => {}
            }
            if is_last {
                return Ok(());
            }
        }
    }

    pub(crate) fn id(&self) -> acp::SessionId {
        self.asker.session.clone()
    }

    pub(crate) async fn run(mut self) {
        self.release_held();
        loop {
            tokio::select! {
                Some(request) = self.requests.recv() => self.handle(request),
                Some(Ok(answered)) = self.questions.join_next() => self.answer(answered),
                event = self.session.events.recv() => match event {
                    Some(event) => self.take(event),
                    None => break,
                },
            }
        }
        self.finish(Ok(acp::StopReason::Cancelled));
    }

    /// A response fails only when the editor has gone.
    fn handle(&mut self, request: Request) {
        match request {
            Request::Prompt(_, responder) if self.turn.is_some() => {
                let busy =
                    Error::new(ErrorCode::INVALID_REQUEST, "A prompt is running; cancel it or wait for it.");
                let _ = responder.respond_with_error(busy);
            }
            Request::Prompt(input, responder) => {
                if let Err(error) = self.pass_on(Ok(Op::Submit(input))) {
                    let _ = responder.respond_with_error(error);
                    return;
                }
                self.turn = Some(Turn { responder, cancelled: false });
                self.release_held();
            }
            Request::SetMode(name, responder) => {
                let chosen = self.update_pickers(|pickers| pickers.set_mode(&name.to_string()));
                let _ = responder
                    .respond_with_result(self.pass_on(chosen).map(|()| acp::SetSessionModeResponse::new()));
            }
            Request::SetOption(request, responder) => {
                let chosen = match request.value {
                    acp::SessionConfigOptionValue::ValueId { value } => {
                        self.pickers.set(&request.config_id.to_string(), &value.to_string())
                    }
                    _ => Err("Each option takes one of its listed values.".into()),
                };
                let response = acp::SetSessionConfigOptionResponse::new(self.pickers.options());
                let _ = responder.respond_with_result(self.pass_on(chosen).map(|()| response));
            }
            Request::Cancel => {
                if let Some(turn) = &mut self.turn {
                    turn.cancelled = true;
                    self.send(Op::Interrupt);
                }
            }
            Request::Close => self.send(Op::Shutdown),
        }
    }

    fn pass_on(&self, chosen: Result<Op, String>) -> Result<()> {
        let op = chosen.map_err(|message| Error::new(ErrorCode::INVALID_PARAMS, message))?;
        self.session.ops.send(op).map_err(|closed| Error::new(ErrorCode::INTERNAL_ERROR, closed.to_string()))
    }

    /// Tells the editor if the change shows in them.
    fn update_pickers<T>(&mut self, change: impl FnOnce(&mut Pickers) -> T) -> T {
        let before = self.pickers.clone();
        let result = change(&mut self.pickers);
        if self.pickers != before {
            self.updates.send(acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(
                self.pickers.options(),
            )));
        }
        result
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Withdrawn { id } => {
                self.held.retain(|held| !matches!(held, Event::Ask { id: asked, .. } if *asked == id));
                self.questions = JoinSet::new();
            }
            Event::Ask { .. } | Event::Notice { .. } | Event::Report { .. } if self.turn.is_none() => {
                self.hold(event)
            }
            Event::Ask { id, question } => self.ask(id, question),
            // The cancel came while the prompt was still waiting for the session to open.
            Event::Started if self.turn.as_ref().is_some_and(|turn| turn.cancelled) => {
                self.send(Op::Interrupt)
            }
            // The editor shows the prompt itself.
            Event::User { .. } => {}
            Event::Models { models } => self.update_pickers(|pickers| pickers.models = models),
            Event::Status(ref status) => {
                self.update_pickers(|pickers| pickers.follow(status));
                self.updates.show(event);
            }
            Event::Done(outcome) => {
                let ending = self.ending(outcome);
                self.finish(ending);
            }
            other => self.updates.show(other),
        }
    }

    fn ask(&mut self, id: u64, question: Question) {
        let call_id = match &question {
            Question::Approval { call_id, .. } if self.updates.has_call(call_id) => {
                self.updates.set_status(call_id, acp::ToolCallStatus::Pending);
                Some(call_id.clone())
            }
            _ => None,
        };
        let asker = self.asker.clone();
        self.questions.spawn(async move {
            Answered { id, answer: asker.ask(id, question, call_id.as_deref()).await, call_id }
        });
    }

    fn answer(&mut self, Answered { id, answer, call_id }: Answered) {
        if let Some(call_id) = call_id.filter(|_| !matches!(answer, Answer::No(_) | Answer::Dismissed)) {
            self.updates.set_status(&call_id, acp::ToolCallStatus::InProgress);
        }
        self.send(Op::Answer { id, answer });
    }

    fn ending(&mut self, Outcome { stop_reason, error, .. }: Outcome) -> Result<acp::StopReason> {
        let reason = match stop_reason {
            StopReason::Interrupted => return Ok(acp::StopReason::Cancelled),
            StopReason::Invalid => {
                return Err(Error::new(ErrorCode::INVALID_PARAMS, error.unwrap_or_default()));
            }
            StopReason::Error => {
                return Err(Error::new(ErrorCode::INTERNAL_ERROR, error.unwrap_or_default()));
            }
            StopReason::Done | StopReason::NeedsYou | StopReason::Repetition | StopReason::ChecksFailed => {
                acp::StopReason::EndTurn
            }
            StopReason::MaxTurns => acp::StopReason::MaxTurnRequests,
            StopReason::Budget | StopReason::ContextFull => acp::StopReason::MaxTokens,
            StopReason::Blocked => acp::StopReason::Refusal,
        };
        if let Some(error) = error {
            self.updates.paragraph(&error);
        }
        Ok(reason)
    }

    fn finish(&mut self, ending: Result<acp::StopReason>) {
        if let Some(Turn { responder, cancelled }) = self.turn.take() {
            self.updates.end_turn();
            let ending = if cancelled { Ok(acp::StopReason::Cancelled) } else { ending };
            let _ = responder.respond_with_result(ending.map(acp::PromptResponse::new));
        }
    }

    fn hold(&mut self, event: Event) {
        let is_message = |held: &Event| matches!(held, Event::Notice { .. } | Event::Report { .. });
        if self.held.len() >= MAX_HELD_MESSAGES
            && let Some(oldest) = self.held.iter().position(is_message)
        {
            self.held.remove(oldest);
        }
        self.held.push_back(event);
    }

    fn release_held(&mut self) {
        for event in std::mem::take(&mut self.held) {
            self.take(event);
        }
    }

    fn send(&self, op: Op) {
        let _ = self.session.ops.send(op);
    }
}

fn ended() -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, "The session ended as it began.")
}
