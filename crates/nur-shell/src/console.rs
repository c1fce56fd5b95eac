//! A command on the person's own terminal.

use nur_model::ToolContext;
use nur_process::{Environment, TerminalSize};
use tokio::sync::mpsc;

use crate::{
    foreground::{Ending, Outcome},
    process::Running,
    screen::Screen,
    stream::take_text,
};

#[derive(Debug)]
pub enum ConsoleInput {
    Keys(Vec<u8>),
    Resize(TerminalSize),
}

/// Joins a command's terminal to a real one. The call's result is what stayed on the screen.
pub struct Console {
    pub size: TerminalSize,
    pub input: mpsc::Receiver<ConsoleInput>,
    /// Is sent everything that the command draws, escape codes included.
    pub output: mpsc::Sender<String>,
    /// The person's own variables, from which their pager, editor and terminal type are taken.
    pub variables: Environment,
}

impl Console {
    /// Has no time limit, since the person is there.
    pub(crate) async fn watch(mut self, running: &mut Running, call: &ToolContext) -> Outcome {
        let mut screen = Screen::new(self.size);
        let mut report = Vec::new();
        let mut unsent = Vec::new();
        let mut undrawn = Vec::new();
        let terminal = running.child.terminal.take();
        let ending = loop {
            tokio::select! {
                status = running.child.wait() => break Ending::Exited(status),
                () = call.cancel.cancelled() => break Ending::Interrupted,
                bytes = running.report.next() => report.extend_from_slice(bytes),
                bytes = running.output.next() => {
                    // The real terminal answers the program's questions.
                    screen.push(bytes);
                    undrawn.extend_from_slice(bytes);
                    let _ = self.output.send(take_text(&mut undrawn)).await;
                }
                Some(input) = self.input.recv() => match input {
                    ConsoleInput::Keys(keys) => unsent.extend(keys),
                    ConsoleInput::Resize(size) => _ = terminal.as_ref().map(|terminal| terminal.resize(size)),
                },
                Some(keyboard) = async {
                    let keyboard = &terminal.as_ref()?.keyboard;
                    keyboard.writable().await.ok().map(|()| keyboard)
                }, if !unsent.is_empty() => match keyboard.try_write(&unsent) {
                    Ok(count) => _ = unsent.drain(..count),
                    Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                    Err(_) => unsent.clear(),
                },
            }
        };
        ending.settle(&mut running.child).await;
        let rest = running.output.rest();
        screen.push(&rest);
        undrawn.extend(rest);
        let _ = self.output.send(take_text(&mut undrawn)).await;
        report.extend(running.report.rest());
        Outcome { ending, text: screen.unread(), report }
    }
}
