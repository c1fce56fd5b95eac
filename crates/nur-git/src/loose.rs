//! Refs in git's `files` format: loose files over `packed-refs`, and a text file for each reflog.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{
    layout::Part,
    refs::{Files, REMOTES, Refs, STASH, SYMBOLIC, StashEntry, is_head, is_object_id},
};

pub(crate) const PACKED: &str = "packed-refs";

/// `None` if git could not read them either.
pub(crate) fn read(files: &Files) -> Option<Refs> {
    let mut refs = Refs::default();
    for entry in packed_entries(&text(files, Path::new(PACKED))) {
        let (object, name) = entry?;
        refs.set(name, Some(object));
    }
    for (path, bytes) in files {
        let Some(name) = path.to_str() else { continue };
        if Part::of(path) == Part::Ref && name != PACKED {
            refs.set(name, Some(String::from_utf8_lossy(bytes).trim()));
        } else if let Some(name) = name.strip_prefix("logs/").filter(|name| name.starts_with(REMOTES)) {
            refs.logged.insert(name.into());
            if bytes.ends_with(b"\tupdate by push\n") {
                refs.pushed.insert(name.into());
            }
        } else if Part::split_worktree(path).1 == Path::new("logs/HEAD") {
            let entry = |line: &str| Some((line.split(' ').nth(1)?.into(), line.split_once('\t')?.1.into()));
            refs.moves.extend(String::from_utf8_lossy(bytes).lines().filter_map(entry));
        }
    }
    for line in text(files, &log_path(STASH)).lines() {
        if let [_, commit, note] = line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            refs.stash.push(StashEntry { commit: commit.into(), note: note.into() });
        }
    }
    let head = refs.get("HEAD")?;
    (is_object_id(head) || head.strip_prefix(SYMBOLIC)?.starts_with("refs/")).then_some(refs)
}

/// What the file of a ref would hold, if it had not been moved into `packed-refs`.
pub fn packed_ref(directory: &Path, name: &Path) -> Option<Vec<u8>> {
    let packed = std::fs::read_to_string(directory.join(PACKED)).ok()?;
    let (object, _) = packed_entries(&packed).flatten().find(|(_, own)| name.as_os_str() == *own)?;
    Some(format!("{object}\n").into())
}

/// Each object and its ref's name, or `None` for a line that is damaged.
fn packed_entries(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    let lines = text.lines().filter(|line| !line.starts_with(['#', '^']));
    lines.map(|line| line.split_once(' ').filter(|(object, _)| is_object_id(object)))
}

/// Changes `files`, which hold `now`, to hold `target`.
pub(crate) fn write(files: &mut Files, now: &Refs, target: &Refs, message: &str) {
    let keeps_logs = files.contains_key(&log_path("HEAD"));
    let mut names = now.differing(target);
    for &name in &names {
        if let Some(value) = target.get(name) {
            files.insert(name.into(), format!("{value}\n").into());
        } else {
            files.remove(Path::new(name));
            files.remove(&log_path(name));
            unpack(files, name);
        }
    }
    names.extend(target.heads().filter(|head| now.object(head) != target.object(head)));
    for name in names.into_iter().filter(|name| *name != STASH && !name.starts_with(REMOTES)) {
        let path = log_path(name);
        let is_logged = files.contains_key(&path) || keeps_logs && !name.starts_with("refs/tags/");
        let none = "0".repeat(target.object(name).or(now.object(name)).map_or(0, str::len));
        if is_logged && target.get(name).is_some() && !none.is_empty() {
            let (from, to) = (now.object(name).unwrap_or(&none), target.object(name).unwrap_or(&none));
            let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            let line = format!("{from} {to} nur <nur@localhost> {time} +0000\t{message}\n");
            files.entry(path).or_default().extend(line.as_bytes());
        }
    }
    if let Some(first) = target.stash.first().filter(|_| target.stash != now.stash) {
        let mut previous = &"0".repeat(first.commit.len());
        let mut log = String::new();
        for StashEntry { commit, note } in &target.stash {
            log += &format!("{previous} {commit} {note}\n");
            previous = commit;
        }
        files.insert(log_path(STASH), log.into());
    }
}

/// Puts back the lines that a change took out of each reflog. Those that it added stay.
pub(crate) fn restore_logs(files: &mut Files, before: &Files, after: &Files, target: &Refs) {
    fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        bytes.split_inclusive(|byte| *byte == b'\n')
    }
    for name in target.values.keys().filter(|name| *name != STASH) {
        let path = log_path(name);
        let Some(old) = before.get(&path) else { continue };
        let left = after.get(&path).map_or(&[][..], Vec::as_slice);
        let now = files.entry(path).or_default();
        if !left.starts_with(old) && !now.starts_with(old) {
            let known: HashSet<_> = lines(old).chain(lines(left)).collect();
            *now = lines(old)
                .chain(lines(now).filter(|line| !known.contains(line)))
                .flatten()
                .copied()
                .collect();
        }
    }
}

fn unpack(files: &mut Files, name: &str) {
    let Some(packed) = files.get_mut(Path::new(PACKED)) else { return };
    let ending = format!(" {name}\n");
    let mut is_its = false;
    let lines = packed.split_inclusive(|byte| *byte == b'\n').filter(|line| {
        // A line that starts with `^` belongs to the one before.
        is_its = line.ends_with(ending.as_bytes()) || is_its && line.starts_with(b"^");
        !is_its
    });
    *packed = lines.flatten().copied().collect();
}

pub(crate) fn log_path(name: &str) -> PathBuf {
    if is_head(name) { Path::new(name).with_file_name("logs/HEAD") } else { Path::new("logs").join(name) }
}

fn text(files: &Files, path: &Path) -> String {
    files.get(path).map(|bytes| String::from_utf8_lossy(bytes).into()).unwrap_or_default()
}
