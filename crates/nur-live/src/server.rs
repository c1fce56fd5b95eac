//! Serving one peer of a session's socket.

use std::{io, sync::Arc};

use nur_hub::Role;
use nur_protocol::{Connection, Event, Op, Typed};
use tokio::{net::UnixStream, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::{
    record::Record,
    socket::{self, Hello, Reader, Writer},
};

pub(crate) struct Server {
    pub join: Box<dyn Fn(Role) -> Connection + Send + Sync>,
    pub records: watch::Receiver<Record>,
    /// Fires once the last record is out.
    pub closed: CancellationToken,
    /// Called when a person has been shown how the work ended.
    pub on_seen: Box<dyn Fn() + Send + Sync>,
}

impl Server {
    pub(crate) async fn serve(self: Arc<Self>, stream: UnixStream) {
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
            return;
        }
        let (mut reader, writer) = socket::split(stream);
        // An error is a peer that has gone.
        let _ = match reader.next().await {
            Some(Hello::View { answers }) => self.view(reader, writer, answers).await,
            Some(Hello::Watch) => self.watch(reader, writer).await,
            Some(Hello::Stop) => {
                let _ = (self.join)(Role::Remote { answers: false }).ops.send(Op::Shutdown);
                self.watch(reader, writer).await
            }
            None => Ok(()),
        };
    }

    async fn view(&self, mut reader: Reader, mut writer: Writer, answers: bool) -> io::Result<()> {
        let Connection { ops, mut events } = (self.join)(Role::Remote { answers });
        let mut is_busy = false;
        loop {
            tokio::select! {
                event = events.recv() => {
                    let Some(event) = event else { return Ok(()) };
                    writer.send(&event).await?;
                    is_busy = event == Event::Started || (is_busy && !matches!(event, Event::Done(_)));
                    if answers && !is_busy && matches!(event, Event::Done(_) | Event::Ready) {
                        (self.on_seen)();
                    }
                }
                op = reader.next() => match op {
                    // To leave is not to end the session, which is for `nur stop`.
                    Some(op) if is_leaving(&op) && is_busy => return writer.send(&Event::Detached).await,
                    Some(op) if !is_leaving(&op) => _ = ops.send(op),
                    _ => return Ok(()),
                },
            }
        }
    }

    async fn watch(&self, mut reader: Reader, mut writer: Writer) -> io::Result<()> {
        let mut records = self.records.clone();
        loop {
            let is_last = self.closed.is_cancelled();
            let record = records.borrow_and_update().clone();
            writer.send(&record).await?;
            if is_last {
                return Ok(());
            }
            tokio::select! {
                _ = records.changed() => {}
                () = self.closed.cancelled() => {}
                _ = reader.next::<Hello>() => return Ok(()),
            }
        }
    }
}

fn is_leaving(op: &Op) -> bool {
    match op {
        Op::Shutdown | Op::Detach => true,
        Op::Submit(input) => match Typed::read(&input.text) {
            Typed::Command { name, .. } => ["exit", "quit", "detach"].contains(&name.to_lowercase().as_str()),
            _ => false,
        },
        _ => false,
    }
}
