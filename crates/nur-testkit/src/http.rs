//! Just enough HTTP/1.1 for a client that sends a length.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, Read, Write},
};

/// A request. The names of its headers are in lower case.
#[derive(Clone, Debug)]
pub struct Incoming {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub(crate) fn read(stream: &mut impl BufRead) -> io::Result<Incoming> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, _> = (parsed.headers.iter())
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();
    let length = headers.get("content-length").map_or(Ok(0), |n| n.parse()).map_err(io::Error::other)?;
    let mut body = vec![0; length];
    Read::read_exact(stream, &mut body)?;
    let method = parsed.method.unwrap_or_default().into();
    let path = parsed.path.unwrap_or_default().into();
    Ok(Incoming { method, path, headers, body })
}

pub(crate) fn write_head(
    stream: &mut impl Write,
    status: u16,
    content_type: &str,
    headers: &[(String, String)],
) -> io::Result<()> {
    write!(stream, "HTTP/1.1 {status} \r\ncontent-type: {content_type}\r\ntransfer-encoding: chunked\r\n")?;
    for (name, value) in headers {
        write!(stream, "{name}: {value}\r\n")?;
    }
    stream.write_all(b"\r\n")
}

/// An empty chunk ends the body.
pub(crate) fn write_chunk(stream: &mut impl Write, chunk: &[u8]) -> io::Result<()> {
    write!(stream, "{:x}\r\n", chunk.len())?;
    stream.write_all(chunk)?;
    stream.write_all(b"\r\n")
}
