//! The terminal while a `!command` has it: keys go to the command, and its output to the screen.

use std::io;

use nur_protocol::{Connection, Event, Op, TerminalOp, Typed};
use rustix::process::Signal;

use crate::{
    app::App,
    terminal::{self, Keyboard, Signals},
};

/// Leaves the alternate screen, mouse reports and application keys, in case the command died in
/// them. `?1047` does not move the cursor if that screen was never entered.
const TIDY: &str = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1l\x1b>\x1b[0m";

/// The offer of the terminal that should go before `op`, if that runs a `!command`.
pub(crate) fn offer(op: &Op) -> Option<Op> {
    let (Op::Submit(input) | Op::Queue(input)) = op else { return None };
    matches!(Typed::read(&input.text), Typed::Shell(_)).then(size)
}

fn size() -> Op {
    let size = terminal::size();
    Op::Terminal(TerminalOp::Size { rows: size.rows as u16, columns: size.columns as u16 })
}

/// Lasts until the command ends. Returns the signal that should end the UI, if one came.
pub(crate) async fn lend(
    app: &mut App,
    session: &mut Connection,
    keyboard: &Keyboard,
    signals: &mut Signals,
) -> io::Result<Option<Signal>> {
    let _ = session.ops.send(size());
    let mut used_sequences = false;
    let signal = loop {
        tokio::select! {
            biased;
            signal = signals.next() => match signal {
                Signal::WINCH | Signal::CONT => _ = session.ops.send(size()),
                other => break Some(other),
            },
            keys = keyboard.raw() => {
                let _ = session.ops.send(Op::Terminal(TerminalOp::Keys(keys?)));
            }
            event = session.events.recv() => match event {
                Some(Event::TerminalOutput { text }) => {
                    used_sequences |= text.contains('\x1b');
                    terminal::write(&text)?;
                }
                Some(event @ (Event::ToolEnded { .. } | Event::Done(_))) => {
                    app.event(event);
                    break None;
                }
                Some(event) => app.event(event),
                None => break None,
            },
        }
    };
    if used_sequences {
        terminal::write(TIDY)?;
    }
    // A row of spaces wraps only if the last line is unfinished.
    terminal::write(&(" ".repeat(terminal::size().columns) + "\r"))?;
    Ok(signal)
}
