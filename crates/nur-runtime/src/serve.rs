//! Taking the views' operations in order: one submission is at work at a time.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use nur_agent::Halt;
use nur_hook_runner::{Attention, HookRunner};
use nur_hub::Role;
use nur_model::{CancellationToken, Question};
use nur_protocol::{Event, EventSender, Input, Op, Outcome};
use nur_state::{announce, jobs};
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinHandle, JoinSet},
};

use crate::{
    lifecycle, meter,
    scope::{Next, Scope, Timing},
    submission::{Finished, Kind, Submission, internal_error},
};

/// More notifications than this at once would tell nobody anything more.
const MAX_WAITING_NOTIFICATIONS: usize = 16;
/// Queued ones and steering together.
const MAX_WAITING_MESSAGES: usize = 200;
/// How long the hook that tells of the end may hold up the exit.
const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(10);

/// A view that wants to join.
pub(crate) struct Joiner {
    pub events: EventSender,
    pub role: Role,
}

struct Server {
    /// Its turn is that of the work in hand, or of the next.
    scope: Scope,
    work: Option<JoinHandle<Finished>>,
    is_opening: bool,
    queue: VecDeque<Submission>,
    /// Commands that run beside the work.
    asides: JoinSet<Result<Next, Halt>>,
    /// `Notification` hooks, which nothing waits for.
    notifying: JoinSet<()>,
    /// It has been told to end when the work is done and nobody looks.
    is_detached: bool,
    exits: bool,
}

pub(crate) async fn serve(
    scope: Scope,
    opening: impl Future<Output = Scope> + Send + 'static,
    mut ops: mpsc::Receiver<Op>,
    mut joiners: mpsc::Receiver<Joiner>,
) {
    let services = scope.services.clone();
    let mut settings = services.settings.changes();
    let (notify, mut notifications) = mpsc::channel(MAX_WAITING_NOTIFICATIONS);
    services.hub.listen(move |event| {
        if let Event::Ask { question, .. } = event {
            let is_approval = matches!(question, Question::Approval { .. });
            let attention = if is_approval { Attention::Approval } else { Attention::Question };
            let _ = notify.try_send((attention, question.headline()));
        }
    });
    let work = tokio::spawn(async { Finished::from(opening.await) });
    let mut server = Server {
        scope,
        work: Some(work),
        is_opening: true,
        queue: VecDeque::new(),
        asides: JoinSet::new(),
        notifying: JoinSet::new(),
        is_detached: false,
        exits: false,
    };
    while !server.exits {
        tokio::select! {
            // Finished work is noticed first, so that what follows its `Done` finds the session idle.
            biased;
            Some(finished) = OptionFuture::from(server.work.as_mut()) => {
                server.take_over(finished);
                server.begin_next();
            }
            Some(aside) = server.asides.join_next() => server.end_aside(aside),
            () = settings.next() => announce::status(&services, &server.scope.conversation),
            () = server.scope.conversation.shell().jobs_changed(), if services.hub.is_watched() => {
                announce::status(&services, &server.scope.conversation);
            }
            () = services.mcp.changed() => server.scope.announce_completions(),
            Some((attention, message)) = notifications.recv() => server.notify(attention, message),
            Some(_) = server.notifying.join_next() => {}
            Some(Joiner { events, role }) = joiners.recv() => lifecycle::admit(&server.scope, events, role),
            op = ops.recv() => server.obey(op.unwrap_or(Op::Shutdown)),
            () = services.hub.unwatched(), if server.has_no_purpose() => server.exits = true,
        }
    }
    server.scope.turn.cancel.cancel();
    server.asides.shutdown().await;
    if let Some(finished) = OptionFuture::from(server.work.take()).await {
        server.take_over(finished);
    }
    let _ = tokio::time::timeout(NOTIFICATION_TIMEOUT, server.notifying.join_all()).await;
    lifecycle::close(&server.scope).await;
}

impl Server {
    fn obey(&mut self, op: Op) {
        let hub = self.scope.hub();
        match op {
            Op::Submit(input) | Op::Queue(input) if self.is_full() => {
                hub.warn(format!(
                    "{MAX_WAITING_MESSAGES} messages are waiting already, so this one was not sent."
                ));
                hub.emit(Event::Draft { text: input.text });
            }
            Op::Submit(input) => self.submit(input),
            Op::Queue(input) => self.enqueue(Submission::read(&self.scope, input)),
            Op::SetModel(name) => self.set("model", &name),
            Op::SetEffort(level) => self.set("reasoning_effort", &level),
            Op::ListModels => drop(tokio::spawn(announce::models(
                self.scope.services.clone(),
                self.scope.conversation.id().into(),
            ))),
            Op::Review { id, action } => {
                let hub = hub.clone();
                let history = nur_rewind::history(self.scope.places());
                let tasks = nur_task::Store::new(&self.scope.places().data_home);
                tokio::task::spawn_blocking(move || {
                    let in_task = tasks.act_in_review(&id, &action);
                    hub.emit(in_task.unwrap_or_else(|| nur_rewind::review::act(&history, &id, &action)))
                });
            }
            Op::Interrupt => self.interrupt(),
            Op::Answer { id, answer } => hub.answer(id, answer),
            Op::SetMode(mode) => self.scope.settings().set_mode(mode).unwrap_or_else(|error| hub.warn(error)),
            Op::Detach => self.detach(),
            Op::Typing => meter::connect_early(&self.scope),
            Op::Background => self.scope.services.shells.send_to_background(),
            Op::Terminal(op) => self.scope.services.shells.obey(op),
            Op::Shutdown => self.exits = true,
        }
    }

    fn submit(&mut self, input: Input) {
        let submission = Submission::read(&self.scope, input);
        // A prompt may depend on a command before it, such as `/model`.
        let follows_command = self.queue.iter().any(|queued| !matches!(queued.kind, Kind::Prompt));
        match submission.kind {
            _ if self.work.is_none() || self.is_opening => self.enqueue(submission),
            Kind::Prompt if !follows_command => self.scope.turn.steer(submission.input),
            Kind::Command { command, arguments } if command.timing == Timing::Anytime => {
                let scope = self.scope.clone();
                self.asides.spawn(async move { (command.run)(&scope, &arguments).await });
            }
            _ => self.enqueue(submission),
        }
    }

    fn is_full(&self) -> bool {
        self.queue.len() + self.scope.turn.unread_steering() >= MAX_WAITING_MESSAGES
    }

    fn enqueue(&mut self, submission: Submission) {
        if self.work.is_none() {
            return self.begin(submission);
        }
        self.queue.push_back(submission);
        self.announce_queue();
    }

    fn announce_queue(&self) {
        if self.scope.hub().is_watched() {
            let texts = self.queue.iter().map(|queued| queued.input.text.clone()).collect();
            self.scope.hub().emit(Event::Queued { texts });
        }
    }

    fn set(&self, key: &str, value: &str) {
        self.scope
            .settings()
            .override_key("the editor", key, Some(value))
            .unwrap_or_else(|error| self.scope.hub().warn(error));
    }

    /// What was typed ahead goes back to the editor, since it may no longer be wanted.
    fn interrupt(&mut self) {
        self.asides.abort_all();
        if self.work.is_none() {
            return;
        }
        self.scope.turn.cancel.cancel();
        if !self.is_opening {
            let queued = self.queue.drain(..).map(|submission| submission.input);
            let typed: Vec<_> =
                self.scope.turn.take_steering().into_iter().chain(queued).map(|input| input.text).collect();
            if !typed.is_empty() {
                self.scope.hub().emit(Event::Draft { text: typed.join("\n") });
                self.announce_queue();
            }
        }
    }

    fn end_aside(&mut self, ended: Result<Result<Next, Halt>, JoinError>) {
        match ended {
            Ok(Ok(Next::Detach)) => self.detach(),
            Ok(Ok(next)) => self.exits |= matches!(next, Next::Exit),
            Ok(Err(halt)) => self.scope.hub().warn(halt),
            Err(error) if error.is_panic() => self.scope.hub().warn(internal_error()),
            Err(_) => {}
        }
    }

    /// Goes on from where a piece of work ended, with a new turn.
    fn take_over(&mut self, finished: Result<Finished, JoinError>) {
        self.work = None;
        match finished {
            Ok(Finished { scope, exits, detaches, news }) => {
                self.scope = scope;
                self.exits |= exits;
                if detaches {
                    self.detach();
                }
                if let Some(news) = news {
                    self.notify(Attention::Idle, news);
                }
            }
            Err(_) => self.recover(),
        }
        self.is_opening = false;
        // Steering that came too late to be read becomes a prompt of its own.
        for input in self.scope.turn.take_steering().into_iter().rev() {
            self.queue.push_front(Submission { input, kind: Kind::Prompt });
        }
        self.scope.turn = Arc::default();
        self.scope.services.sandboxes.judge_with(self.scope.approver());
    }

    /// After a panic that no submission caught. A session that did not open may lack its hooks, so it ends.
    fn recover(&mut self) {
        let halt = if self.is_opening {
            Halt::error("nur hit an internal error as the session opened.")
        } else {
            internal_error()
        };
        self.exits |= self.is_opening;
        self.scope.hub().emit(Event::Done(Outcome {
            session_id: self.scope.conversation.id().into(),
            stop_reason: halt.reason,
            error: Some(halt.message),
            ..Outcome::default()
        }));
    }

    fn begin_next(&mut self) {
        if let Some(submission) = self.queue.pop_front().filter(|_| !self.exits) {
            self.announce_queue();
            self.begin(submission);
        } else if !self.exits && (!self.has_no_purpose() || self.scope.hub().is_watched()) {
            self.scope.hub().emit(Event::Idle);
        }
    }

    fn detach(&mut self) {
        self.is_detached = true;
        self.scope.hub().detach();
        self.scope.hub().emit(Event::Detached);
    }

    /// Whether nothing but a person who looks on keeps a detached session open.
    fn has_no_purpose(&self) -> bool {
        let keeps_jobs =
            || self.scope.services.options.keeps_jobs && !jobs::running(&self.scope.conversation).is_empty();
        self.is_detached && self.work.is_none() && !keeps_jobs()
    }

    fn notify(&mut self, attention: Attention, message: String) {
        // It outlasts the turn that it tells of.
        let hooks = HookRunner { cancel: CancellationToken::new(), ..self.scope.hooks() };
        self.notifying.spawn(async move { hooks.notify(attention, &message).await });
    }

    fn begin(&mut self, submission: Submission) {
        self.work = Some(tokio::spawn(submission.carry_out(self.scope.clone())));
    }
}
