//! Which files processes have open for writing.

use std::{collections::HashSet, fs::Metadata, os::unix::fs::MetadataExt};

/// The files that were open for writing at one moment, by device and inode.
/// The processes of other users are not seen.
#[derive(Debug, Default)]
pub struct OpenFiles(HashSet<(u64, u64)>);

impl OpenFiles {
    pub fn contains(&self, metadata: &Metadata) -> bool {
        self.0.contains(&(metadata.dev(), metadata.ino()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(target_os = "linux")]
mod proc {
    use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, path::Path};

    use super::OpenFiles;

    const OWNER_WRITE: u32 = 0o200;

    impl OpenFiles {
        /// Those of every process.
        pub fn of_all() -> Self {
            Self::of(processes())
        }

        /// Those of the processes that this one started, at any remove.
        pub fn of_descendants() -> Self {
            let mut children = HashMap::<u32, Vec<u32>>::default();
            for process in processes() {
                children.entry(parent(process).unwrap_or(0)).or_default().push(process);
            }
            let mut pending = vec![std::process::id()];
            let mut descendants = Vec::new();
            while let Some(process) = pending.pop() {
                let below = children.remove(&process).unwrap_or_default();
                descendants.extend(&below);
                pending.extend(below);
            }
            Self::of(descendants)
        }

        fn of(processes: Vec<u32>) -> Self {
            let mut open = Self::default();
            for process in processes {
                let directory = Path::new("/proc").join(process.to_string());
                for link in fs::read_dir(directory.join("fd")).into_iter().flatten().flatten() {
                    // The mode of the link itself tells how the file was opened.
                    if link.metadata().is_ok_and(|link| link.mode() & OWNER_WRITE != 0)
                        && let Ok(file) = fs::metadata(link.path())
                        && file.is_file()
                    {
                        open.0.insert((file.dev(), file.ino()));
                    }
                }
                // A file stays writable through a shared mapping after its descriptor is closed.
                let maps = fs::read(directory.join("maps")).unwrap_or_default();
                for line in String::from_utf8_lossy(&maps).lines().filter(|line| line.contains(" rw-s ")) {
                    let file = line.find(" /").and_then(|start| fs::metadata(&line[start + 1..]).ok());
                    open.0.extend(file.map(|file| (file.dev(), file.ino())));
                }
            }
            open
        }
    }

    fn processes() -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn parent(process: u32) -> Option<u32> {
        let status = fs::read(format!("/proc/{process}/status")).ok()?;
        String::from_utf8_lossy(&status)
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    }
}

#[cfg(not(target_os = "linux"))]
impl OpenFiles {
    /// Those of every process.
    pub fn of_all() -> Self {
        // `lsof` gives a line for each field of a file: `a` and its access, then `n` and its name.
        let listing = std::process::Command::new("/usr/sbin/lsof").args(["-nPw", "-F", "an"]).output();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let mut open = Self::default();
        let mut is_written = false;
        for line in String::from_utf8_lossy(&listing).lines() {
            if let Some(access) = line.strip_prefix('a') {
                is_written = matches!(access, "w" | "u");
            } else if let Some(name) =
                line.strip_prefix('n').filter(|name| is_written && name.starts_with('/'))
            {
                open.0.extend(std::fs::metadata(name).map(|file| (file.dev(), file.ino())));
            }
        }
        open
    }

    /// Always empty: only Linux is asked about descendants.
    pub fn of_descendants() -> Self {
        Self::default()
    }
}
