//! The signals that the UI acts on, as one stream.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub(crate) struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        let wanted = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::WINCH, Signal::CONT];
        let listen = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        wanted.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let mut arrived = self
                .0
                .iter_mut()
                .filter_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.next().map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}
