//! What can be done to another process's session.

use std::time::Duration;

use nur_model::Question;
use nur_protocol::{Connection, Event, Op};
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};

use crate::{
    answer,
    error::Error,
    record::{Record, State},
    registry::Entry,
    socket::{self, Hello, Reader, Writer},
};

/// How long a session gets to save and to end its children, before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
/// A process's sockets close a moment before its lock is freed.
const DYING: Duration = Duration::from_secs(2);
const RECHECK: Duration = Duration::from_millis(2);

impl Entry {
    /// A view of the session, or [`Error::Ended`]. Shutting it down only leaves; the session goes on.
    pub async fn attach(&self) -> Result<Connection, Error> {
        let (mut reader, mut writer) = self.view(true).await?;
        let (view, mut session) = Connection::pair();
        // All that the first frame needs is there when this returns.
        loop {
            let event: Event = reader.next().await.ok_or_else(|| self.ended())?;
            let is_ready = event == Event::Ready;
            let _ = session.events.send(event);
            if is_ready {
                break;
            }
        }
        tokio::spawn(async move {
            while let Some(op) = session.ops.recv().await
                && writer.send(&op).await.is_ok()
            {}
        });
        tokio::spawn(async move {
            while let Some(event) = reader.next().await
                && session.events.send(event).is_ok()
            {
                session.events.room().await;
            }
        });
        Ok(view)
    }

    /// Answers the oldest open question, and returns which it was.
    pub async fn answer(&self, words: &str) -> Result<Question, Error> {
        let (mut reader, mut writer) = self.view(false).await?;
        let (id, question) = loop {
            match reader.next().await.ok_or_else(|| self.ended())? {
                Event::Ask { id, question } => break (id, question),
                Event::Ready => return Err(Error::NoQuestion(self.record.short_id().into())),
                _ => {}
            }
        };
        writer.send(&Op::Answer { id, answer: answer::read(&question, words)? }).await?;
        while reader.next::<Event>().await.ok_or_else(|| self.ended())? != (Event::Withdrawn { id }) {}
        Ok(question)
    }

    /// Returns when the work has ended or needs somebody.
    pub async fn wait(self) -> Self {
        self.follow(Hello::Watch, |record| record.state != State::Working).await
    }

    /// Ends the session and its jobs, and returns once it has.
    pub async fn stop(self) -> Self {
        // A run that is suspended could not answer.
        self.signal(Signal::CONT);
        if let Ok(stopped) = timeout(STOP_TIMEOUT, self.clone().follow(Hello::Stop, |_| false)).await
            && !stopped.is_live
        {
            return stopped;
        }
        self.signal(Signal::KILL);
        let mut killed = self.after_exit().await;
        if killed.record.state == State::Crashed {
            killed.record.state = State::Stopped;
            let _ = killed.files.write(&killed.record);
        }
        killed
    }

    fn signal(&self, signal: Signal) {
        // The lock shows that the id is still that process's.
        if let Some(pid) =
            i32::try_from(self.record.pid).ok().and_then(Pid::from_raw).filter(|_| self.files.is_locked())
        {
            let _ = kill_process(pid, signal);
        }
    }

    async fn follow(mut self, hello: Hello, is_enough: fn(&Record) -> bool) -> Self {
        if !self.is_live {
            return self;
        }
        if let Ok((mut reader, _writer)) = socket::connect(&self.files.socket(), hello).await {
            while let Some(record) = reader.next().await {
                self.record = record;
                if is_enough(&self.record) {
                    self.is_live = self.files.is_locked();
                    return self;
                }
            }
        }
        self.after_exit().await
    }

    /// How it stands once its process has gone. One that was in the foreground leaves no record.
    pub async fn after_exit(self) -> Self {
        let freed = async {
            while self.files.is_locked() {
                sleep(RECHECK).await;
            }
        };
        let _ = timeout(DYING, freed).await;
        self.files.clone().read().unwrap_or_else(|| {
            let state = if self.record.state.has_ended() { self.record.state } else { State::Stopped };
            Self { is_live: false, record: Record { state, ..self.record }, files: self.files }
        })
    }

    async fn view(&self, answers: bool) -> Result<(Reader, Writer), Error> {
        if !self.is_live {
            return Err(self.ended());
        }
        if self.record.protocol != nur_protocol::VERSION {
            return Err(Error::OtherVersion(self.record.short_id().into()));
        }
        match socket::connect(&self.files.socket(), Hello::View { answers }).await {
            Err(_) if !self.clone().after_exit().await.is_live => Err(self.ended()),
            connected => Ok(connected?),
        }
    }

    fn ended(&self) -> Error {
        Error::Ended(self.record.short_id().into())
    }
}
