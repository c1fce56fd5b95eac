//! What the hooks of one turn share.

use std::sync::OnceLock;

use nur_agent::Halt;
use nur_protocol::StopReason;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub struct TurnState {
    request: Mutex<String>,
    stop: OnceLock<String>,
}

impl TurnState {
    /// The latest thing that the person asked for.
    pub(crate) fn request(&self) -> String {
        self.request.lock().clone()
    }

    pub(crate) fn set_request(&self, request: &str) {
        *self.request.lock() = request.into();
    }

    pub(crate) fn stop(&self, reason: &str) {
        self.stop.get_or_init(|| reason.into());
    }

    /// Why the turn was cancelled, if a hook did it.
    pub fn halt(&self) -> Option<Halt> {
        self.stop.get().map(|reason| Halt::new(StopReason::Blocked, format!("Stopped by {reason}")))
    }
}
