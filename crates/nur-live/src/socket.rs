//! A session's socket: lines of JSON, of which the first says what the peer wants.

use std::{io, os::unix::net, path::Path};

use futures_util::StreamExt;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::AsyncWriteExt,
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
};
use tokio_util::codec::{FramedRead, LinesCodec};

/// Above the largest context, and any prompt with its images.
const MAX_LINE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Hello {
    /// Events come and operations go.
    View { answers: bool },
    /// The record comes, and again whenever the state changes.
    Watch,
    /// As `Watch`, after the session has been told to end.
    Stop,
}

pub(crate) struct Reader(FramedRead<OwnedReadHalf, LinesCodec>);
pub(crate) struct Writer(OwnedWriteHalf);

pub(crate) fn split(stream: UnixStream) -> (Reader, Writer) {
    let (read, write) = stream.into_split();
    (Reader(FramedRead::new(read, LinesCodec::new_with_max_length(MAX_LINE_BYTES))), Writer(write))
}

impl Reader {
    /// `None` at the end. A line that only another version understands is skipped.
    pub(crate) async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.0.next().await?.ok()?) {
                return Some(message);
            }
        }
    }
}

impl Writer {
    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line).await
    }
}

pub(crate) fn bind(path: &Path) -> io::Result<net::UnixListener> {
    let listener = by_short_path(path, |path| net::UnixListener::bind(path))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub(crate) async fn connect(path: &Path, hello: Hello) -> io::Result<(Reader, Writer)> {
    let stream = by_short_path(path, |path| net::UnixStream::connect(path))?;
    stream.set_nonblocking(true)?;
    let (reader, mut writer) = split(UnixStream::from_std(stream)?);
    writer.send(&hello).await?;
    Ok((reader, writer))
}

/// A socket's path may have about 100 bytes, and a data home's can be longer.
#[cfg(target_os = "linux")]
fn by_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;

    let directory = std::fs::File::open(path.parent().unwrap_or(path))?;
    open(
        &Path::new(&format!("/proc/self/fd/{}", directory.as_raw_fd()))
            .join(path.file_name().unwrap_or_default()),
    )
}

#[cfg(not(target_os = "linux"))]
fn by_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    open(path)
}
