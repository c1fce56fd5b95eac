//! A WebSocket's `permessage-deflate` (RFC 7692), which tungstenite lacks. Every step repeats the
//! instructions and the tools, and they cost next to nothing once the compressor has seen them.

use std::{
    io::{self, Cursor, Write},
    mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

use flate2::{
    Compression,
    write::{DeflateDecoder, DeflateEncoder},
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::{
    Utf8Bytes,
    protocol::frame::{
        Frame, FrameHeader,
        coding::{Data, OpCode},
    },
};

pub(super) const EXTENSION: &str = "permessage-deflate";
/// What ends a flushed block, and is left off each message.
const TRAILER: [u8; 4] = [0, 0, 0xff, 0xff];
/// The fastest level does not look far enough back to find the last step.
const LEVEL: Compression = Compression::new(3);
/// Other tasks get a turn after this much.
const PIECE_BYTES: usize = 64 << 10;
/// tungstenite's limit for a message that is not compressed.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Deflate expands a piece a thousandfold at most, so the limit is never passed by much.
const INFLATED_PIECE_BYTES: usize = 4 << 10;

pub(super) struct Deflate {
    encoder: DeflateEncoder<Vec<u8>>,
    decoder: DeflateDecoder<Vec<u8>>,
    /// Whether the server lets a message refer to earlier ones.
    keeps_context: bool,
}

impl Deflate {
    /// `None` unless the server's `sec-websocket-extensions` takes up the offer.
    pub(super) fn agreed(extensions: &str) -> Option<Self> {
        let mut words = extensions.split(';').map(str::trim);
        (words.next() == Some(EXTENSION)).then(|| Self {
            encoder: DeflateEncoder::new(Vec::new(), LEVEL),
            decoder: DeflateDecoder::new(Vec::new()),
            keeps_context: !words.any(|word| word == "client_no_context_takeover"),
        })
    }

    pub(super) async fn compress(&mut self, text: &str) -> io::Result<Frame> {
        for piece in text.as_bytes().chunks(PIECE_BYTES) {
            self.encoder.write_all(piece)?;
            if piece.len() == PIECE_BYTES {
                tokio::task::yield_now().await;
            }
        }
        self.encoder.flush()?;
        let mut payload = mem::take(self.encoder.get_mut());
        payload.truncate(payload.len().saturating_sub(TRAILER.len()));
        if !self.keeps_context {
            self.encoder = DeflateEncoder::new(Vec::new(), LEVEL);
        }
        let mut frame = Frame::message(payload, OpCode::Data(Data::Text), true);
        frame.header_mut().rsv1 = true;
        Ok(frame)
    }

    pub(super) fn inflate(&mut self, payload: &[u8]) -> io::Result<Utf8Bytes> {
        for piece in payload.chunks(INFLATED_PIECE_BYTES).chain([&TRAILER[..]]) {
            self.decoder.write_all(piece)?;
            if self.decoder.get_ref().len() > MAX_MESSAGE_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        self.decoder.flush()?;
        mem::take(self.decoder.get_mut()).try_into().map_err(io::Error::other)
    }
}

/// tungstenite refuses a frame that is marked as compressed. This relabels compressed text as binary,
/// which the API has no other use for.
pub(super) struct Relabelled<S> {
    stream: S,
    /// As much of a frame's header as has come.
    header: Vec<u8>,
    payload_left: u64,
}

const FINAL: u8 = 0x80;
const COMPRESSED_TEXT: u8 = 0x41;
const BINARY: u8 = 0x02;

impl<S> Relabelled<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, header: Vec::new(), payload_left: 0 }
    }

    fn relabel(&mut self, mut bytes: &mut [u8]) -> io::Result<()> {
        loop {
            let skipped = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= skipped;
            let Some((byte, rest)) = bytes[skipped as usize..].split_first_mut() else { return Ok(()) };
            if self.header.is_empty() && *byte & !FINAL == COMPRESSED_TEXT {
                *byte = *byte & FINAL | BINARY;
            }
            self.header.push(*byte);
            if let Some((_, length)) =
                FrameHeader::parse(&mut Cursor::new(&self.header)).map_err(io::Error::other)?
            {
                self.header.clear();
                self.payload_left = length;
            }
            bytes = rest;
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Relabelled<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        Poll::Ready(self.relabel(&mut buffer.filled_mut()[start..]))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Relabelled<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_of_the_rfc_are_read() {
        let mut deflate = Deflate::agreed(EXTENSION).unwrap();
        let first = [0xf2, 0x48, 0xcd, 0xc9, 0xc9, 0x07, 0x00];
        let referring_to_it = [0xf2, 0x00, 0x11, 0x00, 0x00];
        for payload in [&first[..], &referring_to_it] {
            assert_eq!(deflate.inflate(payload).unwrap(), "Hello");
        }
    }

    #[test]
    fn only_headers_are_relabelled_however_the_bytes_arrive() {
        let frames = |first: u8, last: u8| {
            [&[first, 126, 0, 200][..], &[0xc1; 200], &[0x89, 0], &[0x80, 1, 0x41], &[last, 0]].concat()
        };
        for size in [1, 2, 3, 7, 300] {
            let mut bytes = frames(0x41, 0xc1);
            let mut stream = Relabelled::new(());
            bytes.chunks_mut(size).try_for_each(|piece| stream.relabel(piece)).unwrap();
            assert_eq!(bytes, frames(0x02, 0x82));
        }
    }
}
