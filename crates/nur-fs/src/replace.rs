use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// Replaces a file, or makes it, with the defaults of [`Replacement`].
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    Replacement::of(path).write(content)
}

/// Writes a new file beside an old one, and renames it over that. After an error the old file is
/// as it was, and nothing is left beside it.
///
/// By default only its owner may read the file, and it is not flushed to the disk. The directory
/// must exist. A link at the path is replaced, so resolve the path first to write through one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Replacement<'a> {
    path: &'a Path,
    mode: u32,
    keeps_mode: bool,
    durability: Durability,
}

/// How much a power cut may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Durability {
    Expendable,
    Ordinary,
    Durable,
}

impl<'a> Replacement<'a> {
    pub fn of(path: &'a Path) -> Self {
        Self { path, mode: 0o600, keeps_mode: false, durability: Durability::Ordinary }
    }

    /// The mode of the new file, before the umask.
    pub fn mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }

    /// Gives the new file the mode of the old one, if there is one.
    pub fn keep_mode(self) -> Self {
        Self { keeps_mode: true, ..self }
    }

    /// Flushes the content before the rename, so that a power cut cannot leave an empty file. Use
    /// it for whatever cannot be made again.
    pub fn durable(self) -> Self {
        Self { durability: Durability::Durable, ..self }
    }

    /// For a cache or a status, which a power cut may leave empty. ext4 starts to write a file out when
    /// it is renamed over another, which takes ten times as long as the rest; this avoids that.
    pub fn expendable(self) -> Self {
        Self { durability: Durability::Expendable, ..self }
    }

    pub fn write(self, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_with(|file| file.write_all(content.as_ref()))
    }

    /// Lets `fill` write the content.
    pub fn write_with(self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let directory = self.path.parent().unwrap_or(self.path);
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(self.mode)).tempfile_in(directory)?;
        if self.keeps_mode
            && let Ok(old) = fs::metadata(self.path)
        {
            draft.as_file().set_permissions(old.permissions())?;
        }
        fill(draft.as_file_mut())?;
        match self.durability {
            // The draft's name then holds the old file, which goes with it.
            Durability::Expendable if exchange(draft.path(), self.path) => return Ok(()),
            Durability::Durable => draft.as_file().sync_all()?,
            _ => {}
        }
        draft.persist(self.path)?;
        Ok(())
    }
}

/// Whether `old` was a file, on a file system that can swap two names.
#[cfg(target_os = "linux")]
fn exchange(new: &Path, old: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};

    old.is_file() && renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange(_new: &Path, _old: &Path) -> bool {
    false
}
