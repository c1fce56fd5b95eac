//! The words that the rest of nur shares: a conversation that belongs to no vendor, and the two
//! traits at the edges of an agent, [`Model`] and [`Tool`].
//!
//! Messages are immutable and shared as `Arc<Message>`, so a provider can recognise the ones that
//! it has already encoded. Whatever a vendor wants back untouched, such as signed reasoning, rides
//! along as opaque JSON in a `raw` field, beside the [`Origin`] that says who may see it again.
//!
//! ```
//! use nur_model::{Message, UserKind};
//!
//! let message = Message::user(UserKind::Prompt, "fix the failing test");
//! assert_eq!(message.text(), "fix the failing test");
//! ```

#![forbid(unsafe_code)]

mod arguments;
mod details;
mod error;
mod intent;
pub mod markdown;
mod message;
mod model;
mod question;
mod tool;
mod usage;

pub use arguments::{Arguments, Names};
pub use async_trait::async_trait;
pub use details::{ChangeKind, Details, FileDiff, Hunk, Todo, TodoStatus};
pub use error::ToolError;
pub use intent::{Command, Effect, Intent, OutputClass, Start};
pub use message::{
    Content, Image, Message, Omission, Origin, Part, Reply, Stop, ToolCall, ToolResult, UserKind, UserMessage,
};
pub use model::{Delta, Model, ModelError, Purpose, Request, Retry};
pub use question::{Answer, Choice, Meaning, Question, Seeking, Widening};
pub use tokio_util::sync::CancellationToken;
pub use tool::{Clearance, Editor, Host, Tool, ToolContext, ToolOutput, ToolSpec, Unattended};
pub use usage::{CacheMiss, Charge, MissCause, Usage};
