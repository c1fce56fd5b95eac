use nur_model::{Message, UserKind};
use parking_lot::Mutex;

/// Notes for one agent. They wait for a gap between its steps, since nothing may come between a call
/// and its result.
#[derive(Debug, Default)]
pub struct Inbox(Mutex<Vec<String>>);

impl Inbox {
    /// Tells the model something with its next request.
    pub fn note(&self, text: impl Into<String>) {
        self.0.lock().push(text.into());
    }

    pub fn take(&self) -> Vec<Message> {
        self.0.lock().drain(..).map(|text| Message::user(UserKind::Note, text)).collect()
    }
}
