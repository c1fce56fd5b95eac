//! What waits for a gap between an agent's steps, since nothing may come between a call and its result.

use std::path::{Path, PathBuf};

use nur_model::{Message, UserKind};
use nur_protocol::Input;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    steering: Mutex<Vec<Input>>,
    notes: Mutex<Vec<String>>,
    reached: Mutex<Vec<PathBuf>>,
}

impl Inbox {
    pub(crate) fn steer(&self, input: Input) {
        self.steering.lock().push(input);
    }

    /// Tells the model something with its next request.
    pub(crate) fn note(&self, text: impl Into<String>) {
        self.notes.lock().push(text.into());
    }

    /// Records that a call worked at `path`, whose directory may have instructions of its own.
    pub(crate) fn reach(&self, path: &Path) {
        self.reached.lock().push(path.into());
    }

    pub(crate) fn take_steering(&self) -> Vec<Input> {
        std::mem::take(&mut self.steering.lock())
    }

    pub(crate) fn take_notes(&self) -> impl Iterator<Item = Message> + use<> {
        std::mem::take(&mut *self.notes.lock()).into_iter().map(|text| Message::user(UserKind::Note, text))
    }

    pub(crate) fn take_reached(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.reached.lock())
    }
}
