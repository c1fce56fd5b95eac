//! MCP servers as [`Tool`](nur_model::Tool)s, prompts and resources, on `rmcp`.
//!
//! A [`Server`] starts in the background and tells its [`Owner`] whenever its [`Status`] changes.
//! It speaks over standard input and output, streamable HTTP, or the older HTTP+SSE, which is found
//! by trying the URL. `examples/call_mcp_tool.rs` is a whole client.
//!
//! # Decisions
//!
//! - A server that dies keeps its tools, and starts again when one is next used. So one that dies
//!   at once cannot spin. The call that it died in is never repeated: it may have had its effect.
//! - The handshake is `initialize`, and `server/discover` only if that is refused. Many servers
//!   in use stay silent, or exit, at a method that they do not know.
//! - A bad tool or block of content costs only itself, and a server that floods the client is cut off.
//! - A [`Remote`] takes its token from the disk for each request, and renews it under a file lock.
//!   Refresh tokens are often good for one use, and many processes may share one.
//! - Only [`Server::log_in`] involves a browser. Nothing opens one unasked.

#![forbid(unsafe_code)]

mod connection;
mod content;
mod elicitation;
mod error;
mod flood;
mod handler;
mod http;
mod oauth;
mod options;
mod output_schema;
mod prompt;
mod repair;
mod server;
mod status;
mod stdio;
mod tools;
mod transport;

pub use error::Error;
pub use http::Remote;
pub use oauth::{Grant, Logins, OAuth};
pub use options::{Options, ToolFilter, Transport};
pub use prompt::{Argument, Prompt};
pub use server::{Owner, Server};
pub use status::{Resource, State, Status};
pub use tools::{READ_RESOURCE, ResourceTool, ServerTool, tool_name};
