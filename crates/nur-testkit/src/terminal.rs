//! A program on a pseudo-terminal, seen through an emulator.

use std::{
    fs::File,
    io::{Read, Write},
    num::NonZeroU16,
    os::fd::{AsRawFd, BorrowedFd},
    process::Command,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread::{self, JoinHandle},
    time::Instant,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{
    Context,
    process::{PATIENCE, comes_true},
};

const SCROLLBACK: usize = 20_000;
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

/// Dropping it kills the program.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    /// `None` once hung up.
    line: Option<Line>,
    shared: Arc<Shared>,
}

struct Shared {
    emulator: Mutex<Emulator>,
    changed: Condvar,
}

struct Line {
    master: Box<dyn MasterPty + Send>,
    keys: File,
    reader: JoinHandle<()>,
}

struct Emulator {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    /// How much of `bytes` is on the screen. As on a real terminal, half a frame is not.
    shown: usize,
    hung_up: bool,
}

impl Context {
    /// nur on a terminal of 80 columns and 24 rows.
    pub fn terminal(&self, args: &[&str]) -> Terminal {
        Terminal::start(&self.command(args), 80, 24)
    }

    /// How long nur takes to write some text to a terminal. No emulator takes part, so none is timed.
    pub fn time_to_write(&self, args: &[&str], text: &str) -> std::time::Duration {
        let started = Instant::now();
        let (mut child, master) = spawn(&self.command(args), 80, 24);
        let mut output = file_of(&*master);
        let mut buffer = vec![0; 64 * 1024];
        let mut written = Vec::new();
        // Each piece is searched with the end of the last, in case the text is split between them.
        while !String::from_utf8_lossy(&written).contains(text) {
            written.drain(..written.len().saturating_sub(text.len()));
            let count =
                output.read(&mut buffer).ok().filter(|count| *count > 0).expect("nur writes the text");
            written.extend_from_slice(&buffer[..count]);
        }
        let elapsed = started.elapsed();
        drop(child.kill());
        drop(child.wait());
        elapsed
    }
}

impl Terminal {
    /// The program gets only the variables that the command sets, and `TERM`.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let (child, master) = spawn(command, columns, rows);
        let keys = file_of(&*master);
        let output = file_of(&*master);
        let parser = vt100::Parser::new(positive(rows), positive(columns), SCROLLBACK);
        let emulator = Emulator { parser, bytes: Vec::new(), shown: 0, hung_up: false };
        let shared = Arc::new(Shared { emulator: Mutex::new(emulator), changed: Condvar::new() });
        let sink = shared.clone();
        let reader = thread::spawn(move || emulate(output, &sink));
        Self { child, line: Some(Line { master, keys, reader }), shared }
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().expect("a process")
    }

    /// Sends these bytes together: `"\r"` is Enter, `"\x1b"` is Esc and `"\x03"` is Ctrl+C. As a
    /// person who reads the screen does, it first waits until any question there takes keys.
    #[track_caller]
    pub fn send(&self, keys: &str) -> &Self {
        self.wait_until("the question to take keys", |screen| !has_guarded_question(screen)).send_now(keys)
    }

    /// As [`Self::send`], by a person who is not looking.
    pub fn send_now(&self, keys: &str) -> &Self {
        (&self.line().keys).write_all(keys.as_bytes()).expect("the terminal is open");
        self
    }

    /// Waits for nur's empty editor, types a short line, presses Enter, and waits until it is taken.
    #[track_caller]
    pub fn submit(&self, text: &str) -> &Self {
        let has_draft = |screen: &vt100::Screen| screen.cursor_position().1 > 2 && !screen.hide_cursor();
        self.wait_until("the editor", |screen| !has_draft(screen) && row_at_cursor(screen).starts_with('›'));
        self.send(text).wait_until("the draft", has_draft);
        let draft = self.with_screen(row_at_cursor);
        self.send("\r")
            .wait_until("Enter to act", |screen| !has_draft(screen) || row_at_cursor(screen) != draft)
    }

    /// Waits for a short list that offers `label`, picks it by its number, and waits until it is gone.
    #[track_caller]
    pub fn choose(&self, label: &str) -> &Self {
        let number = |screen: &vt100::Screen| {
            (1..=9).find(|number| screen.contents().contains(&format!("{number}  {label}")))
        };
        self.wait_until(&format!("the choice {label:?}"), |screen| number(screen).is_some());
        self.send(&self.with_screen(number).expect("it is on the screen").to_string())
            .wait_until("the list to close", |screen| number(screen).is_none())
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> &Self {
        self.wait_until(&format!("{text:?}"), |screen| screen.contents().contains(text))
    }

    /// Waits until the text is on the screen and nur is no longer at work.
    #[track_caller]
    pub fn wait_for_done(&self, text: &str) -> &Self {
        self.wait_until(&format!("{text:?} and the end of the work"), |screen| {
            let contents = screen.contents();
            contents.contains(text) && contents.contains("Ask anything")
        })
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut(&vt100::Screen) -> bool) -> &Self {
        let waiting =
            self.shared.changed.wait_timeout_while(self.lock(), PATIENCE, |e| !condition(e.parser.screen()));
        let timed_out = waiting.expect("no holder panics").1.timed_out();
        assert!(!timed_out, "gave up waiting for {what}:\n{}", self.history());
        self
    }

    pub fn with_screen<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.lock().parser.screen())
    }

    /// The rows in view, as they look.
    pub fn screen(&self) -> String {
        let rows = self.with_screen(|screen| screen.rows(0, u16::MAX).collect::<Vec<_>>());
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// The scrollback and the screen, as selecting them would copy: wrapped rows are joined.
    pub fn history(&self) -> String {
        let mut emulator = self.lock();
        let screen = emulator.parser.screen_mut();
        let mut text = String::new();
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            text.extend(screen.rows(0, u16::MAX).next());
            text.push_str(if screen.row_wrapped(0) { "" } else { "\n" });
        }
        screen.set_scrollback(0);
        text + &screen.contents()
    }

    /// Everything that the program wrote, escape sequences and all.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.lock().bytes).into_owned()
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.lock().parser.set_size(positive(rows), positive(columns));
        self.line().master.resize(size(columns, rows)).expect("the terminal is open");
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been reaped, so the id is still its own.
        unsafe { libc::kill(self.id().cast_signed(), signal) };
    }

    /// Whether the terminal is as a shell expects to find it.
    pub fn is_restored(&self) -> bool {
        let modes = self.line().master.get_termios().expect("the terminal is open").local_flags.bits();
        let cooked = libc::ECHO | libc::ICANON | libc::ISIG;
        let plain = |s: &vt100::Screen| !s.hide_cursor() && !s.alternate_screen() && !s.bracketed_paste();
        modes & cooked == cooked && self.with_screen(plain)
    }

    /// Does what closing the window does.
    pub fn hang_up(&mut self) {
        self.lock().hung_up = true;
        self.line.take().expect("not hung up yet").reader.join().expect("the reader does not panic");
    }

    /// Waits for the program to end and for all that it wrote, and returns its exit code.
    #[track_caller]
    pub fn wait(&mut self) -> u32 {
        let ended = comes_true(|| {
            let drained = self.line.as_ref().is_none_or(|line| line.reader.is_finished());
            drained && self.child.try_wait().expect("the child is ours").is_some()
        });
        assert!(ended, "still running:\n{}", self.history());
        self.child.wait().expect("the child is ours").exit_code()
    }

    /// How long the screen takes to answer some keys.
    #[track_caller]
    pub fn time(&self, keys: &str, answered: impl FnMut(&vt100::Screen) -> bool) -> std::time::Duration {
        let started = Instant::now();
        self.send(keys).wait_until(&format!("an answer to {keys:?}"), answered);
        started.elapsed()
    }

    fn line(&self) -> &Line {
        self.line.as_ref().expect("not hung up")
    }

    fn lock(&self) -> MutexGuard<'_, Emulator> {
        self.shared.emulator.lock().expect("no holder panics")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(libc::SIGKILL);
            drop(self.child.wait());
        }
    }
}

/// The program gets only the variables that the command sets, and `TERM`.
fn spawn(
    command: &Command,
    columns: u16,
    rows: u16,
) -> (Box<dyn Child + Send + Sync>, Box<dyn MasterPty + Send>) {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    builder.env("TERM", "xterm-256color");
    for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
        builder.env(name, value);
    }
    builder.cwd(command.get_current_dir().expect("the command names its directory"));
    let pty = native_pty_system().openpty(size(columns, rows)).expect("a pseudo-terminal");
    (pty.slave.spawn_command(builder).expect("the program starts"), pty.master)
}

fn file_of(master: &dyn MasterPty) -> File {
    // SAFETY: the master is open, and outlives this borrow.
    let master = unsafe { BorrowedFd::borrow_raw(master.as_raw_fd().expect("a Unix terminal")) };
    master.try_clone_to_owned().expect("a descriptor").into()
}

fn emulate(mut output: File, Shared { emulator, changed }: &Shared) {
    let mut buffer = vec![0; 64 * 1024];
    while emulator.lock().is_ok_and(|emulator| !emulator.hung_up) {
        let mut watched = libc::pollfd { fd: output.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`.
        if unsafe { libc::poll(&raw mut watched, 1, 50) } > 0 {
            let Ok(count @ 1..) = output.read(&mut buffer) else { return };
            let Ok(mut emulator) = emulator.lock() else { return };
            emulator.receive(&buffer[..count]);
            changed.notify_all();
        }
    }
}

impl Emulator {
    fn receive(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        let new = &self.bytes[self.shown..];
        let last = |mark: &[u8]| new.windows(mark.len()).rposition(|window| window == mark);
        let whole = last(FRAME_START).filter(|&start| Some(start) > last(FRAME_END)).unwrap_or(new.len());
        self.parser.process(&new[..whole]);
        self.shown += whole;
    }
}

/// Its mark is dim until it takes keys.
fn has_guarded_question(screen: &vt100::Screen) -> bool {
    let mut marks = (0..screen.size().0.get()).filter_map(|row| screen.cell(row, 0));
    marks.any(|cell| cell.contents() == "?" && cell.dim())
}

fn row_at_cursor(screen: &vt100::Screen) -> String {
    screen.rows(0, u16::MAX).nth(screen.cursor_position().0.into()).unwrap_or_default()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn positive(cells: u16) -> NonZeroU16 {
    cells.try_into().expect("a terminal has a size")
}
