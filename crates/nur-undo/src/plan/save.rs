//! Writes a draft as a log, with all that it will replace, before any file is touched.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::draft::{Draft, Slot};
use crate::{
    databases, disk,
    entry::{Entry, SMALL_BYTES, Source, Version},
    error::{At, Error, Reason},
    log::{Blob, Change, Limit, Method, Preface, Record, Rename, Writer},
    report::{Cause, Conflict},
    store::Store,
};

pub(crate) struct Saved {
    pub path: PathBuf,
    pub conflicts: Vec<Conflict>,
    /// There was no room for some of what the plan replaces.
    pub lacks_redo: bool,
}

/// The plan gets its name, from the draft's own, once it is whole and durable.
pub(crate) fn save(
    store: &Store,
    draft: &mut Draft,
    preface: &Preface,
    name: impl FnOnce(&Path) -> PathBuf,
) -> Result<Saved, Error> {
    let mut writer = Writer::create(store, "draft", preface.header.clone(), Limit::Disk)?;
    writer.write(&Record::Coverage(preface.coverage.clone()));
    let renames = renames(draft);
    let renamed: HashSet<PathBuf> =
        renames.iter().flat_map(|(from, to)| [from.clone(), to.clone()]).collect();
    let mut lacks_redo = false;
    let paths: Vec<_> =
        draft.slots.iter().filter(|(_, slot)| slot.changes()).map(|(path, _)| path.clone()).collect();
    let origins: HashSet<_> = draft.slots.values().filter_map(|slot| slot.origin.clone()).collect();
    for path in &paths {
        let Some(slot) = draft.slots.get(path).filter(|slot| slot.changes()) else { continue };
        let is_dispensable = slot.is_pristine && !origins.contains(path);
        let saved = match (!renamed.contains(path)).then(|| save_now(&mut writer, path, slot)) {
            Some(Err(error)) if error.reason() == Reason::DiskFull && is_dispensable => {
                lacks_redo = true;
                Ok(())
            }
            other => other.unwrap_or(Ok(())),
        };
        let is_rename_target = renames.binary_search_by(|(_, to)| to.cmp(path)).is_ok();
        if let Err(error) = saved.and_then(|()| {
            if is_rename_target { Ok(()) } else { save_target(store, &mut writer, draft, path) }
        }) {
            draft.hold(
                path,
                if error.reason() == Reason::DiskFull {
                    Cause::DiskFull
                } else {
                    Cause::Failed(error.to_string())
                },
            );
        }
    }
    write_steps(&mut writer, draft, &renames);
    let path = name(&writer.path);
    if let Err(error) = writer.sync() {
        writer.delete();
        return Err(error);
    }
    writer.finish(&path)?;
    File::open(&store.directory).and_then(|directory| directory.sync_all()).at(&path)?;
    Ok(Saved { path, conflicts: conflicts_with_copies(store, draft), lacks_redo })
}

/// The copy of a journal is named after that of its database, so that the two can be opened as they are.
fn conflicts_with_copies(store: &Store, draft: &Draft) -> Vec<Conflict> {
    let mut names = HashMap::new();
    let conflict = |(path, (cause, wanted)): (&PathBuf, &(Cause, Option<Version>))| {
        let copy = wanted.as_ref().and_then(|wanted| {
            let (database, suffix) = databases::split(path);
            let name: &PathBuf = names.entry(database.to_owned()).or_insert_with(|| store.new_path("copy"));
            copy(store, wanted, OsString::from_iter([name.as_os_str(), suffix.as_ref()]).into())
        });
        Conflict { path: path.clone(), cause: cause.clone(), copy }
    };
    draft.conflicts.iter().map(conflict).collect()
}

/// The files that can simply be renamed back, as pairs sorted by the second path.
fn renames(draft: &mut Draft) -> Vec<(PathBuf, PathBuf)> {
    let mut renames = Vec::new();
    let mut stuck = Vec::new();
    for (path, slot) in &draft.slots {
        let Some((origin, source)) =
            slot.origin.as_ref().and_then(|origin| draft.slots.get_key_value(origin))
        else {
            continue;
        };
        let mut parents = path.ancestors().skip(1).map_while(|parent| draft.slots.get(parent));
        let is_free =
            slot.now.entry == Entry::Absent && parents.all(|parent| parent.now.entry.digest().is_none());
        if is_free && source.changes() && source.now.entry == slot.target.entry {
            renames.push((origin.clone(), path.clone()));
        } else if slot.target.entry.is_directory() {
            stuck.push(path.clone());
        }
    }
    // What is in such a directory was never recorded, so it cannot be made again.
    for path in stuck {
        draft.hold(&path, Cause::Renamed);
    }
    renames
}

fn save_now(writer: &mut Writer, path: &Path, slot: &Slot) -> Result<(), Error> {
    if slot.now.entry.has_content_of(slot.target.entry) {
        return Ok(());
    }
    let is_last_name = disk::metadata(path).is_ok_and(|found| found.is_some_and(|found| found.nlink() == 1));
    writer.save(path, &slot.now, if is_last_name { Method::Link } else { Method::Copy })
}

/// What the logs that are taken back hold in themselves is read from there.
fn save_target(store: &Store, writer: &mut Writer, draft: &Draft, path: &Path) -> Result<(), Error> {
    let Slot { now, target, .. } = &draft.slots[path];
    let file = match &target.source {
        _ if now.entry.has_content_of(target.entry) => return Ok(()),
        Source::Missing | Source::Packed(..) => return Ok(()),
        Source::Bytes(_) => return writer.save_regardless(path, target),
        Source::Live(_) if target.extent.len <= SMALL_BYTES => return writer.save_inline(path, target),
        Source::Blob(file) => file.strip_prefix(&store.directory).unwrap_or(file).into(),
        Source::Live(origin) => {
            let Some(Slot { now: whole, .. }) = draft.slots.get(origin) else {
                return writer.save(path, target, Method::Copy);
            };
            writer.save(origin, whole, Method::Link)?;
            writer.blob(origin, whole.entry).map(|blob| blob.file.clone()).unwrap_or_default()
        }
    };
    writer.add_blob(path, target.entry, Blob { file, extent: target.extent });
    Ok(())
}

fn write_steps(writer: &mut Writer, draft: &Draft, renames: &[(PathBuf, PathBuf)]) {
    let mut emptied = HashSet::new();
    let mut filled = HashSet::new();
    for (from, to) in
        renames.iter().filter(|(from, to)| draft.slots[from].changes() && draft.slots[to].changes())
    {
        let names = vec![Default::default()];
        writer.write(&Record::Rename(Rename {
            from: from.into(),
            to: to.into(),
            names,
            replaced: Entry::Absent,
        }));
        emptied.insert(from);
        filled.insert(to);
    }
    for (path, slot) in draft.slots.iter().filter(|(path, slot)| slot.changes() && !filled.contains(path)) {
        let before = if emptied.contains(path) { Entry::Absent } else { slot.now.entry };
        let after = slot.target.entry;
        let during_command = slot.during_command;
        writer.write(&Record::Change(Change { path: path.into(), before, after, during_command }));
    }
}

fn copy(store: &Store, version: &Version, path: PathBuf) -> Option<PathBuf> {
    let is_saved = matches!(version.entry, Entry::File { .. }) && !matches!(version.source, Source::Live(_));
    is_saved.then_some(())?;
    let link = || matches!(&version.source, Source::Blob(blob) if fs::hard_link(blob, &path).is_ok());
    (store.has_disk_for(version.extent.len) && version.write_to(&path).is_ok() || link())
        .then(|| path.clone())
}
