//! Raw mode, and putting everything back.

use std::{
    io::{self, Write},
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, ThreadId},
};

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    stdio::{stdin, stdout},
    termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr},
};

use super::Size;

/// Asks for pastes to be marked, and for changes of focus to be reported.
const REPORTS: &str = "\x1b[?2004h\x1b[?1004h";
const SAVE_TITLE: &str = "\x1b[22;2t";
/// The title is cleared first, for a terminal that did not save the earlier one.
const RESTORE_TITLE: &str = "\x1b]2;\x07\x1b[23;2t";
/// Ends synchronized output and the reports, and brings back wrapping, plain text and the cursor.
const RESET: &str = "\x1b[?2026l\x1b[?2004l\x1b[?1004l\x1b[?7h\x1b[0m\x1b[?25h";

/// Held while the terminal is changed.
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
/// The program is ending with a panic's message, which the UI must not draw over.
static IS_GIVEN_UP: AtomicBool = AtomicBool::new(false);

fn take_turn() -> io::Result<ReentrantMutexGuard<'static, ()>> {
    let turn = TURN.lock();
    if IS_GIVEN_UP.load(Ordering::Relaxed) { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(turn) }
}

/// Holds the terminal in raw mode, and restores it when dropped or when this thread panics.
pub(crate) struct Modes(Arc<Saved>);

struct Saved {
    termios: Termios,
    raw: AtomicBool,
    alternate: AtomicBool,
    /// The title that is on show, once nur has set one.
    title: Mutex<Option<String>>,
}

impl Modes {
    /// `host` is the thread that waits for the UI, whose panic ends the program.
    pub(crate) fn take(host: ThreadId) -> io::Result<Self> {
        let termios = tcgetattr(stdin())?;
        let modes = Self(Arc::new(Saved {
            termios,
            raw: false.into(),
            alternate: false.into(),
            title: Mutex::default(),
        }));
        // A guard alone would restore the terminal after the panic's message, not before it.
        let saved = Arc::downgrade(&modes.0);
        let owner = thread::current().id();
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let panicking = thread::current().id();
            if let Some(saved) = saved.upgrade().filter(|_| [owner, host].contains(&panicking)) {
                let _turn = TURN.lock();
                saved.restore();
                IS_GIVEN_UP.store(panicking == host, Ordering::Relaxed);
            }
            report(info);
        }));
        modes.enter()?;
        Ok(modes)
    }

    pub(crate) fn enter(&self) -> io::Result<()> {
        let _turn = take_turn()?;
        let mut raw = self.0.termios.clone();
        raw.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        self.0.raw.store(true, Ordering::Relaxed);
        write(REPORTS)
    }

    /// Stays raw, with none of the UI's other modes, for a program whose keys the UI passes on.
    pub(crate) fn lend(&self) -> io::Result<()> {
        write(RESET)
    }

    pub(crate) fn leave(&self) {
        self.0.restore();
    }

    /// False after a panic in another task of this thread, which the UI outlives.
    pub(crate) fn is_raw(&self) -> bool {
        self.0.raw.load(Ordering::Relaxed)
    }

    /// The title must hold no control character.
    pub(crate) fn set_title(&self, title: &str) -> io::Result<()> {
        let save = match self.0.title.lock().replace(title.into()) {
            Some(shown) if shown == title => return Ok(()),
            Some(_) => "",
            None => SAVE_TITLE,
        };
        write(&format!("{save}\x1b]2;{title}\x07"))
    }

    pub(crate) fn use_alternate_screen(&self, wanted: bool) -> io::Result<()> {
        self.0.use_alternate_screen(wanted)
    }
}

impl Saved {
    fn use_alternate_screen(&self, wanted: bool) -> io::Result<()> {
        if self.alternate.swap(wanted, Ordering::Relaxed) == wanted {
            return Ok(());
        }
        write(if wanted { "\x1b[?1049h" } else { "\x1b[?1049l" })
    }

    /// Errors mean that the terminal has gone, which leaves nothing to restore.
    fn restore(&self) {
        if self.raw.swap(false, Ordering::Relaxed) {
            let _ = self.use_alternate_screen(false);
            if self.title.lock().take().is_some() {
                let _ = write(RESTORE_TITLE);
            }
            let _ = write(RESET);
            let _ = tcsetattr(stdin(), OptionalActions::Now, &self.termios);
        }
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        self.leave();
    }
}

pub(crate) fn size() -> Size {
    match tcgetwinsize(stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
            Size { columns: usize::from(size.ws_col).max(4), rows: usize::from(size.ws_row).max(2) }
        }
        _ => Size { columns: 80, rows: 24 },
    }
}

/// Writes past the line buffer of standard output, which would split a frame in two.
pub(crate) fn write(text: &str) -> io::Result<()> {
    let _turn = take_turn()?;
    Unbuffered.write_all(text.as_bytes())
}

struct Unbuffered;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(stdout(), bytes) {
                // Another program left the terminal non-blocking, and it is full.
                Err(Errno::AGAIN) => poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)?,
                written => return Ok(written?),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
