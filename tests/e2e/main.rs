//! End-to-end tests: the real binary, against a strict scripted model.

mod budget;
mod checks;
mod compaction;
mod data_home;
mod doctor;
mod headless;
mod hooks;
mod keys;
mod settings;
mod trust;
mod instructions;
mod providers;
#[cfg(target_os = "linux")]
mod sandbox;
mod permissions;
mod sessions;
mod skills;
mod subagents;
mod tools;
mod terminal;
mod undo;
