//! One session, as the editor sees it.

use std::collections::VecDeque;

use agent_client_protocol::{
    Error, ErrorCode, Result,
    v1::{Responder, schema as acp},
};
use nur_protocol::{Connection, Event, Input, Mode, Op, Outcome, StopReason};
use tokio::{sync::mpsc, task::JoinSet};

use crate::{Link, questions::Asker, updates::Updates};

pub(crate) enum Order {
    Prompt(Input, Responder<acp::PromptResponse>),
    SetMode(acp::SessionModeId, Responder<acp::SetSessionModeResponse>),
    Cancel,
    Close,
}

#[derive(Clone)]
pub(crate) struct Handle(mpsc::UnboundedSender<Order>);

impl Handle {
    pub(crate) fn order(&self, order: Order) {
        let _ = self.0.send(order);
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    /// Returns once the session is saved and its children have ended.
    pub(crate) async fn close(self) {
        self.order(Order::Close);
        self.0.closed().await;
    }
}

struct Turn {
    responder: Responder<acp::PromptResponse>,
    cancelled: bool,
}

pub(crate) struct Thread {
    session: Connection,
    orders: mpsc::UnboundedReceiver<Order>,
    updates: Updates,
    asker: Asker,
    modes: Vec<Mode>,
    turn: Option<Turn>,
    /// What was said or asked between turns.
    held: VecDeque<Event>,
    questions: JoinSet<()>,
}

impl Thread {
    /// Returns when a loaded conversation has been replayed, which the protocol wants before the response.
    pub(crate) async fn open(
        mut session: Connection,
        loaded: Option<acp::SessionId>,
        link: Link,
        client: &acp::ClientCapabilities,
    ) -> Result<(Self, Handle)> {
        let Some(Event::Session(info)) = session.events.recv().await else { return Err(ended()) };
        let id = loaded.unwrap_or_else(|| info.session_id.into());
        let has_forms = client.elicitation.as_ref().is_some_and(|can| can.form.is_some());
        let (handle, orders) = mpsc::unbounded_channel();
        let mut thread = Self {
            session,
            orders,
            updates: Updates::new(link.clone(), id.clone(), info.cwd),
            asker: Asker { link, session: id, has_forms },
            modes: info.modes,
            turn: None,
            held: VecDeque::new(),
            questions: JoinSet::new(),
        };
        loop {
            match thread.session.events.recv().await.ok_or_else(ended)? {
                Event::Status(status) => thread.updates.mode = status.mode,
                replay @ Event::Replay { .. } => thread.updates.show(replay),
                Event::Ready => return Ok((thread, Handle(handle))),
                commands @ Event::Completions { .. } => thread.held.push_front(commands),
                other => thread.held.push_back(other),
            }
        }
    }

    pub(crate) fn id(&self) -> acp::SessionId {
        self.asker.session.clone()
    }

    pub(crate) fn modes(&self) -> acp::SessionModeState {
        let modes = self.modes.iter().map(|mode| acp::SessionMode::new(mode.to_string(), mode.to_string()));
        acp::SessionModeState::new(self.updates.mode.to_string(), modes.collect())
    }

    pub(crate) async fn run(mut self) {
        self.release_held();
        loop {
            tokio::select! {
                Some(order) = self.orders.recv() => self.obey(order),
                Some(_) = self.questions.join_next() => {}
                event = self.session.events.recv() => match event {
                    Some(event) => self.take(event),
                    None => break,
                },
            }
        }
        self.finish(Ok(acp::StopReason::Cancelled));
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Prompt(_, responder) if self.turn.is_some() => {
                let busy =
                    Error::new(ErrorCode::INVALID_REQUEST, "A prompt is running; cancel it or wait for it.");
                let _ = responder.respond_with_error(busy);
            }
            Order::Prompt(input, responder) => {
                self.turn = Some(Turn { responder, cancelled: false });
                self.send(Op::Submit(input));
                self.release_held();
            }
            Order::SetMode(name, responder) => {
                let _ = match name.to_string().parse() {
                    Ok(mode) => {
                        self.send(Op::SetMode(mode));
                        responder.respond(acp::SetSessionModeResponse::new())
                    }
                    Err(_) => {
                        let names: Vec<_> = self.modes.iter().map(Mode::to_string).collect();
                        let message = format!("There is no mode `{name}`; choose from {}.", names.join(", "));
                        responder.respond_with_error(Error::new(ErrorCode::INVALID_PARAMS, message))
                    }
                };
            }
            Order::Cancel => {
                if let Some(turn) = &mut self.turn {
                    turn.cancelled = true;
                    self.send(Op::Interrupt);
                }
            }
            Order::Close => self.send(Op::Shutdown),
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Withdrawn { id } => {
                self.held.retain(|held| !matches!(held, Event::Ask { id: asked, .. } if *asked == id));
                self.questions.abort_all();
            }
            Event::Ask { .. } | Event::Notice { .. } | Event::Report { .. } if self.turn.is_none() => {
                self.held.push_back(event)
            }
            Event::Ask { id, question } => {
                let (asker, ops) = (self.asker.clone(), self.session.ops.clone());
                self.questions.spawn(async move {
                    let _ = ops.send(Op::Answer { id, answer: asker.ask(id, question).await });
                });
            }
            // The cancel came while the prompt was still waiting for the session to open.
            Event::Started if self.turn.as_ref().is_some_and(|turn| turn.cancelled) => {
                self.send(Op::Interrupt)
            }
            // The editor shows the prompt itself.
            Event::User { .. } => {}
            Event::Done(outcome) => {
                let ending = self.ending(outcome);
                self.finish(ending);
            }
            other => self.updates.show(other),
        }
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
            StopReason::Done | StopReason::Repetition | StopReason::ChecksFailed => acp::StopReason::EndTurn,
            StopReason::MaxTurns => acp::StopReason::MaxTurnRequests,
            StopReason::Budget | StopReason::ContextFull => acp::StopReason::MaxTokens,
            StopReason::Blocked => acp::StopReason::Refusal,
        };
        error.iter().for_each(|error| self.updates.paragraph(error));
        Ok(reason)
    }

    fn finish(&mut self, ending: Result<acp::StopReason>) {
        if let Some(Turn { responder, cancelled }) = self.turn.take() {
            self.updates.end_turn();
            let ending = if cancelled { Ok(acp::StopReason::Cancelled) } else { ending };
            let _ = responder.respond_with_result(ending.map(acp::PromptResponse::new));
        }
    }

    fn release_held(&mut self) {
        std::mem::take(&mut self.held).into_iter().for_each(|event| self.take(event));
    }

    fn send(&self, op: Op) {
        let _ = self.session.ops.send(op);
    }
}

fn ended() -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, "The session ended as it began.")
}
