//! Skill packs: folders of skills, installed from a git URL or a folder.
//!
//! Installing only copies regular files, so none of a pack's code runs and none of its links is
//! followed. A pack is pinned by the hash of each file. `skills/NAME` is the copy in use, and
//! `skill-packs/NAME` a spare, so a repair needs no network and cannot move the pin.
//!
//! ```
//! let home = tempfile::tempdir()?;
//! let pack = tempfile::tempdir()?;
//! std::fs::write(pack.path().join("SKILL.md"), "---\nname: greet\ndescription: Say hello\n---\nHello.")?;
//! let installed = nur_packs::Packs::new(home.path()).install(pack.path().to_str().unwrap(), home.path())?;
//! assert_eq!(installed.skills, ["greet"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod packs;
mod pin;
mod source;

pub use error::Error;
pub use packs::{Installed, Packs};
pub use pin::Pin;
