//! Pins the baseline beside a prompt's log while a command runs, so that after a kill it can still
//! give back what the command destroyed in its last moments.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    cache::{Node, Pack},
    tree::{MAX_UPDATES, Tree},
};
use crate::{
    disk,
    entry::Version,
    error::{At, Error},
    log::{Event, Log, Method, Record, Touch, Writer},
    store::{Store, make_directory},
};

const UPDATES: &str = "updates";

/// Must come just before the command.
pub(super) fn pin(tree: &mut Tree, log: &Path) -> Result<(), Error> {
    let directory = log.with_extension("snapshot");
    let shared = [tree.pack.path.clone(), tree.pack.path.with_extension("index")];
    let pinned = shared.clone().map(|path| directory.join(path.file_name().unwrap_or_default()));
    let is_ours =
        |index: &Path, tree: &Tree| index.metadata().is_ok_and(|index| index.ino() == tree.pack.index_inode);
    if tree.updates.len() > MAX_UPDATES || !is_ours(&pinned[1], tree) && !is_ours(&shared[1], tree) {
        tree.save()?;
    }
    let write = || -> io::Result<()> {
        if !is_ours(&pinned[1], tree) {
            let _ = fs::remove_dir_all(&directory);
            if !tree.pack.is_current() || !is_ours(&shared[1], tree) {
                return Ok(());
            }
            make_directory(&directory)?;
            shared.iter().zip(&pinned).try_for_each(|(shared, pinned)| fs::hard_link(shared, pinned))?;
        }
        let updates: Vec<_> = tree.updates.iter().map(|(path, node)| (path.as_os_str(), node)).collect();
        fs::write(directory.join(UPDATES), postcard::to_stdvec(&updates).map_err(io::Error::other)?)
    };
    // Without it a kill loses the command's last moments, which is no reason not to record the rest.
    if let Err(error) = write().at(&directory) {
        tracing::debug!(%error, "the baseline could not be pinned");
    }
    Ok(())
}

/// Adds to the logs of killed processes what has gone or changed since their command began. What is
/// new is left out, since it may be a person's.
pub(crate) fn recover(store: &Store) -> Result<(), Error> {
    for snapshot in store.list(&["snapshot"])? {
        let path = snapshot.with_extension("open");
        if crate::store::is_in_use(&path) {
            continue;
        }
        if let Ok(log) = Log::read(&path)
            && log.commands_unfinished > 0
            && let Some((pack, nodes)) = load(store, &snapshot)
        {
            let Some(mut writer) = Writer::reopen(store, &path, log.whole_len) else { continue };
            add_missing(&log, &mut writer, &pack, nodes);
            writer.flush()?;
            writer.set_modified(log.modified);
        }
        let _ = fs::remove_dir_all(snapshot);
    }
    Ok(())
}

fn load(store: &Store, snapshot: &Path) -> Option<(Pack, HashMap<PathBuf, Node>)> {
    let (pack, directories) = Pack::load(store, snapshot)?;
    let updates: Vec<(OsString, Node)> =
        postcard::from_bytes(&fs::read(snapshot.join(UPDATES)).ok()?).ok()?;
    let indexed = directories.iter().flat_map(|(directory, entries)| {
        entries.iter().map(move |(name, node)| (Path::new(directory).join(&**name), *node))
    });
    Some((pack, indexed.chain(updates.into_iter().map(|(path, node)| (path.into(), node))).collect()))
}

fn add_missing(log: &Log, writer: &mut Writer, pack: &Pack, nodes: HashMap<PathBuf, Node>) {
    let mut provisional = HashSet::new();
    let mut results = HashMap::new();
    for (_, event) in &log.events {
        match event {
            Event::Change { change, .. } => drop(results.insert(Path::new(&change.path), change.after)),
            Event::Provisional(change) => drop(provisional.insert(Path::new(&change.path))),
            Event::Touch(touch) => drop(provisional.insert(Path::new(&touch.path))),
            Event::Rename(_) => {}
        }
    }
    for (path, node) in
        nodes.iter().filter(|(path, node)| **node != Node::ABSENT && !provisional.contains(&***path))
    {
        let Ok(metadata) = disk::exact_metadata(path) else { continue };
        if node.settled
            && metadata.as_ref().is_some_and(|metadata| Node::stamped(metadata).stamp == node.stamp)
        {
            continue;
        }
        if let (Ok(before), Ok(now)) = (pack.version(node), Version::read(path, metadata.as_ref()))
            && before.entry != now.entry
            && results.get(&**path) != Some(&now.entry)
            && writer.save(path, &before, Method::Link).is_ok()
        {
            writer.write(&Record::Touch(Touch {
                path: path.into(),
                before: before.entry,
                prefix: None,
                removes: false,
                grace_millis: 0,
            }));
        }
    }
}
