//! Refs in git's `reftable` format, which git itself reads and writes, in a scratch repository.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::{
    command::Git,
    error::Error,
    layout::{Part, ref_files},
    refs::{Files, REMOTES, Refs, STASH, SYMBOLIC, StashEntry},
};

pub(crate) const LIST: &str = "reftable/tables.list";

pub(crate) struct Scratch {
    directory: TempDir,
    objects: PathBuf,
    heads: Vec<String>,
}

impl Scratch {
    pub(crate) fn new(files: &Files, objects: &Path) -> Result<Self, Error> {
        let directory = tempfile::tempdir()?;
        let base = directory.path();
        let mut heads = Vec::new();
        for (path, bytes) in files {
            fs::create_dir_all(base.join(path).parent().unwrap_or(base))?;
            fs::write(base.join(path), bytes)?;
            let (worktree, own) = Part::split_worktree(path);
            if own == Path::new(LIST) {
                if !worktree.as_os_str().is_empty() {
                    fs::write(base.join(&worktree).join("commondir"), "../..\n")?;
                }
                heads.push(worktree.join("HEAD").to_string_lossy().into());
            }
        }
        fs::create_dir_all(base.join("refs"))?;
        // A table's header names its hash only from the second version on.
        let is_sha256 =
            files.values().any(|bytes| bytes.starts_with(b"REFT\x02") && bytes.get(24..28) == Some(b"s256"));
        let hash = if is_sha256 { "sha256" } else { "sha1" };
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\nlogAllRefUpdates = true\n\
             [extensions]\nrefStorage = reftable\nobjectFormat = {hash}\n"
        );
        fs::write(base.join("config"), config)?;
        Ok(Self { directory, objects: objects.into(), heads })
    }

    fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        Git { directory: self.directory.path(), objects: &self.objects }.run(arguments, "")
    }

    /// `since` is an earlier state. Only remote-tracking refs that differ from it have their log read.
    pub(crate) fn read(&self, since: Option<&Refs>) -> Result<Refs, Error> {
        let mut refs = Refs::default();
        for line in self.git(&["for-each-ref", "--format=%(refname) %(objectname) %(symref)"])?.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [name, object] => refs.set(name, Some(object)),
                [name, _, target] => refs.set(name, Some(&format!("{SYMBOLIC}{target}"))),
                _ => {}
            }
        }
        for head in &self.heads {
            let branch = self.git(&["symbolic-ref", head]).map(|branch| format!("{SYMBOLIC}{branch}"));
            refs.set(head, Some(branch.or_else(|_| self.git(&["rev-parse", "--verify", head]))?.trim()));
            // A head that is on no commit yet has no log.
            let log = self.git(&["log", "--walk-reflogs", "--format=%H %gs", head, "--"]).unwrap_or_default();
            let entries = log.lines().filter_map(|line| line.split_once(' '));
            refs.moves.extend(entries.map(|(commit, message)| (commit.into(), message.into())));
        }
        if refs.get(STASH).is_some() {
            let log = self.git(&["log", "--walk-reflogs", "--format=%H %gs", STASH, "--"])?;
            let entries = log.lines().rev().filter_map(|line| line.split_once(' '));
            refs.stash = entries
                .map(|(commit, note)| StashEntry { commit: commit.into(), note: note.into() })
                .collect();
        }
        let moved = since.into_iter().flat_map(|since| since.differing(&refs));
        let is_pushed = |name: &&str| {
            let last = || self.git(&["log", "--walk-reflogs", "-1", "--format=%gs", name, "--"]);
            name.starts_with(REMOTES) && last().is_ok_and(|message| message.trim() == "update by push")
        };
        refs.pushed = moved.filter(is_pushed).map(String::from).collect();
        Ok(refs)
    }

    /// The files that hold `target`, given that these hold `now`.
    pub(crate) fn write(self, now: &Refs, target: &Refs, message: &str) -> Result<Files, Error> {
        let mut names: Vec<_> = now.differing(target).into_iter().filter(|name| *name != STASH).collect();
        // A name may be free only once another has gone.
        names.sort_by_key(|name| target.get(name).is_some());
        for name in names {
            match target.get(name).map(|value| (value, value.strip_prefix(SYMBOLIC))) {
                Some((_, Some(branch))) => self.git(&["symbolic-ref", "-m", message, name, branch]),
                Some((object, None)) => self.git(&["update-ref", "--no-deref", "-m", message, name, object]),
                None => self.git(&["update-ref", "--no-deref", "-d", name]),
            }?;
        }
        if target.stash != now.stash {
            self.git(&["update-ref", "-d", STASH])?;
            for StashEntry { commit, note } in &target.stash {
                self.git(&["update-ref", "--create-reflog", "-m", note, STASH, commit])?;
            }
        }
        let read = |path: PathBuf| fs::read(self.directory.path().join(&path)).map(|bytes| (path, bytes));
        Ok(ref_files(self.directory.path()).into_iter().map(read).collect::<Result<_, _>>()?)
    }
}
