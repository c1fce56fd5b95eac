//! The signals that the UI acts on, as one stream.

use std::{io, task::Poll};

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub(crate) struct Signals(Vec<Listener>);

struct Listener {
    signal: Signal,
    stream: unix::Signal,
}

impl Signals {
    pub(crate) fn new(ignores_hangup: bool) -> io::Result<Self> {
        let wanted = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::WINCH, Signal::CONT];
        let listen = |signal: Signal| {
            Ok(Listener { signal, stream: unix::signal(SignalKind::from_raw(signal.as_raw()))? })
        };
        let wanted = wanted.into_iter().filter(|signal| !(ignores_hangup && *signal == Signal::HUP));
        wanted.map(listen).collect::<io::Result<_>>().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            for listener in &mut self.0 {
                if listener.stream.poll_recv(context).is_ready() {
                    return Poll::Ready(listener.signal);
                }
            }
            Poll::Pending
        })
        .await
    }
}
