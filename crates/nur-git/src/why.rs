use std::fmt;

/// Why a ref stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    MovedSince,
    /// It goes back only as far as someone else's move, which came after an earlier one of the change.
    BuiltUpon,
    Pushed,
    /// A command may have pushed it and left no trace, or git could not say.
    MaybePushed,
    /// It is a branch that would be deleted or moved from under a work tree.
    CheckedOut,
    /// It is a head, and the branch that it is on stays.
    BranchStays,
    /// It is a head, and the branch that it would go back to has moved, gone or been taken.
    EarlierBranchChanged,
    InUse,
    /// The commit that it would go back to has been pruned.
    CommitGone,
    /// Its name and another's cannot both exist, as with `a` and `a/b`.
    NameTaken,
    /// It holds work of someone else's that the work tree no longer has.
    OnlyCopy,
    /// No other ref leads to the commits of one that someone else has deleted.
    HoldsDeletedBranch,
}

impl fmt::Display for Why {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MovedSince => "it has moved since",
            Self::BuiltUpon => "it keeps the agent's earlier work, because you moved it on from there",
            Self::Pushed => "a commit that it gained has been pushed",
            Self::MaybePushed => "its commit may have been pushed",
            Self::CheckedOut => "it is checked out",
            Self::BranchStays => "the branch that it is on stays",
            Self::EarlierBranchChanged => {
                "the branch that it was on has since been moved, deleted or checked out elsewhere"
            }
            Self::InUse => "you have work under way on it",
            Self::CommitGone => "git has since pruned a commit that it would go back to",
            Self::NameTaken => "another ref's name is in its way",
            Self::HoldsDeletedBranch => "it holds the commits of a branch that you have since deleted",
            Self::OnlyCopy => "it may hold the only copy of changes that you had not committed",
        })
    }
}
