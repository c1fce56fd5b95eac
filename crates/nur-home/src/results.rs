//! `tool-results/`: the results that were too long for the model, in a directory for each session.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct SavedResults(PathBuf);

impl SavedResults {
    pub fn new(data_home: &Path) -> Self {
        Self(data_home.join("tool-results"))
    }

    /// It need not exist.
    pub fn directory(&self, session_id: &str) -> PathBuf {
        self.0.join(session_id)
    }

    pub fn remove(&self, session_id: &str) -> io::Result<()> {
        match fs::remove_dir_all(self.directory(session_id)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Deletes the oldest results, of any session, until the rest are within the bound. Call it
    /// before saving one, which then cannot be the first to go.
    pub fn trim(&self) {
        let mut files = Vec::new();
        let mut directories = vec![self.0.clone()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
                match entry.metadata() {
                    Ok(metadata) if metadata.is_dir() => directories.push(entry.path()),
                    Ok(metadata) => files.push((metadata.modified().ok(), metadata.len(), entry.path())),
                    Err(_) => {}
                }
            }
        }
        files.sort();
        let mut bytes = 0;
        for (newer, (_, len, path)) in files.iter().rev().enumerate() {
            bytes += len;
            if bytes > MAX_BYTES || newer >= MAX_FILES {
                let _ = fs::remove_file(path);
                // Fails unless that was its session's last.
                let _ = path.parent().filter(|parent| *parent != self.0).map(fs::remove_dir);
            }
        }
    }
}
