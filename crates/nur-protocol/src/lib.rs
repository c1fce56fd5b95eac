//! All that passes between a session and a view of it: [`Op`] in, [`Event`] out.
//!
//! The terminal UI, headless mode and the editor bridge each hold one [`Connection`] and know
//! nothing else of the agent. Serialised, the events are the lines of `--output ndjson`.
//!
//! ```
//! use nur_protocol::{Connection, Input, Op};
//!
//! let (view, mut session) = Connection::pair();
//! view.ops.send(Op::Submit(Input::text("/help"))).unwrap();
//! assert!(matches!(session.ops.try_recv(), Ok(Op::Submit(_))));
//! ```

mod event;
mod op;
mod printable;

pub use event::{CommandInfo, Denial, Event, Level, Mention, Outcome, SessionInfo, Status, StopReason};
pub use op::{Input, Op};
pub use printable::{printable, stand_in};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// The view's end of a session. Dropping `ops` shuts the session down, and `events` closes once
/// all is saved and every child has ended.
#[derive(Debug)]
pub struct Connection {
    pub ops: UnboundedSender<Op>,
    pub events: UnboundedReceiver<Event>,
}

/// The session's end of a [`Connection`].
#[derive(Debug)]
pub struct Endpoint {
    pub ops: UnboundedReceiver<Op>,
    pub events: UnboundedSender<Event>,
}

impl Connection {
    pub fn pair() -> (Self, Endpoint) {
        let (op_sender, op_receiver) = unbounded_channel();
        let (event_sender, event_receiver) = unbounded_channel();
        (Self { ops: op_sender, events: event_receiver }, Endpoint { ops: op_receiver, events: event_sender })
    }
}
