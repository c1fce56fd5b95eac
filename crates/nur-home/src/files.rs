//! Reading and writing files that other processes are using too.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

/// Appends in one write, and never onto a line that a crash left unfinished. Returns the new size.
pub(crate) fn append_line(path: &Path, line: &str) -> io::Result<u64> {
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    // Without the lock, another process's write in progress could look like an unfinished line.
    file.lock()?;
    let size = file.metadata()?.len();
    let mut last = [b'\n'];
    if let Some(offset) = size.checked_sub(1) {
        file.read_exact_at(&mut last, offset)?;
    }
    let text = format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" });
    file.write_all(text.as_bytes())?;
    Ok(size + text.len() as u64)
}

/// The lines that parse, among the last `bytes` of a file.
pub(crate) fn json_lines<T: DeserializeOwned>(
    path: &Path,
    bytes: u64,
) -> io::Result<impl Iterator<Item = T> + use<T>> {
    let mut file = File::open(path)?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok).skip(usize::from(start > 0));
    Ok(lines
        .filter_map(|line| serde_json::from_slice(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line)).ok()))
}

/// A reader sees the old file or the new one, never a part.
pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec_pretty(value)?)?;
    file.persist(path)?;
    Ok(())
}
