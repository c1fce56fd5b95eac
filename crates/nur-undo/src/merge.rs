//! The three-way revert of one path.

use std::{collections::BTreeMap, io, path::Path};

use crate::{
    entry::{Entry, Version},
    log::Log,
};

/// A run of changes to one path with nobody else's in between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step<'a> {
    pub before: Saved<'a>,
    pub after: Saved<'a>,
    pub during_command: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Saved<'a> {
    pub entry: Entry,
    log: &'a Log,
}

impl Saved<'_> {
    pub(crate) fn load(self) -> io::Result<Version> {
        self.log.load(self.entry)
    }
}

/// Each path's steps, oldest first. Steps that came to nothing are left out.
pub(crate) fn steps(logs: &[Log]) -> BTreeMap<&Path, Vec<Step<'_>>> {
    let mut paths = BTreeMap::<_, Vec<Step>>::new();
    for log in logs {
        for change in &log.changes {
            let steps = paths.entry(Path::new(&change.path)).or_default();
            let mut step = Step {
                before: Saved { entry: change.before, log },
                after: Saved { entry: change.after, log },
                during_command: change.during_command,
            };
            if let Some(last) = steps.pop_if(|last| last.after.entry == change.before) {
                step.before = last.before;
                step.during_command |= last.during_command;
            }
            steps.extend((step.before.entry != step.after.entry).then_some(step));
        }
    }
    paths.retain(|_, steps| !steps.is_empty());
    paths
}

pub(crate) fn during_command(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.during_command)
}

/// What is left of `current` once the steps are taken out of it. `None` is a conflict.
pub(crate) fn revert(mut current: Version, steps: &[Step]) -> io::Result<Option<Version>> {
    for step in steps.iter().rev() {
        current = match (step.before.entry, step.after.entry, current.entry) {
            (before, _, now) if now == before => current,
            (_, after, now) if now == after => step.before.load()?,
            (
                Entry::File { mode: before, .. },
                Entry::File { mode: after, .. },
                Entry::File { mode: now, .. },
            ) => {
                let Some(bytes) =
                    merge(&step.before.load()?.bytes, &step.after.load()?.bytes, &current.bytes)
                else {
                    return Ok(None);
                };
                Version::file(if now == after { before } else { now }, bytes)
            }
            (Entry::Directory { .. }, _, Entry::Directory { .. }) => current,
            (_, Entry::Directory { .. }, Entry::Directory { .. }) => step.before.load()?,
            _ => return Ok(None),
        };
    }
    Ok(Some(current))
}

fn merge(before: &[u8], after: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    if now == after {
        Some(before.into())
    } else if before == after || before == now {
        Some(now.into())
    } else if [before, after, now].iter().any(|bytes| bytes.contains(&0)) {
        // A binary file has no lines to merge by.
        None
    } else {
        diffy::merge_bytes(after, now, before).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn later_edits_are_kept_unless_they_touch_the_same_lines() {
        let cases = [
            ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", Some("a\nb\nC\n")),
            ("a\r\nb\r\nc", "A\r\nb\r\nc", "A\r\nb\r\nC", Some("a\r\nb\r\nC")),
            ("a\nb\nc\n", "new\na\nb\nc\n", "new\na\nb\nc\nmine\n", Some("a\nb\nc\nmine\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("a\nb\nC\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "mine\nb\nc\n", None),
            ("a\n\0\nc\n", "A\n\0\nc\n", "A\n\0\nC\n", None),
        ];
        for (before, after, now, expected) in cases {
            let merged = merge(before.as_bytes(), after.as_bytes(), now.as_bytes());
            assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{now:?}");
        }
    }
}
