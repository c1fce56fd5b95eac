//! Wording what the mode makes of a call, so that a line of many commands gives each reason once.

use crate::{Decision, Mode};

/// Something that the mode decides on, such as that `make` builds or tests.
#[derive(Clone, PartialEq)]
pub(super) struct Fact {
    /// The command that it is said of, quoted, unless the text names it.
    pub(super) command: Option<String>,
    pub(super) text: String,
}

impl Fact {
    pub(super) fn about(command: &str, text: &str) -> Self {
        Self { command: Some(command.into()), text: text.into() }
    }
}

impl From<String> for Fact {
    fn from(text: String) -> Self {
        Self { command: None, text }
    }
}

/// One clause for all of them. Past `limit` kinds of fact, or commands of one kind, the rest are left out.
pub(super) fn by_mode(facts: &[&Fact], decision: Decision, mode: Mode, limit: usize) -> String {
    let texts = distinct(facts.iter().map(|fact| fact.text.as_str()));
    let clause = |text: &&str| {
        let alike = facts.iter().filter(|fact| fact.text == *text);
        let commands = distinct(alike.filter_map(|fact| fact.command.as_deref()));
        match &commands[..] {
            [] => (*text).into(),
            [only] => format!("{only} {text}"),
            many if many.len() > limit => {
                format!("each of {} and {} more {text}", many[..limit].join(", "), many.len() - limit)
            }
            [others @ .., last] => format!("each of {} and {last} {text}", others.join(", ")),
        }
    };
    let clauses = texts.iter().take(limit).map(clause).collect::<Vec<String>>().join(", and ");
    if decision == Decision::Allow {
        format!("{clauses}, which {mode} mode allows")
    } else {
        format!("{clauses}, which needs approval in {mode} mode")
    }
}

pub(super) fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
