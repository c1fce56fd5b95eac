use std::collections::BTreeSet;

/// What a command was kept from doing, a sentence each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blocked {
    /// What would have worked outside the sandbox.
    pub by_walls: BTreeSet<String>,
    /// What [`Decide`](crate::Decide) said of the connections that it refused.
    pub refused: BTreeSet<String>,
}
