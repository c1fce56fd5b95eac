//! A folder of parts that are written whole, named after their content, and never changed.
//!
//! A part is a BLAKE3 hash of the rest, a version, and a value in postcard's encoding.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result, at};

/// Goes up with any change to a stored type, or to how words, chunks or vectors are made.
const VERSION: u32 = 2;

/// The parts of one kind in a folder.
pub(crate) struct Store {
    pub folder: PathBuf,
    pub extension: String,
}

impl Store {
    /// Every sound part, with its path. One that is damaged or of an older version is deleted.
    pub(crate) fn load<T: DeserializeOwned>(&self) -> Result<Vec<(PathBuf, T)>> {
        let mut parts = Vec::new();
        for path in files(&self.folder)? {
            if path.extension().is_some_and(|extension| *extension == *self.extension) {
                match decode(&path, &fs::read(&path).unwrap_or_default())? {
                    Some(value) => parts.push((path, value)),
                    None => discard(&path),
                }
            }
        }
        Ok(parts)
    }

    pub(crate) fn save(&self, value: &impl Serialize) -> Result<PathBuf> {
        let body = postcard::to_extend(value, VERSION.to_le_bytes().to_vec()).expect("a vector grows");
        let hash = blake3::hash(&body);
        let path = self.folder.join(format!("{}.{}", &hash.to_hex()[..16], self.extension));
        let write = || {
            fs::create_dir_all(&self.folder)?;
            nur_fs::Replacement::of(&path).write_with(|file| {
                file.write_all(hash.as_bytes())?;
                file.write_all(&body)
            })
        };
        write().map_err(at(&path))?;
        Ok(path)
    }
}

fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<Option<T>> {
    let sound = bytes.split_first_chunk::<32>().filter(|(hash, body)| blake3::hash(body) == **hash);
    let Some((version, value)) = sound.and_then(|(_, body)| body.split_first_chunk()) else {
        return Ok(None);
    };
    match u32::from_le_bytes(*version) {
        VERSION => Ok(postcard::from_bytes(value).ok()),
        ..VERSION => Ok(None),
        _ => Err(Error::Newer(path.into())),
    }
}

/// In order of name. A missing folder has none.
pub(crate) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(at(folder))?.flatten().map(|entry| entry.path()).collect(),
    };
    paths.sort();
    Ok(paths)
}

/// Another process may have been first, and a part that stays does no harm.
pub(crate) fn discard(part: &Path) {
    let _ = fs::remove_file(part);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_part_is_refused_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.part");
        let body = (VERSION + 1).to_le_bytes();
        fs::write(&path, [blake3::hash(&body).as_bytes(), &body[..]].concat()).unwrap();
        let store = Store { folder: folder.path().into(), extension: "part".into() };
        assert_eq!(store.load::<u8>(), Err(Error::Newer(path.clone())));
        assert!(path.exists());
    }
}
