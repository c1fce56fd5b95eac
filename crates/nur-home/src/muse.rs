//! Filling the data home's gaps from `~/.muse`, where early NurCLI kept its files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use jiff::Timestamp;
use nur_model::Usage;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Home;

const LEDGER: &str = "muse-filled.json";
const LEDGER_VERSION: u32 = 1;
/// These describe a process that has long ended.
const LIVE_FILES: [&str; 3] = ["status.json", "ade.json", LEDGER];

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    version: u32,
    /// When each folder last changed. While none has, there is nothing new to look for.
    folders: BTreeMap<String, SystemTime>,
    /// Each file is considered once, so one that the user then removes stays removed.
    files: BTreeSet<String>,
}

/// What decides which copy of a session is the richer.
#[derive(Deserialize)]
struct SessionSize {
    /// Only NurCLI's session files have this.
    messages: Vec<serde::de::IgnoredAny>,
    #[serde(default)]
    usage: Usage,
    updated_at: Option<Timestamp>,
}

impl Home {
    /// Copies what `old_home` has and this one lacks, and changes nothing in `old_home`.
    pub fn fill_in_from(&self, old_home: &Path) -> io::Result<()> {
        let Ok(old_home) = old_home.canonicalize() else { return Ok(()) };
        if !old_home.is_dir() || self.path().starts_with(&old_home) {
            return Ok(());
        }
        let lock = fs::File::open(self.path())?;
        lock.lock()?;
        let path = self.path().join(LEDGER);
        let mut ledger: Ledger = if path.exists() { read_json(&path)? } else { Ledger::default() };
        if ledger.version > LEDGER_VERSION {
            return Err(io::Error::other(format!("{LEDGER} was written by a newer nur")));
        }
        let unchanged =
            |(folder, time): (&String, &SystemTime)| modified(&old_home.join(folder)).ok() == Some(*time);
        if !ledger.folders.is_empty() && ledger.folders.iter().all(unchanged) {
            return Ok(());
        }
        ledger = Ledger { version: LEDGER_VERSION, folders: BTreeMap::new(), ..ledger };
        let filled = self.fill_folder(&old_home, PathBuf::new(), &mut ledger);
        if filled.is_err() {
            ledger.folders.clear();
        }
        nur_fs::replace(&path, serde_json::to_vec_pretty(&ledger)?).and(filled)
    }

    fn fill_folder(&self, old_home: &Path, folder: PathBuf, ledger: &mut Ledger) -> io::Result<()> {
        ledger.folders.insert(folder.to_string_lossy().into(), modified(&old_home.join(&folder))?);
        for entry in fs::read_dir(old_home.join(&folder))? {
            let entry = entry?;
            let relative = folder.join(entry.file_name());
            let name = relative.to_string_lossy().into_owned();
            if entry.file_type()?.is_dir() {
                self.fill_folder(old_home, relative, ledger)?;
            } else if !LIVE_FILES.contains(&name.as_str()) && !ledger.files.contains(&name) {
                let target = self.path().join(&relative);
                if folder == Path::new("sessions") && is_richer(&entry.path(), &target) {
                    fs::rename(&target, target.with_added_extension("replaced"))?;
                }
                copy_if_missing(&entry.path(), &target)?;
                ledger.files.insert(name);
            }
        }
        Ok(())
    }
}

fn modified(path: &Path) -> io::Result<SystemTime> {
    fs::metadata(path)?.modified()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn is_richer(session: &Path, than: &Path) -> bool {
    let size = |path| {
        read_json::<SessionSize>(path)
            .map(|size| (size.usage.total_tokens, size.updated_at, size.messages.len()))
    };
    than.extension().is_some_and(|end| end == "json")
        && size(than).is_ok_and(|than| size(session).is_ok_and(|session| session > than))
}

fn copy_if_missing(source: &Path, target: &Path) -> io::Result<()> {
    let Some(folder) = target.parent().filter(|_| target.symlink_metadata().is_err()) else { return Ok(()) };
    fs::create_dir_all(folder)?;
    if source.is_file() {
        let copy = tempfile::NamedTempFile::new_in(folder)?;
        fs::copy(source, &copy)?;
        // It may hold a key.
        let mode = source.metadata()?.permissions().mode() & 0o700;
        copy.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
        copy.persist_noclobber(target)?;
    } else if source.is_dir() {
        std::os::unix::fs::symlink(source.canonicalize()?, target)?;
    }
    Ok(())
}
