//! The tools as a model meets them, with no rules and no sandbox.

mod encodings;
mod notebooks;
mod results;
mod seams;
mod searching;
mod seat;
mod slips;

nur_process::warden_in_tests!();
