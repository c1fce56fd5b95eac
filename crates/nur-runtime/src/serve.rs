//! Taking a view's operations in order: one submission is at work at a time.

use std::{collections::VecDeque, sync::Arc};

use futures_util::future::OptionFuture;
use nur_protocol::{Event, Input, Op};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::{JoinHandle, JoinSet},
};

use crate::{
    commands::Timing,
    session::Session,
    submission::{self, Submission},
};

struct Server {
    session: Arc<Session>,
    work: Option<JoinHandle<()>>,
    queue: VecDeque<Submission>,
    /// Commands that run beside the work.
    asides: JoinSet<()>,
}

pub(crate) async fn serve(session: Arc<Session>, mut ops: UnboundedReceiver<Op>) {
    let opening = tokio::spawn(session.clone().open());
    let mut server = Server { session, work: Some(opening), queue: VecDeque::new(), asides: JoinSet::new() };
    loop {
        tokio::select! {
            // Finished work is noticed first, so that what follows its `Done` finds the session idle.
            biased;
            Some(_) = OptionFuture::from(server.work.as_mut()) => server.next(),
            Some(_) = server.asides.join_next() => {}
            op = ops.recv() => match op {
                Some(Op::Submit(input)) => server.submit(input),
                Some(Op::Interrupt) => server.interrupt(),
                Some(Op::Answer { id, answer }) => server.session.view.answer(id, answer),
                Some(Op::SetMode(name)) => server.session.set_mode_by_name(&name).unwrap_or_else(|halt| server.session.warn(halt)),
                Some(Op::Shutdown) | None => break,
            },
            () = server.session.exit.cancelled() => break,
        }
    }
    server.session.cancel().cancel();
    server.asides.shutdown().await;
    OptionFuture::from(server.work).await;
    server.session.close().await;
}

impl Server {
    fn submit(&mut self, input: Input) {
        let is_opening = self.work.is_some() && !self.session.has_opened();
        match Submission::read(input) {
            submission if self.work.is_none() => self.begin(submission),
            Submission::Prompt(input) if !is_opening && self.queue.is_empty() => {
                self.session.inbox.steer(input)
            }
            Submission::Command { command: Some(command), arguments, .. }
                if !is_opening && command.timing == Timing::Anytime =>
            {
                let session = self.session.clone();
                self.asides.spawn(async move {
                    (command.run)(&session, &arguments).await.unwrap_or_else(|halt| session.warn(halt))
                });
            }
            submission => {
                if !is_opening {
                    self.session.inform("Queued until the work in hand is done.");
                }
                self.queue.push_back(submission);
            }
        }
    }

    /// What was typed ahead goes back to the editor, since it may no longer be wanted.
    fn interrupt(&mut self) {
        self.asides.abort_all();
        if self.work.is_none() {
            return;
        }
        self.session.cancel().cancel();
        if self.session.has_opened() {
            let steering = self.session.inbox.take_steering().into_iter().map(|input| input.text);
            let typed: Vec<_> = steering.chain(self.queue.drain(..).map(Submission::into_text)).collect();
            if !typed.is_empty() {
                self.session.emit(Event::Draft { text: typed.join("\n") });
            }
        }
    }

    /// Steering that came too late to be read becomes a prompt of its own.
    fn next(&mut self) {
        self.work = None;
        self.session.renew_work();
        for input in self.session.inbox.take_steering().into_iter().rev() {
            self.queue.push_front(Submission::Prompt(input));
        }
        if let Some(submission) = self.queue.pop_front() {
            self.begin(submission);
        }
    }

    fn begin(&mut self, submission: Submission) {
        self.work = Some(tokio::spawn(submission::carry_out(self.session.clone(), submission)));
    }
}
