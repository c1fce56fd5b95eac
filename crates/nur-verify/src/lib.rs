//! Finds the tests that a change has edited or removed, and how to put them back.
//!
//! A check that passes proves little if its tests were changed on the way. [`Tests`] knows which
//! files, and which parts of files, were tests when a [`Baseline`](nur_changes::Baseline) was taken.
//! Its [`Restoration`] is a list of edits for a scratch copy, in which the check should pass too.
//!
//! ```
//! use nur_changes::{Baseline, Ignores};
//! use nur_verify::{Options, Tests};
//! # let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (project, store) = (project.path(), store.path());
//! std::fs::write(project.join("test_sum.py"), "assert 1 + 1 == 3")?;
//! let baseline = Baseline::capture(project, store, &Ignores::default())?;
//! std::fs::remove_file(project.join("test_sum.py"))?;
//!
//! let tests = Tests::new(&Options::new("pytest"), &baseline)?;
//! let restoration = tests.restoration(&baseline, project, &baseline.changes(project)?)?;
//! assert_eq!(restoration.edited, [std::path::Path::new("test_sum.py")]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Decisions
//!
//! - **The fix is never put back.** In a file that mixes code and tests, such as a Rust module or a
//!   manifest, only the test part is. A program that the command merely runs or reads is no test.
//! - **New configuration goes, since it can switch old tests off.** New tests may need it, and the
//!   command may need them, so there are two ways to restore: without the new tests, and with them.
//!   A pass either way shows that the old tests pass.

#![forbid(unsafe_code)]

mod conventions;
mod makefile;
mod manifests;
mod python;
mod restoration;
mod rust;
mod scripts;

pub use restoration::{Error, Options, Restoration, Tests};
