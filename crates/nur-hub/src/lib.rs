//! The session's side of the protocol. A [`Hub`] sends each event to every view, holds the questions
//! that are open, and remembers enough of the present for a view to join late.
//!
//! ```
//! use nur_hub::{Hub, Role};
//! use nur_protocol::{Event, event_queue};
//!
//! let hub = Hub::default();
//! hub.emit(Event::Started);
//! hub.emit(Event::Text { text: "Half a re".into() });
//!
//! let (sender, mut late) = event_queue();
//! hub.join(sender, Role::Person, Vec::new());
//! let seen: Vec<_> = std::iter::from_fn(|| late.try_recv().ok()).collect();
//! assert_eq!(seen, [Event::Started, Event::Text { text: "Half a re".into() }, Event::Ready]);
//! ```
//!
//! # Decisions
//!
//! - **Emitting never waits.** A session calls [`Hub::room`] between steps, which is where a slow
//!   view holds it up. A view from another process is dropped instead, and can join again.
//! - **The past is not kept here.** It is in the journal, so memory does not grow with a session.

#![forbid(unsafe_code)]

mod asking;
mod hub;
mod present;
mod questions;

pub use asking::{Asked, Pending};
pub use hub::{Filter, Hub, Role};
