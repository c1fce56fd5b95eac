//! End-to-end tests: the real binary, against a strict scripted model.

mod added_directories;
mod boundaries;
mod budget;
mod checks;
mod code_search;
mod compaction;
mod data_home;
mod doctor;
mod editors;
mod formats;
mod headless;
mod hooks;
mod instructions;
mod keys;
mod mcp;
mod memory;
mod moving_in;
mod night;
mod permissions;
mod providers;
#[cfg(target_os = "linux")]
mod released_home;
mod sandbox;
mod sessions;
mod settings;
mod skills;
mod subagents;
#[cfg(target_os = "linux")]
mod tasks;
mod terminal;
mod tools;
mod trust;
mod undo;
mod update;
mod web;
