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

#![forbid(unsafe_code)]

mod connection;
mod event;
mod mentions;
mod mode;
mod op;
mod printable;
mod receipt;
mod review;
mod typed;

pub use connection::{
    Closed, Connection, EventReceiver, EventSender, OpSender, SessionEnd, event_queue, op_queue,
};
pub use event::{CommandInfo, Event, Level, Mention, Outcome, SessionInfo, Status, StopReason};
pub use mentions::TypedMention;
pub use mode::Mode;
pub use op::{Document, Input, Op, TerminalOp};
pub use printable::{printable, stand_in};
pub use receipt::{CheckMoment, CheckRun, Denial, Receipt, ReceiptFile};
pub use review::{ChangedFile, FileKind, Review, ReviewAction};
pub use typed::Typed;

/// The start of a session's or a task's id, which is what people are shown and type.
pub fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// The version of [`Op`] and [`Event`] as JSON. A new field or kind does not change it, so a reader
/// skips what it does not know. It changes when something is removed or comes to mean another thing.
pub const VERSION: u32 = 1;
