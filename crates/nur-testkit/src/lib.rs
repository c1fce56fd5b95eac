//! What nur's tests stand on: a scripted model that is as strict as the vendors, and a home and
//! project that belong to one test.
//!
//! The [`Server`] speaks all three wire APIs and shares no code with nur's own client, so the two
//! cannot agree on a mistake. A request that a vendor would refuse gets a 400, and fails the test
//! when the server is dropped. Everything is synchronous, so a test needs no executor.
//!
//! ```no_run
//! use nur_testkit::{Context, Reply};
//!
//! let test = Context::new();
//! test.write("a.txt", "hello\n");
//! test.script([Reply::bash("cat a.txt"), Reply::text("It says hello.")]);
//!
//! let run = test.run(&["-p", "what is in a.txt?", "-y"]).success();
//!
//! assert_eq!(run.stdout, "It says hello.\n");
//! assert!(test.last_request().last_result().contains("hello"));
//! ```

mod background;
mod cache;
mod context;
mod editor;
mod file_server;
mod hosts;
mod http;
mod issuer;
mod leftovers;
pub mod mcp;
mod process;
mod render;
mod reply;
mod request;
mod server;
mod site;
pub mod soak;
mod strict;
mod system;
#[cfg(target_os = "linux")]
mod task_kills;
mod terminal;
pub mod undo_soak;

pub use background::Detached;
pub use cache::PricedCache;
pub use context::{Context, nur_binary};
pub use editor::Editor;
pub use file_server::FileServer;
pub use hosts::Host;
pub use http::Incoming;
pub use issuer::Issuer;
pub use process::{Output, Running, wait_until};
pub use reply::Reply;
pub use request::{Frame, Item, Request, Wire};
pub use server::{Deflating, Server};
pub use site::{Answer, Site};
pub use system::System;
#[cfg(target_os = "linux")]
pub use task_kills::task_kills;
pub use terminal::Terminal;
pub use vt100;

/// An image of one pixel.
pub const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\x00\x00\x00\x0dIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89\x00\x00\x00\x0dIDATx\xdacd\xf8\xcfP\x0f\x00\x03\x86\x01\x80Z4\x7dk\x00\x00\x00\x00IEND\xaeB`\x82";
