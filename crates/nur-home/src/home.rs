use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::files;

/// How much of the end of the prompt history is read.
const HISTORY_BYTES: u64 = 256 * 1024;
/// When the log passes this, it becomes `nur.log.1` and a new one begins.
const MAX_LOG_BYTES: u64 = 1024 * 1024;
const MAX_LOG_LINE_CHARS: usize = 2000;
/// The sticky and set-group bits.
const SHARED: u32 = 0o3000;

#[derive(Clone, Debug)]
pub struct Home {
    pub(crate) path: PathBuf,
}

impl Home {
    /// Makes the directory, for its owner alone. One that is made for sharing, as `/tmp` is, keeps its
    /// mode.
    pub fn create(path: &Path) -> io::Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let mode = path.metadata()?.permissions().mode();
        if mode & 0o077 != 0 && mode & SHARED == 0 {
            // It fails only for a directory that someone else owns, and has chosen to share.
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
        }
        Ok(Self { path: path.canonicalize()? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn status_path(&self) -> PathBuf {
        self.path.join("status.json")
    }

    pub fn usage_log_path(&self) -> PathBuf {
        self.path.join("usage.jsonl")
    }

    pub fn remember_prompt(&self, prompt: &str) -> io::Result<()> {
        files::append_line(&self.path.join("history.jsonl"), &serde_json::to_string(prompt)?).map(drop)
    }

    /// Oldest first.
    pub fn recent_prompts(&self) -> Vec<String> {
        files::json_lines(&self.path.join("history.jsonl"), HISTORY_BYTES).into_iter().flatten().collect()
    }

    pub fn log(&self, text: &str) -> io::Result<()> {
        let path = self.path.join("nur.log");
        let text: String =
            text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_LOG_LINE_CHARS).collect();
        let line = format!("{:.3} [{}] {text}", jiff::Timestamp::now(), std::process::id());
        if files::append_line(&path, &line)? > MAX_LOG_BYTES {
            fs::rename(&path, self.path.join("nur.log.1"))?;
        }
        Ok(())
    }
}
