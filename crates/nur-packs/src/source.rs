//! Where a pack comes from.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Error, error::at};

pub(crate) enum Source {
    Folder(PathBuf),
    Git { url: String, revision: Option<String> },
}

pub(crate) enum Fetched {
    Folder(PathBuf),
    Clone { folder: TempDir, commit: String },
}

impl Source {
    pub(crate) fn parse(text: &str, cwd: &Path) -> Result<Self, Error> {
        let text = text.trim();
        let (url, revision) =
            text.split_once('#').map_or((text, None), |(url, revision)| (url, Some(revision.into())));
        match cwd.join(text).canonicalize() {
            Ok(bare) if bare.join("HEAD").is_file() && bare.join("objects").is_dir() => {
                Ok(Self::Git { url: bare.to_string_lossy().into(), revision: None })
            }
            Ok(folder) if folder.is_dir() => Ok(Self::Folder(folder)),
            _ if url.contains(':') => Ok(Self::Git { url: url.into(), revision }),
            _ => Err(Error::Source(format!("`{text}` is neither a folder nor a git URL"))),
        }
    }

    pub(crate) fn location(&self) -> String {
        match self {
            Self::Folder(folder) => folder.to_string_lossy().into(),
            Self::Git { url, .. } => url.clone(),
        }
    }

    /// The last part of the location, as a name that is safe for a folder.
    pub(crate) fn name(&self) -> String {
        let location = self.location();
        let last = location
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':'])
            .find(|part| !part.is_empty());
        let name = last.unwrap_or_default().trim_start_matches('.');
        if name.is_empty() {
            "pack".into()
        } else {
            name.replace(|c: char| c.is_whitespace() || c.is_control(), "-")
        }
    }

    pub(crate) fn fetch(&self, scratch: &Path) -> Result<Fetched, Error> {
        let (url, revision) = match self {
            Self::Folder(folder) => return Ok(Fetched::Folder(folder.clone())),
            Self::Git { url, revision } => (url, revision.as_deref().unwrap_or("HEAD")),
        };
        let folder = tempfile::tempdir_in(scratch).map_err(at(scratch))?;
        let git = |args: &[&str]| {
            git(folder.path(), args).map_err(|why| Error::Source(format!("could not fetch {url}: {why}")))
        };
        git(&["init", "--quiet", "--template="])?;
        git(&["fetch", "--quiet", "--depth=1", "--", url, revision])?;
        git(&["checkout", "--quiet", "FETCH_HEAD"])?;
        let commit = git(&["rev-parse", "HEAD"])?;
        Ok(Fetched::Clone { folder, commit })
    }
}

impl Fetched {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Clone { folder, .. } => folder.path(),
        }
    }

    pub(crate) fn commit(&self) -> Option<String> {
        match self {
            Self::Folder(_) => None,
            Self::Clone { commit, .. } => Some(commit.clone()),
        }
    }
}

/// With hooks and command-running transports off. Links become plain files, so none leads out.
fn git(folder: &Path, args: &[&str]) -> Result<String, String> {
    let settings = [
        "core.hooksPath=/dev/null",
        "core.symlinks=false",
        "core.autocrlf=false",
        "protocol.ext.allow=never",
    ];
    let output = Command::new("git")
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(args)
        .current_dir(folder)
        .env("GIT_DIR", folder.join(".git"))
        .env("GIT_WORK_TREE", folder)
        .env_remove("GIT_INDEX_FILE")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("git did not start ({error}); install it, or give a folder"))?;
    let first_line =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().to_owned();
    if output.status.success() { Ok(first_line(&output.stdout)) } else { Err(first_line(&output.stderr)) }
}
