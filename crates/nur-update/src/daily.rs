use std::{fs::File, io, path::PathBuf, time::Duration};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// When the last check ended, kept as the modification time of an empty file.
#[derive(Clone, Debug)]
pub struct Daily(pub PathBuf);

impl Daily {
    /// A time in the future is due too, so that a wrong clock cannot stop updates.
    pub fn is_due(&self) -> bool {
        let checked = self.0.metadata().and_then(|file| file.modified());
        !checked.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < DAY))
    }

    pub fn mark_done(&self) -> io::Result<()> {
        File::create(&self.0)?.set_modified(std::time::SystemTime::now())
    }
}
