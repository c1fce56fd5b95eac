use std::{future::pending, process::ExitStatus, time::Duration};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Capture, Child, Command, Error, Pipe, Supervisor, drain_ready};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// For each of the two streams.
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), output_bytes: 1 << 20 }
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    /// `None` if the program ran out of time.
    pub status: Option<ExitStatus>,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl Output {
    pub fn success(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

impl Supervisor {
    /// Runs a program to its exit, with `input` on its standard input. What it leaves running goes
    /// on until the supervisor ends. A time-out, or dropping the future, ends the whole tree.
    pub async fn run(&self, command: Command, input: &[u8], limits: Limits) -> Result<Output, Error> {
        let mut child = self.spawn(Command { pipe_stdin: !input.is_empty(), ..command }).await?;
        let stdin = child.stdin.take();
        let mut out = child.stdout.take();
        let mut err = child.stderr.take();
        let mut stdout = Capture::new(limits.output_bytes);
        let mut stderr = Capture::new(limits.output_bytes);
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(input).await;
            }
        };
        let status = tokio::select! {
            status = finish(&mut child, limits.timeout) => status,
            _ = async { tokio::join!(feed, collect(&mut out, &mut stdout), collect(&mut err, &mut stderr)) } => None,
        };
        for (pipe, capture) in [(&out, &mut stdout), (&err, &mut stderr)] {
            if let Some(pipe) = pipe {
                capture.push(&drain_ready(pipe)?);
            }
        }
        if !child.tree_has_ended() {
            tokio::spawn(let_run(child, out, err));
        }
        Ok(Output { status, stdout, stderr })
    }
}

async fn finish(child: &mut Child, timeout: Duration) -> Option<ExitStatus> {
    let status = tokio::time::timeout(timeout, child.wait()).await.ok();
    if status.is_none() {
        child.kill().await;
    }
    status
}

/// Never finishes, since the end of the output is not the end of the program.
async fn collect(pipe: &mut Option<Pipe>, capture: &mut Capture) {
    let mut buffer = Vec::with_capacity(1 << 16);
    while let Some(open) = pipe
        && let Ok(1..) = open.read_buf(&mut buffer).await
    {
        capture.push(&buffer);
        buffer.clear();
    }
    pending().await
}

/// Goes on reading, since a closed pipe would kill a background process that writes.
async fn let_run(mut child: Child, mut out: Option<Pipe>, mut err: Option<Pipe>) {
    let mut stdout = Capture::new(0);
    let mut stderr = Capture::new(0);
    tokio::select! {
        _ = child.wait_for_tree() => {}
        () = collect(&mut out, &mut stdout) => {}
        () = collect(&mut err, &mut stderr) => {}
    }
}
