//! The server's end of a WebSocket, with `permessage-deflate` (RFC 7692) where that was agreed.

use std::{
    io::{self, Write},
    mem,
    net::TcpStream,
};

use flate2::{
    Compression,
    write::{DeflateDecoder, DeflateEncoder},
};
use tokio_tungstenite::tungstenite::protocol::frame::{
    Frame, FrameSocket,
    coding::{Control, Data, OpCode},
};

const SYNC_MARK: &[u8] = b"\0\0\xff\xff";

/// What a server makes of a client's offer to compress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deflating {
    #[default]
    WithContext,
    /// Each of the client's messages must stand alone.
    WithoutContext,
    Declined,
}

impl Deflating {
    /// Its line in the answer to an upgrade.
    pub(super) fn header(self) -> &'static str {
        match self {
            Self::WithContext => "sec-websocket-extensions: permessage-deflate\r\n",
            Self::WithoutContext => {
                "sec-websocket-extensions: permessage-deflate; client_no_context_takeover\r\n"
            }
            Self::Declined => "",
        }
    }
}

pub(super) struct Received {
    pub(super) text: String,
    pub(super) sent_bytes: usize,
}

pub(super) struct Frames<'a> {
    socket: FrameSocket<&'a TcpStream>,
    deflating: Deflating,
    encoder: DeflateEncoder<Vec<u8>>,
    decoder: DeflateDecoder<Vec<u8>>,
}

impl<'a> Frames<'a> {
    pub(super) fn new(stream: &'a TcpStream, deflating: Deflating) -> Self {
        Self {
            socket: FrameSocket::new(stream),
            deflating,
            encoder: DeflateEncoder::new(Vec::new(), Compression::default()),
            decoder: DeflateDecoder::new(Vec::new()),
        }
    }

    /// The next message, which must be one frame.
    pub(super) fn read(&mut self) -> io::Result<Received> {
        loop {
            let frame =
                self.socket.read(None).map_err(io::Error::other)?.ok_or(io::ErrorKind::UnexpectedEof)?;
            let header = frame.header();
            let mask = header.mask.ok_or(io::ErrorKind::InvalidData)?;
            let payload: Vec<_> =
                frame.payload().iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key).collect();
            let sent_bytes = payload.len();
            let text = match header.opcode {
                OpCode::Control(Control::Ping) => {
                    self.socket.send(Frame::pong(payload)).map_err(io::Error::other)?;
                    continue;
                }
                OpCode::Data(Data::Text) if header.rsv1 => self.inflate(&payload)?,
                OpCode::Data(Data::Text) => payload,
                _ => return Err(io::ErrorKind::ConnectionAborted.into()),
            };
            return Ok(Received { text: String::from_utf8(text).map_err(io::Error::other)?, sent_bytes });
        }
    }

    fn inflate(&mut self, payload: &[u8]) -> io::Result<Vec<u8>> {
        match self.deflating {
            Deflating::WithContext => {}
            Deflating::WithoutContext => self.decoder = DeflateDecoder::new(Vec::new()),
            Deflating::Declined => return Err(io::ErrorKind::InvalidData.into()),
        }
        self.decoder.write_all(&[payload, SYNC_MARK].concat())?;
        self.decoder.flush()?;
        Ok(mem::take(self.decoder.get_mut()))
    }

    /// Sends the messages in one write.
    pub(super) fn send(&mut self, messages: impl Iterator<Item = String>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for message in messages {
            let is_compressed = self.deflating != Deflating::Declined;
            let payload = if is_compressed { self.compress(&message)? } else { message.into() };
            let mut frame = Frame::message(payload, OpCode::Data(Data::Text), true);
            frame.header_mut().rsv1 = is_compressed;
            frame.format(&mut bytes).map_err(io::Error::other)?;
        }
        self.socket.get_mut().write_all(&bytes)
    }

    fn compress(&mut self, message: &str) -> io::Result<Vec<u8>> {
        self.encoder.write_all(message.as_bytes())?;
        self.encoder.flush()?;
        let block = mem::take(self.encoder.get_mut());
        Ok(block.strip_suffix(SYNC_MARK).ok_or(io::ErrorKind::InvalidData)?.into())
    }
}
