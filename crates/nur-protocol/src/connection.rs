//! The two queues between a view and a session in one process.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::sync::{
    Notify,
    mpsc::{self, error::TryRecvError},
};

use crate::{event::Event, op::Op};

/// Far more than a person or a script sends before the session has taken any.
const MAX_WAITING_OPS: usize = 1024;
/// A view with more than this waiting for it is behind.
const MAX_WAITING_BYTES: usize = 4 << 20;

/// The view's end of a session. The session shuts down when the last view drops `ops`, and `events`
/// closes once all is saved and every child has ended.
#[derive(Debug)]
pub struct Connection {
    pub ops: OpSender,
    pub events: EventReceiver,
}

/// The session's end of a [`Connection`].
#[derive(Debug)]
pub struct SessionEnd {
    pub ops: mpsc::Receiver<Op>,
    pub events: EventSender,
}

impl Connection {
    pub fn pair() -> (Self, SessionEnd) {
        let (op_sender, op_receiver) = op_queue();
        let (event_sender, event_receiver) = event_queue();
        (
            Self { ops: op_sender, events: event_receiver },
            SessionEnd { ops: op_receiver, events: event_sender },
        )
    }
}

/// The other end has gone, or takes nothing any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the other end of the session is not listening")]
pub struct Closed;

pub fn op_queue() -> (OpSender, mpsc::Receiver<Op>) {
    let (sender, receiver) = mpsc::channel(MAX_WAITING_OPS);
    (OpSender(sender), receiver)
}

#[derive(Clone, Debug)]
pub struct OpSender(mpsc::Sender<Op>);

impl OpSender {
    /// Never waits.
    pub fn send(&self, op: Op) -> Result<(), Closed> {
        self.0.try_send(op).map_err(|_| Closed)
    }
}

/// A queue that is bounded by its bytes. Past the bound it drops live output, which a call's end
/// repeats, and its sender waits for [`room`](EventSender::room) before it starts more work.
pub fn event_queue() -> (EventSender, EventReceiver) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let backlog = Arc::<Backlog>::default();
    (EventSender { sender, backlog: backlog.clone() }, EventReceiver { receiver, backlog })
}

#[derive(Debug, Default)]
struct Backlog {
    bytes: AtomicUsize,
    eased: Notify,
}

#[derive(Clone, Debug)]
pub struct EventSender {
    sender: mpsc::UnboundedSender<Event>,
    backlog: Arc<Backlog>,
}

impl EventSender {
    pub fn send(&self, event: Event) -> Result<(), Closed> {
        if self.is_behind() && matches!(event, Event::ToolOutput { .. } | Event::Activity { .. }) {
            return Ok(());
        }
        self.backlog.bytes.fetch_add(event.weight(), Ordering::Relaxed);
        self.sender.send(event).map_err(|_| Closed)
    }

    pub fn is_behind(&self) -> bool {
        self.backlog.bytes.load(Ordering::Relaxed) > MAX_WAITING_BYTES
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// Returns once the view has gone.
    pub async fn closed(&self) {
        self.sender.closed().await;
    }

    /// Returns once the view has caught up, or has gone.
    pub async fn room(&self) {
        while self.is_behind() && !self.is_closed() {
            tokio::select! {
                () = self.backlog.eased.notified() => {}
                () = self.sender.closed() => {}
            }
        }
    }
}

#[derive(Debug)]
pub struct EventReceiver {
    receiver: mpsc::UnboundedReceiver<Event>,
    backlog: Arc<Backlog>,
}

impl EventReceiver {
    /// `None` once the session has ended.
    pub async fn recv(&mut self) -> Option<Event> {
        self.receiver.recv().await.inspect(|event| self.taken(event))
    }

    /// For a thread that runs no executor.
    pub fn blocking_recv(&mut self) -> Option<Event> {
        self.receiver.blocking_recv().inspect(|event| self.taken(event))
    }

    pub fn try_recv(&mut self) -> Result<Event, TryRecvError> {
        self.receiver.try_recv().inspect(|event| self.taken(event))
    }

    fn taken(&self, event: &Event) {
        if self.backlog.bytes.fetch_sub(event.weight(), Ordering::Relaxed) > MAX_WAITING_BYTES {
            self.backlog.eased.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_view_that_is_behind_loses_only_live_output_and_holds_the_sender_up() {
        let (sender, mut receiver) = event_queue();
        sender.send(Event::Text { text: "x".repeat(MAX_WAITING_BYTES) }).unwrap();
        sender.send(Event::ToolOutput { call_id: "1".into(), text: "lost".into() }).unwrap();
        sender.send(Event::ReplyEnded).unwrap();
        assert!(sender.is_behind());

        let ((), first) = tokio::join!(sender.room(), receiver.recv());

        assert!(matches!(first, Some(Event::Text { .. })));
        assert_eq!(receiver.try_recv(), Ok(Event::ReplyEnded));
    }
}
