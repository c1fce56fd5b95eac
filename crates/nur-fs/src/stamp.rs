use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

/// Differs once a file has been written, or a directory's entries have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    changed: Duration,
}

impl Stamp {
    /// `None` while a further change could still leave the stamp as it is.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2_000 } else { 25 });
        let is_settled = SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) > tick);
        is_settled.then_some(Self { inode: metadata.ino(), changed })
    }
}
