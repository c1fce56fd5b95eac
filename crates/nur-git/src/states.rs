//! What a caller knows of a change to a repository.

use std::{collections::BTreeSet, path::Path};

use crate::refs::Files;

/// A repository's ref files and reflogs around a change, and at present. A reflog that the change
/// did not touch is needed only in `now`.
#[derive(Clone, Debug, Default)]
pub struct States {
    pub before: Files,
    pub after: Files,
    pub now: Files,
    /// Reftables that were seen at other times, which the list of an earlier state may name.
    pub tables: Files,
    /// If someone else may have made part of the change, the shell commands that made the rest. A
    /// commit that they do not account for is [`Error::ForeignCommit`].
    pub commands: Option<Vec<String>>,
    /// The [`untracked_pushes`](crate::untracked_pushes) since the change began.
    pub pushes: Vec<String>,
    /// Some files cannot be restored, so what the change stashed must stay.
    pub has_conflicts: bool,
    /// The branches that the change had moved before someone else did. `before` has the later value.
    pub built_upon: BTreeSet<String>,
    /// The refs that someone has work under way on, such as a branch that they are rebasing.
    pub in_use: BTreeSet<String>,
    /// The change deleted objects that are yet to be put back, so any may be missing for now.
    pub lacks_objects: bool,
    /// The change began a merge, and someone else has ended it.
    pub has_ended_merge: bool,
}

/// Whether the change wrote a file of the main work tree, starting from this content and with nobody
/// else's edits in between. `None` is no file.
pub type IsOwnEdit<'a> = &'a dyn Fn(&Path, Option<&[u8]>) -> bool;
