//! A slow link to a loopback port. It times what it carries, so that a server's own time is left out.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    ops::Range,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const BITS_PER_SECOND: f64 = 20e6;
pub(super) const ROUND_TRIP: Duration = Duration::from_millis(40);

pub(super) struct Link {
    /// The base URL that leads to the server.
    pub(super) url: String,
    up: Log,
    down: Log,
}

type Log = Arc<Mutex<Vec<Packet>>>;

#[derive(Clone, Copy)]
struct Packet {
    sent: Instant,
    delivered: Instant,
    bytes: usize,
}

/// A reply, and the request that follows it.
pub(super) struct Step {
    /// From when the reply was sent until the request has arrived.
    pub(super) whole: Duration,
    /// From when the reply has arrived until the request is sent.
    pub(super) in_client: Duration,
    pub(super) uploaded_bytes: usize,
}

impl Link {
    pub(super) fn to(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let link = Self { url, up: Log::default(), down: Log::default() };
        let up = link.up.clone();
        let down = link.down.clone();
        thread::spawn(move || -> io::Result<()> {
            for near in listener.incoming() {
                let near = near?;
                let far = TcpStream::connect(("127.0.0.1", port))?;
                carry(near.try_clone()?, far.try_clone()?, up.clone())?;
                carry(far, near, down.clone())?;
            }
            Ok(())
        });
        Ok(link)
    }

    /// `span` is from when the server had one request until it had the next.
    pub(super) fn step(&self, span: Range<Instant>) -> Step {
        let within = |log: &Log| -> Vec<Packet> {
            log.lock().iter().filter(|packet| span.contains(&packet.sent)).copied().collect()
        };
        let reply = within(&self.down);
        let request = within(&self.up);
        Step {
            whole: request[request.len() - 1].delivered - reply[0].sent,
            in_client: request[0].sent - reply[reply.len() - 1].delivered,
            uploaded_bytes: request.iter().map(|packet| packet.bytes).sum(),
        }
    }
}

/// One direction: bytes queue for the link, and arrive half a round trip after they have left.
fn carry(mut from: TcpStream, mut to: TcpStream, log: Log) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (send, in_flight) = mpsc::channel::<(Instant, Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        let mut free_at = Instant::now();
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let sent = Instant::now();
            free_at = free_at.max(sent) + Duration::from_secs_f64(count as f64 * 8.0 / BITS_PER_SECOND);
            if send.send((sent, free_at + ROUND_TRIP / 2, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (sent, due, bytes) in in_flight {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            log.lock().push(Packet { sent, delivered: Instant::now(), bytes: bytes.len() });
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
