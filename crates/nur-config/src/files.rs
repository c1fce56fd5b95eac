//! Reading small files, and replacing them atomically among many processes.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Read},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Diagnostic, Error, Origin};

pub(crate) const MAX_SETTINGS_BYTES: u64 = 4 << 20;
/// For the files that programs write, which grow with use.
pub(crate) const MAX_STATE_BYTES: u64 = 128 << 20;
const VERSION: u64 = 1;
pub(crate) const BOM: char = '\u{feff}';

/// The text of a file, with any byte-order mark, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    read_text(path, MAX_SETTINGS_BYTES)
}

fn read_text(path: &Path, limit: u64) -> Result<Option<String>, Diagnostic> {
    let text = read_bytes(path, limit)?.map(String::from_utf8).transpose();
    text.map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let origin = Origin::file(path, false).at(valid.split(|byte| *byte == b'\n').count());
        Diagnostic::new(origin, "is not UTF-8; save it in that encoding")
    })
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Diagnostic> {
    let fail = |message: String| Diagnostic::new(Origin::file(path, false), message);
    let unreadable = |error| fail(format!("cannot be read: {error}"));
    let length = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(unreadable(error)),
        // Opening a pipe would wait for ever.
        Ok(metadata) if !metadata.is_file() => return Err(fail("is not a regular file".into())),
        Ok(metadata) => metadata.len().min(limit),
    };
    let mut bytes = Vec::with_capacity(length as usize + 1);
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(fail(format!("is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(Some(bytes))
}

/// Whether a file may be read by other users.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// 0600, whatever it was.
    Secret,
    /// As it was, and 0600 if it is new.
    Private,
    /// As it was, and as the umask says if it is new.
    Shared,
}

/// Replaces a file with what `change` makes of its text, or removes it for `None`. Writers take
/// turns, and readers see the old file or the new one. A link stays a link.
pub(crate) fn rewrite(
    path: &Path,
    access: Access,
    change: impl FnOnce(Option<&str>) -> Result<Option<String>, Diagnostic>,
) -> Result<(), Error> {
    let failed = |cause| Error::Save { path: path.into(), cause };
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = target.parent().unwrap_or(Path::new("/"));
    let mode = if access == Access::Shared { 0o777 } else { 0o700 };
    DirBuilder::new().recursive(true).mode(mode).create(folder).map_err(failed)?;
    let _turn = lock(folder).map_err(failed)?;
    let old = read_text(path, MAX_STATE_BYTES)?;
    match change(old.as_deref())? {
        new if new == old => Ok(()),
        Some(new) => replace(&target, &new, access).map_err(failed),
        None => fs::remove_file(&target).map_err(failed),
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder)?;
    // NFS cannot lock a folder. The rename is still atomic there, so only the taking of turns is lost.
    handle.lock().ok();
    Ok(handle)
}

fn replace(target: &Path, text: &str, access: Access) -> io::Result<()> {
    let file = nur_fs::Replacement::of(target).durable();
    match access {
        Access::Secret => file.write(text),
        Access::Private => file.keep_mode().write(text),
        Access::Shared => file.mode(0o666).keep_mode().write(text),
    }
}

/// Reads one of nur's own JSON files. A missing one is the default.
pub(crate) fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Diagnostic> {
    parse_json(path, read_text(path, MAX_STATE_BYTES)?.as_deref())
}

/// Changes one of nur's own JSON files, and removes it once it holds nothing.
pub(crate) fn update_json<T>(path: &Path, change: impl FnOnce(&mut T)) -> Result<(), Error>
where
    T: Serialize + DeserializeOwned + Default + PartialEq,
{
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u64,
        #[serde(flatten)]
        content: T,
    }

    rewrite(path, Access::Secret, |text| {
        let mut content: T = parse_json(path, text)?;
        change(&mut content);
        if content == T::default() {
            return Ok(None);
        }
        let text = serde_json::to_string_pretty(&Versioned { version: VERSION, content });
        text.map(|text| Some(text + "\n")).map_err(|error| damaged(path, 0, &error.to_string()))
    })
}

fn parse_json<T: DeserializeOwned + Default>(path: &Path, text: Option<&str>) -> Result<T, Diagnostic> {
    let Some(text) = text.map(|text| text.trim_start_matches(BOM)).filter(|text| !text.trim().is_empty())
    else {
        return Ok(T::default());
    };
    let mut value: Value =
        serde_json::from_str(text).map_err(|e| damaged(path, e.line(), "is not valid JSON"))?;
    let version = value.as_object_mut().and_then(|fields| fields.shift_remove("version"));
    if let Some(version) = version.and_then(|version| version.as_u64()).filter(|version| *version > VERSION) {
        let message = format!("was written by a newer nur (format {version}); run `nur update`");
        return Err(Diagnostic::new(Origin::file(path, false), message));
    }
    // serde's own message would quote the value, which may be a key.
    T::deserialize(value).map_err(|_| damaged(path, 0, "does not have the expected fields"))
}

fn damaged(path: &Path, line: usize, cause: &str) -> Diagnostic {
    Diagnostic::new(Origin::file(path, false).at(line), format!("{cause}; repair or remove it"))
}
