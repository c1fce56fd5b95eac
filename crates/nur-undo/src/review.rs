//! What prompts changed, for a person to look at and to take back in part.

use std::{
    cell::LazyCell,
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use crate::{
    entry::{Entry, MAX_TEXT_BYTES, Version},
    error::{At, Error},
    history::{History, Prompt},
    lineage::Lineage,
    log::{Header, Preface},
    plan::Draft,
    report::{Action, Changed, Report, listing},
    steps::{Edit, GitDirectories, Library, Step},
    store::is_in_use,
};

/// A file without the changes of some prompts, and now. Others' edits are on both sides, unless they
/// cannot be told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub path: PathBuf,
    pub before: Side,
    pub now: Side,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Side {
    Absent,
    /// A file's content, or a link's target.
    Content(Vec<u8>),
    /// A file that is too large to compare, or that was only renamed.
    Unread,
}

/// Some lines of a file before, and those that have taken their place. Lines count from zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lines {
    pub before: Range<usize>,
    pub now: Range<usize>,
}

/// All that the steps did to one path.
struct Net<'a> {
    first: Entry,
    last: Entry,
    during_command: bool,
    is_renamed: bool,
    edits: Vec<&'a Edit>,
}

impl History {
    /// What the prompts changed. A git directory stands for what is in it.
    pub fn changed(&self, prompts: &[Prompt]) -> Result<Vec<Changed>, Error> {
        let steps = self.library(prompts)?.steps();
        let changed = net(&steps).into_iter().map(|(path, net)| Changed {
            path: path.into(),
            action: Action::between(net.first, net.last),
            during_command: net.during_command,
        });
        Ok(listing(self.without_git_files(changed.collect())))
    }

    /// Visits each file that the prompts changed, and that is still not as it was before them. With
    /// `only`, that is the one file.
    pub fn compare(
        &self,
        prompts: &[Prompt],
        only: Option<&Path>,
        mut visit: impl FnMut(Comparison),
    ) -> Result<(), Error> {
        let library = self.library(prompts)?;
        let steps = library.steps();
        let mut directories = GitDirectories::new(steps.iter().flat_map(Step::paths), &self.root);
        let lineage = LazyCell::new(|| Lineage::of(&steps));
        for (path, net) in net(&steps) {
            if only.is_some_and(|only| only != path) || directories.of(path).is_some() {
                continue;
            }
            let earlier = net.is_renamed.then(|| lineage.earlier(&library, path)).flatten();
            if let Some(comparison) = compare(&library, path, net, earlier) {
                visit(comparison);
            }
        }
        Ok(())
    }

    /// Puts some lines of a file back as they were, as an undo that can be redone. `seen` is the
    /// comparison that they are counted in.
    pub fn revert_lines(
        &self,
        prompts: &[Prompt],
        seen: &Comparison,
        lines: &Lines,
    ) -> Result<Report, Error> {
        let Comparison { path, before, now } = seen;
        let stale = || Error::StaleDiff { path: path.clone() };
        let (Side::Content(before), Side::Content(now)) = (before, now) else { return Err(stale()) };
        let [before, now] =
            [before, now].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let pieces = [now.get(..lines.now.start), before.get(lines.before.clone()), now.get(lines.now.end..)];
        let text = pieces.into_iter().collect::<Option<Vec<_>>>().ok_or_else(stale)?.concat().concat();

        let _lock = self.store.lock()?;
        if prompts.iter().any(|prompt| is_in_use(&prompt.path)) {
            return Err(Error::Busy);
        }
        let mut draft = Draft::default();
        let slot = draft.slot(path).map_err(|_| stale())?;
        let Entry::File { mode, .. } = slot.now.entry else { return Err(stale()) };
        if *slot.now.bytes().at(path)? != now.concat() {
            return Err(stale());
        }
        slot.target = Version::file(mode, text);
        slot.is_pristine = false;
        let header = Header {
            labels: prompts.iter().map(|prompt| prompt.label.clone()).collect(),
            ..Header::default()
        };
        let report = self.carry_out(draft, &Preface { header, ..Preface::default() })?;
        Ok(Report { is_partial: true, ..report })
    }
}

fn net(steps: &[Step]) -> BTreeMap<&Path, Net<'_>> {
    let mut paths = BTreeMap::new();
    for step in steps {
        let ends = match step {
            Step::Edit(edit) => vec![(&*edit.path, edit.before, edit.after)],
            Step::Move { from, to } => vec![
                (&**from, Entry::unread(from), Entry::Absent),
                (&**to, Entry::Absent, Entry::unread(from)),
            ],
        };
        for (path, first, last) in ends {
            let net = paths.entry(path).or_insert(Net {
                first,
                last,
                during_command: false,
                is_renamed: false,
                edits: Vec::new(),
            });
            net.last = last;
            net.edits.extend(step.edit());
            net.during_command |= step.edit().is_some_and(|edit| edit.during_command);
            net.is_renamed |= step.edit().is_none();
        }
    }
    paths.retain(|_, net| net.first != Entry::Absent || net.last != Entry::Absent);
    paths
}

/// `earlier` is from the [`Lineage`] of a path that a rename left or reached.
fn compare(library: &Library, path: &Path, net: Net, earlier: Option<Version>) -> Option<Comparison> {
    let now = Version::at(path).ok()?;
    // A new name is still a change when the edits under it have been taken back.
    let earlier = earlier.filter(|earlier| net.first != Entry::Absent || earlier.entry != now.entry);
    let is_only_renamed = net.is_renamed && earlier.is_none();
    let side = |version: &Version| match version.entry.digest() {
        None => Side::Absent,
        Some(_) if version.extent.len > MAX_TEXT_BYTES || is_only_renamed => Side::Unread,
        Some(_) => version.bytes().map_or(Side::Unread, |bytes| Side::Content(bytes.into())),
    };
    let before = match earlier.or_else(|| without_edits(library, path, &net, &now)) {
        Some(version) => version,
        None if net.first.has_content_of(now.entry) => Version { entry: net.first, ..now.clone() },
        None => library.version(path, net.first),
    };
    let is_back = now.entry == before.entry
        || net.first.is_unread() && net.last == Entry::Absent && now.entry != Entry::Absent;
    let is_file = net.first.digest().or(now.entry.digest()).is_some();
    (is_file && !is_back).then(|| Comparison { path: path.into(), before: side(&before), now: side(&now) })
}

/// What an undo would leave of a file that others have edited too.
fn without_edits(library: &Library, path: &Path, net: &Net, now: &Version) -> Option<Version> {
    if net.is_renamed || net.edits.len() == 1 && now.entry == net.last {
        return None;
    }
    let mut draft = Draft::default();
    for edit in net.edits.iter().rev() {
        draft.revert_edit(edit, library);
    }
    draft.slots.remove(path).filter(|_| draft.conflicts.is_empty()).map(|slot| slot.target)
}
