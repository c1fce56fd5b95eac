//! Installing, repairing and removing packs.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use nur_context::{Found, Problem, Severity, Skills};

use crate::{Error, Pin, error::at, source::Source};

const ENSURE_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug)]
pub struct Installed {
    pub pin: Pin,
    pub skills: Vec<String>,
    pub skipped: Vec<Problem>,
}

/// The packs of one data home.
#[derive(Clone, Debug)]
pub struct Packs {
    skills: PathBuf,
    pins: PathBuf,
}

impl Packs {
    pub fn new(data_home: &Path) -> Self {
        Self { skills: data_home.join("skills"), pins: data_home.join("skill-packs") }
    }

    /// `source` is a folder, taken from `cwd`, or a git URL with an optional `#REVISION`.
    /// Installing a source again moves its pin.
    pub fn install(&self, source: &str, cwd: &Path) -> Result<Installed, Error> {
        let _lock = self.lock()?;
        let source = Source::parse(source, cwd)?;
        let fetched = source.fetch(&self.pins)?;
        let pin = Pin::of(self.name_for(&source), &source, &fetched)?;
        let Found { value: skills, problems: skipped } = usable_skills(fetched.path());
        if skills.iter().next().is_none() {
            let why = skipped.first().map(|skipped| format!(" ({})", skipped.reason)).unwrap_or_default();
            return Err(Error::Source(format!("{} holds no usable SKILL.md{why}", pin.source)));
        }
        let live = self.skills.join(&pin.name);
        let spare = self.pins.join(&pin.name);
        let old = Pin::read(&self.pin_path(&pin.name)).ok();
        if old.is_none() && live.exists() {
            return Err(Error::Source(format!(
                "{} holds something else; move it away first",
                live.display()
            )));
        }
        for folder in [&spare, &live] {
            if let Some(old) = &old {
                old.remove_from(folder);
            }
            pin.restore(folder, &pin.changed_files(folder), fetched.path())?;
        }
        pin.write(&self.pin_path(&pin.name))?;
        let Found { value: skills, problems: skipped } = usable_skills(&live);
        Ok(Installed { skills: skills.iter().map(|skill| skill.name.clone()).collect(), skipped, pin })
    }

    /// Every installed pack's pin, or why it cannot be read.
    pub fn pins(&self) -> Vec<Result<Pin, Error>> {
        let entries = fs::read_dir(&self.pins).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            entries.filter(|path| path.to_string_lossy().ends_with(".pin.json")).collect();
        paths.sort();
        paths.iter().map(|path| Pin::read(path)).collect()
    }

    /// Puts a pack back as it was pinned, and names the files. A changed file is kept as `FILE.edited`.
    pub fn repair(&self, pin: &Pin) -> Result<Vec<String>, Error> {
        let _lock = self.lock()?;
        let live = self.skills.join(&pin.name);
        let spare = self.pins.join(&pin.name);
        let damaged = pin.changed_files(&live);
        let lost = pin.changed_files(&spare);
        if !lost.is_empty() {
            pin.restore(&spare, &lost, pin.pinned_source()?.fetch(&self.pins)?.path())?;
        }
        pin.restore(&live, &damaged, &spare)?;
        Ok(damaged)
    }

    /// Brings back missing files, once a day at most. It leaves edits alone and contacts nobody.
    pub fn ensure(&self) -> Result<(), Error> {
        let stamp = self.pins.join(".ensured");
        let age =
            fs::metadata(&stamp).and_then(|stamp| stamp.modified()).ok().and_then(|time| time.elapsed().ok());
        if !self.pins.is_dir() || age.is_some_and(|age| age < ENSURE_EVERY) {
            return Ok(());
        }
        let _lock = self.lock()?;
        for pin in self.pins() {
            let pin = pin?;
            let live = self.skills.join(&pin.name);
            let missing: Vec<_> =
                pin.files.keys().filter(|file| !live.join(file).exists()).cloned().collect();
            pin.restore(&live, &missing, &self.pins.join(&pin.name))?;
        }
        fs::write(&stamp, "\n").map_err(at(&stamp))
    }

    /// Uninstalls a pack. Files that the user added to it or changed are left.
    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let _lock = self.lock()?;
        let pin = self.pins().into_iter().flatten().find(|pin| pin.name == name);
        let pin = pin.ok_or_else(|| Error::Source(format!("no pack is called `{name}`")))?;
        let path = self.pin_path(name);
        fs::remove_file(&path).map_err(at(&path))?;
        pin.remove_from(&self.skills.join(name));
        pin.remove_from(&self.pins.join(name));
        Ok(())
    }

    /// Many repositories are called `skills`, so a name that another pack has gets a number.
    fn name_for(&self, source: &Source) -> String {
        if let Some(pin) = self.pins().into_iter().flatten().find(|pin| pin.source == source.location()) {
            return pin.name;
        }
        let mut name = source.name();
        let mut number = 1;
        while self.pin_path(&name).exists() {
            number += 1;
            name = format!("{}-{number}", source.name());
        }
        name
    }

    fn pin_path(&self, name: &str) -> PathBuf {
        self.pins.join(format!("{name}.pin.json"))
    }

    fn lock(&self) -> Result<fs::File, Error> {
        let folder = fs::create_dir_all(&self.pins).and_then(|()| fs::File::open(&self.pins));
        folder.and_then(|folder| folder.lock().map(|()| folder)).map_err(at(&self.pins))
    }
}

fn usable_skills(folder: &Path) -> Found<Skills> {
    let mut found = Skills::in_folder(folder);
    found.problems.retain(|problem| problem.severity != Severity::Unsupported);
    found
}
