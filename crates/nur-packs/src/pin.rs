use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::{
    Error,
    error::at,
    source::{Fetched, Source},
};

const VERSION: u32 = 1;
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 500_000_000;

/// Exactly what was installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    version: u32,
    pub name: String,
    pub source: String,
    /// For a pack that came from git.
    pub commit: Option<String>,
    /// The BLAKE3 hash of each file, by its path in the pack.
    pub files: BTreeMap<String, String>,
}

impl Pin {
    pub(crate) fn of(name: String, source: &Source, fetched: &Fetched) -> Result<Self, Error> {
        let root = fetched.path();
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        let mut files = BTreeMap::new();
        let mut bytes = 0;
        for entry in walk.build() {
            let entry = entry.map_err(|error| Error::Source(error.to_string()))?;
            let Some(metadata) = entry.metadata().ok().filter(fs::Metadata::is_file) else { continue };
            bytes += metadata.len();
            if files.len() == MAX_FILES || bytes > MAX_BYTES {
                let limit = format!("{MAX_FILES} files and {} MB", MAX_BYTES / 1_000_000);
                return Err(Error::Source(format!(
                    "{} is over a pack's limit of {limit}",
                    source.location()
                )));
            }
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
            files.insert(name.into_owned(), hash(entry.path()).map_err(at(entry.path()))?);
        }
        Ok(Self { version: VERSION, name, source: source.location(), commit: fetched.commit(), files })
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let pin: Self =
            fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(at(path))?;
        if pin.version > VERSION {
            return Err(at(path)(io::Error::other("a newer nur wrote this; run `nur update`")));
        }
        Ok(pin)
    }

    pub(crate) fn write(&self, path: &Path) -> Result<(), Error> {
        replace(path, |file| file.write_all(&serde_json::to_vec_pretty(self)?))
    }

    /// Where exactly these files can be fetched again.
    pub(crate) fn pinned_source(&self) -> Result<Source, Error> {
        match &self.commit {
            Some(commit) => Ok(Source::Git { url: self.source.clone(), revision: Some(commit.clone()) }),
            None => Source::parse(&self.source, Path::new("/")),
        }
    }

    fn matches(&self, folder: &Path, file: &str) -> bool {
        hash(&folder.join(file)).ok().as_ref() == self.files.get(file)
    }

    pub(crate) fn changed_files(&self, folder: &Path) -> Vec<String> {
        self.files.keys().filter(|file| !self.matches(folder, file)).cloned().collect()
    }

    pub(crate) fn restore(&self, folder: &Path, files: &[String], from: &Path) -> Result<(), Error> {
        for file in files {
            if !self.matches(from, file) {
                let Self { name, source, .. } = self;
                return Err(Error::Source(format!(
                    "no copy of {name}/{file} is left as it was pinned; `nur install {source}` pins what is there now"
                )));
            }
            let target = folder.join(file);
            if target.exists() {
                fs::rename(&target, target.with_added_extension("edited")).map_err(at(&target))?;
            }
            replace(&target, |copy| {
                let mut source = File::open(from.join(file))?;
                io::copy(&mut source, copy)?;
                copy.set_permissions(source.metadata()?.permissions())
            })?;
        }
        Ok(())
    }

    /// Removes the files that are still as pinned, and the folders that this empties.
    pub(crate) fn remove_from(&self, folder: &Path) {
        for path in self.files.keys().filter(|file| self.matches(folder, file)).map(|file| folder.join(file))
        {
            let _ = fs::remove_file(&path);
            let _ = path
                .ancestors()
                .skip(1)
                .take_while(|parent| parent.starts_with(folder))
                .try_for_each(fs::remove_dir);
        }
    }
}

fn hash(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).and_then(|()| nur_fs::Replacement::of(path).write_with(fill)).map_err(at(path))
}
