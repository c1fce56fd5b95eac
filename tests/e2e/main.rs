//! End-to-end tests: the real binary, against a strict scripted model.

mod budget;
mod compaction;
mod headless;
mod sessions;
