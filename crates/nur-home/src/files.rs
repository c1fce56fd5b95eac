//! Reading and writing files that other processes are using too.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
    thread,
    time::Duration,
};

use serde::de::DeserializeOwned;

const LOOKS: usize = 10;
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

/// Appends in one write, and never onto a line that a crash left unfinished. Returns the new size.
///
/// It takes no lock, since a process that was suspended while holding one would stall every other.
pub(crate) fn append_line(path: &Path, line: &str) -> io::Result<u64> {
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let text = format!("{}{line}\n", if is_left_unfinished(&file)? { "\n" } else { "" });
    file.write_all(text.as_bytes())?;
    file.stream_position()
}

/// Another process's write in progress can look like an unfinished line, but not for long.
fn is_left_unfinished(file: &File) -> io::Result<bool> {
    for _ in 0..LOOKS {
        let mut last = [b'\n'];
        if let Some(offset) = file.metadata()?.len().checked_sub(1) {
            file.read_exact_at(&mut last, offset)?;
        }
        if last == [b'\n'] {
            return Ok(false);
        }
        thread::sleep(BETWEEN_LOOKS);
    }
    Ok(true)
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
