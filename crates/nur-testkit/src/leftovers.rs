//! A session can outlive the process that a test started, but must not outlive the test.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

/// When it is dropped, it kills the sessions that are still live in this home.
pub(crate) struct Leftovers(pub(crate) PathBuf);

impl Drop for Leftovers {
    fn drop(&mut self) {
        let records = fs::read_dir(self.0.join(".nur/live")).into_iter().flatten().flatten();
        for pid in records.filter_map(|record| process_of(&record.path(), &self.0)) {
            // SAFETY: it only sends a signal, to a process that was just found to have this test's home.
            unsafe { libc::kill(pid, libc::SIGKILL) };
        }
    }
}

/// `None` where the id has passed to another process, or that cannot be told.
fn process_of(record: &Path, home: &Path) -> Option<i32> {
    let is_record = record.extension()? == "json";
    let record: Value = serde_json::from_slice(&is_record.then(|| fs::read(record).ok())??).ok()?;
    let pid = record["pid"].as_i64()?.try_into().ok()?;
    let variables = fs::read(format!("/proc/{pid}/environ")).ok()?;
    String::from_utf8_lossy(&variables).contains(&format!("HOME={}\0", home.display())).then_some(pid)
}
