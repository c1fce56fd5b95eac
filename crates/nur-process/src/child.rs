use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, sync::Weak};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixStream, unix::pipe},
};

use crate::{
    pty::Terminal,
    wire::{Order, Report},
};

/// The reading end of a child's output.
pub type Pipe = pipe::Receiver;

/// Keepers that have no child.
pub(crate) type Idle = Mutex<Vec<UnixStream>>;

/// A running program. Dropping it ends the program and everything that it started.
#[derive(Debug)]
pub struct Child {
    /// Present if the command asked for it.
    pub stdin: Option<pipe::Sender>,
    pub stdout: Option<Pipe>,
    /// Absent if the command merged it into `stdout`.
    pub stderr: Option<Pipe>,
    /// Present if the command asked for it.
    pub terminal: Option<Terminal>,
    /// Gone once the tree has ended.
    keeper: Option<UnixStream>,
    idle: Weak<Idle>,
    unread: Vec<u8>,
    status: Option<ExitStatus>,
    ran_away: bool,
}

impl Child {
    pub(crate) fn new(keeper: UnixStream, idle: Weak<Idle>) -> Self {
        Self {
            stdin: None,
            stdout: None,
            stderr: None,
            terminal: None,
            keeper: Some(keeper),
            idle,
            unread: Vec::new(),
            status: None,
            ran_away: false,
        }
    }

    /// Waits for the program itself; what it started may live on. Cancel safe.
    pub async fn wait(&mut self) -> ExitStatus {
        while self.status.is_none() && self.next_report().await.is_some() {}
        // The end of the tree usually comes in the same message.
        if self.unread.len() >= Report::SIZE {
            self.next_report().await;
        }
        self.status.unwrap_or(ExitStatus::from_raw(libc::SIGKILL))
    }

    /// Waits for the program and everything that it started. Cancel safe.
    pub async fn wait_for_tree(&mut self) -> ExitStatus {
        while self.next_report().await.is_some() {}
        self.wait().await
    }

    /// Whether, as of the last wait, nothing of the tree is left.
    pub fn tree_has_ended(&self) -> bool {
        self.keeper.is_none()
    }

    /// Whether, as of the last wait, the tree was ended for having more than
    /// [`MAX_PROCESSES`](crate::MAX_PROCESSES).
    pub fn ran_away(&self) -> bool {
        self.ran_away
    }

    /// Says whether the program only waits to be given work. While it does, its processes are not
    /// counted, which takes a look every second. It starts as not idle.
    pub async fn set_idle(&mut self, is_idle: bool) {
        self.send_order(if is_idle { Order::Idle } else { Order::Busy }).await;
    }

    /// Makes the program idle if it is alive, surely has left no orphan, and has a standard error that
    /// still blocks. Says whether it did. The program's own children are not looked at.
    pub async fn set_idle_if_clean(&mut self) -> bool {
        self.send_order(Order::IdleIfClean).await;
        self.next_report().await == Some(Report::Clean(true))
    }

    /// Gives every process of the tree another [tag](crate::tag_of).
    pub async fn retag(&mut self, tag: u32) {
        self.send_order(Order::Retag(tag)).await;
        while self.next_report().await.is_some_and(|report| report != Report::Retagged) {}
    }

    async fn send_order(&mut self, order: Order) {
        if let Some(keeper) = &mut self.keeper {
            // A failure means that the keeper is gone, which the next wait finds out.
            let _ = keeper.write_all(&order.encode().to_ne_bytes()).await;
        }
    }

    /// Ends the whole tree, with `SIGTERM` and a moment later `SIGKILL`, and waits for that.
    pub async fn kill(&mut self) -> ExitStatus {
        self.idle = Weak::new();
        if let Some(keeper) = &mut self.keeper {
            let _ = keeper.shutdown().await;
        }
        self.wait_for_tree().await
    }

    /// `None` once there will be no more.
    pub(crate) async fn next_report(&mut self) -> Option<Report> {
        let report = self.read_report().await;
        match report {
            Some(Report::Started | Report::Clean(_) | Report::Retagged) => {}
            Some(Report::RanAway) => {
                self.ran_away = true;
                // Its keeper ends too.
                self.idle = Weak::new();
            }
            Some(Report::Exited { status }) => self.status = Some(ExitStatus::from_raw(status)),
            Some(Report::Failed { .. } | Report::TreeEnded) => {
                if let (Some(keeper), Some(idle)) = (self.keeper.take(), self.idle.upgrade()) {
                    idle.lock().push(keeper);
                }
            }
            None => self.keeper = None,
        }
        report
    }

    async fn read_report(&mut self) -> Option<Report> {
        let keeper = self.keeper.as_mut()?;
        loop {
            if let Some(&bytes) = self.unread.first_chunk() {
                self.unread.drain(..Report::SIZE);
                return Report::decode(bytes);
            }
            keeper.read_buf(&mut self.unread).await.ok().filter(|&count| count > 0)?;
        }
    }
}

/// Takes what a pipe holds now. After a program has exited this is the rest of its output, and a
/// background process that shares the pipe cannot hold the reader up.
pub fn drain_ready(pipe: &Pipe) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; rustix::io::ioctl_fionread(pipe)? as usize];
    if !bytes.is_empty() {
        let count = rustix::io::read(pipe, &mut bytes)?;
        bytes.truncate(count);
    }
    Ok(bytes)
}
