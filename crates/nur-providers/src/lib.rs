//! One [`Client`] for OpenAI's Responses and Chat Completions APIs and Anthropic's Messages API.
//!
//! - **A provider is a row of data** ([`PROVIDERS`]), and so is a model ([`ModelInfo`]). What no table
//!   can know is learned: when a server refuses something, the client finds a request without it.
//! - **Any history gives a valid request.** Calls get results, arguments become JSON, and
//!   reasoning goes back only to the model that made it. The history itself is never changed.
//! - **Each request extends the last, byte for byte**, which is what a provider's cache needs. It
//!   also means that only new messages are encoded: the rest are known by their `Arc`.
//! - **There is one layer of retries.** It is bounded, reports each wait, and ends when the future
//!   is dropped. Only silence times out, so a slow reply is never cut. A [`Fallback`] watches those
//!   waits, and hands a request to another model.
//! - **Every attempt that is billed is reported**, as a [`Charge`](nur_model::Charge), even if it
//!   failed or its future was dropped.
//! - **`tracing` gets each decision** at the debug level, and each request and reply at the trace
//!   level. Headers are never logged.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use nur_model::{Message, Model, Purpose, Request, UserKind};
//! use nur_providers::{Client, Options, Provider};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(Options::new(Provider::find("ollama").unwrap(), "qwen3"))?;
//! let messages = [Arc::new(Message::user(UserKind::Prompt, "Say hello."))];
//! let request = Request { system: "", tools: &[], messages: &messages, purpose: Purpose::Turn };
//! println!("{}", client.reply(request, &mut |_| {}).await?.text());
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod billing;
mod cache;
mod client;
mod decode;
mod dialect;
mod encode;
mod failure;
mod fallback;
mod finding;
mod options;
mod prefix;
mod receive;
mod retry;
mod transport;

pub use client::{Client, ListedModel, LocalServer, discover, usual_addresses};
pub use fallback::{Candidate, Fallback};
pub use finding::{Finding, Health};
pub use nur_catalog::{Effort, ModelInfo, PROVIDERS, Price, Provider, Quirk, Rates, Wire, is_loopback};
pub use options::{CacheLifetime, Credentials, CredentialsError, LastReply, Options, OptionsError};
