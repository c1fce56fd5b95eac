//! The installed program, and putting another in its place.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use flate2::read::GzDecoder;
use semver::Version;
use tokio::process::Command;

use crate::Error;

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Installed {
    program: PathBuf,
    directory: PathBuf,
    /// Always the same name, so that a killed update leaves one file at most, which the next removes.
    staged: PathBuf,
    _lock: File,
}

impl Installed {
    pub(crate) fn lock(program: &Path) -> Result<Self, Error> {
        // A link to the program stays a link.
        let program = program.canonicalize().map_err(Error::writing(program))?;
        let directory = program.parent().unwrap_or(&program).to_owned();
        let lock = File::open(&directory).map_err(Error::writing(&directory))?;
        // A file system with no locks, as NFS is for a directory, still has an atomic rename.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy);
        }
        let staged = directory.join(format!(".{}.update", program.file_name().unwrap_or_default().display()));
        Ok(Self { program, directory, staged, _lock: lock })
    }

    pub(crate) async fn version(&self) -> Result<Version, Error> {
        version_of(&self.program).await
    }

    /// Made beside the program, so that a directory that cannot be written fails before the download.
    pub(crate) fn scratch_file(&self) -> Result<File, Error> {
        tempfile::tempfile_in(&self.directory).map_err(Error::writing(&self.directory))
    }

    pub(crate) async fn replace(self, archive: File, promised: &Version) -> Result<(), Error> {
        let staged = self.staged.clone();
        let unpacked = tokio::task::spawn_blocking(move || self.stage(archive).map(|()| self)).await;
        let this = unpacked.unwrap_or_else(|panic| Err(panic.into())).map_err(Error::writing(&staged))?;
        let found = version_of(&staged).await?;
        if found != *promised {
            return Err(Error::Manifest(format!("it promises {promised}, but its archive holds {found}")));
        }
        // A running program starts its helpers from its own file, which only Linux can name once it is gone.
        if !cfg!(target_os = "linux") {
            let previous = staged.with_extension("previous");
            let _ = fs::remove_file(&previous);
            let _ = fs::hard_link(&this.program, previous);
        }
        fs::rename(&staged, &this.program).map_err(Error::writing(&this.program))
    }

    /// The program is the one file in the archive's `bin` folder.
    fn stage(&self, archive: File) -> io::Result<()> {
        for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
            let mut entry = entry?;
            let is_in_bin = entry.path()?.parent().is_some_and(|folder| folder.ends_with("bin"));
            if is_in_bin && entry.header().entry_type().is_file() {
                self.clear();
                let mut file = File::create_new(&self.staged)?;
                io::copy(&mut entry, &mut file)?;
                file.set_permissions(self.program.metadata()?.permissions())?;
                // Or a power cut after the rename could leave an empty program.
                return file.sync_all();
            }
        }
        Err(io::Error::new(ErrorKind::NotFound, "the archive holds no program"))
    }

    fn clear(&self) {
        // Usually there is none.
        let _ = fs::remove_file(&self.staged);
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        self.clear();
    }
}

async fn version_of(program: &Path) -> Result<Version, Error> {
    let fault = |cause: String| Error::DoesNotRun { path: program.into(), cause };
    let run = Command::new(program).arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(START_TIMEOUT, run).await.unwrap_or_else(|late| Err(late.into()));
    let output = output.map_err(|error| fault(error.to_string()))?;
    if !output.status.success() {
        return Err(fault(format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status)));
    }
    let version = String::from_utf8_lossy(&output.stdout).split_whitespace().last().map(Version::parse);
    version.and_then(Result::ok).ok_or_else(|| fault("it printed no version".into()))
}
