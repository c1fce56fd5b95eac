//! The terminal itself: its modes, the keys that come from it and the frames that go to it.

mod burst;
mod keyboard;
mod keys;
mod modes;
mod screen;
mod signals;

pub(crate) use keyboard::Keyboard;
pub(crate) use modes::{Modes, size, write};
pub(crate) use nur_editor::Key;
pub(crate) use nur_text::Frame;
pub(crate) use screen::{Screen, Size};
pub(crate) use signals::Signals;
