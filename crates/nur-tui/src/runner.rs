//! The loop between the terminal, the session and the [`App`].

use std::{ffi::OsString, io, thread::ThreadId, time::Duration};

use nur_protocol::{Connection, Op};
use rustix::process::{Signal, kill_current_process_group};
use tokio::{
    sync::mpsc::Receiver,
    time::{Instant, timeout},
};

use crate::{
    app::{App, Effect},
    background::{self, Background, Replies},
    external, lending,
    options::Options,
    terminal::{self, Frame, Keyboard, Modes, Screen, Signals},
    timer::until,
};

/// Events are drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(16);
/// The longest that a flood of events may keep a key waiting.
const SLICE: Duration = Duration::from_millis(2);
/// How long the session gets to save and to end its children.
pub(crate) const SHUTDOWN: Duration = Duration::from_secs(5);

/// Why the UI ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The person quit, or the session closed.
    Quit,
    /// A signal of this number arrived. A terminal that has gone counts as `SIGHUP`.
    Signal(i32),
}

#[derive(Debug, thiserror::Error)]
#[error("could not use the terminal")]
pub struct Error(#[from] io::Error);

struct Runner {
    app: App,
    session: Connection,
    options: Options,
    modes: Modes,
    keyboard: Keyboard,
    signals: Signals,
    screen: Screen,
    /// The alternate screen, while it is in use.
    alternate_screen: Option<Screen>,
    replies: Replies,
    background: Receiver<Background>,
}

pub(crate) async fn run(session: Connection, options: Options, host: ThreadId) -> Result<Exit, Error> {
    let size = terminal::size();
    let (replies, background) = background::queue();
    let mut runner = Runner {
        app: App::new(&options, size, replies.clone()),
        session,
        signals: Signals::new(options.ignores_hangup)?,
        keyboard: Keyboard::new()?,
        modes: Modes::take(host)?,
        screen: Screen::new(size, !options.no_color),
        alternate_screen: None,
        replies,
        background,
        options,
    };
    // From here on, the only thing that can fail is a terminal that has gone.
    let exit = runner.serve().await.unwrap_or(Exit::Signal(Signal::HUP.as_raw()));
    runner.finish(exit).await;
    Ok(exit)
}

impl Runner {
    async fn serve(&mut self) -> io::Result<Exit> {
        // A row of spaces wraps only if the cursor is not at the margin, which spares an unfinished line.
        terminal::write(&" ".repeat(terminal::size().columns))?;
        self.take_events();
        let mut due = Some(Instant::now());
        let mut limiter = FrameLimiter::default();
        loop {
            if due.is_some_and(|due| due <= Instant::now()) {
                // Asked first, so that a change that falls due during the drawing is not missed.
                let next_change = self.app.next_change();
                self.draw()?;
                due = next_change.map(Instant::from_std);
            }
            let at_once = Some(Instant::now());
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    match signal {
                        Signal::WINCH => self.resize(),
                        Signal::CONT => self.resume()?,
                        other => return Ok(Exit::Signal(other.as_raw())),
                    }
                    due = at_once;
                }
                keys = self.keyboard.next() => {
                    for key in keys? {
                        self.app.key(key);
                    }
                    due = at_once;
                }
                Some(result) = self.background.recv() => {
                    due = if matches!(result, Background::Highlighted(_)) { limiter.next() } else { at_once };
                    self.app.background(result);
                }
                event = self.session.events.recv() => {
                    let Some(event) = event else { return Ok(Exit::Quit) };
                    self.app.event(event);
                    self.take_events();
                    due = limiter.next();
                    // Lets the executor look for keys before the next slice.
                    tokio::task::yield_now().await;
                }
                () = until(due) => {}
            }
            if self.app.is_detached {
                return Ok(Exit::Quit);
            }
            self.app.tick();
            for effect in std::mem::take(&mut self.app.effects) {
                if let Some(exit) = self.perform(effect).await? {
                    return Ok(exit);
                }
            }
        }
    }

    fn take_events(&mut self) {
        let started = Instant::now();
        // What follows a loan of the terminal is the command's to draw.
        while started.elapsed() < SLICE
            && !matches!(self.app.effects.last(), Some(Effect::LendTerminal))
            && let Ok(event) = self.session.events.try_recv()
        {
            self.app.event(event);
        }
    }

    async fn perform(&mut self, effect: Effect) -> io::Result<Option<Exit>> {
        match effect {
            // A session that has gone closes its events, which ends the loop.
            Effect::Send(op) => {
                for op in lending::offer(&op).into_iter().chain([op]) {
                    let _ = self.session.ops.send(op);
                }
            }
            Effect::LendTerminal => return self.lend_terminal().await,
            Effect::Bell => terminal::write("\x07")?,
            Effect::Notify(text) => {
                if let Some(notifications) = self.options.notifications {
                    terminal::write(&notifications.sequence(&text))?;
                }
            }
            Effect::Copy(text) => {
                terminal::write(&external::copy_sequence(&text))?;
                self.spawn(async move { Background::Copied { confirmed: external::copy(&text).await } });
            }
            Effect::ClearScreen => {
                self.erase()?;
                // Scrolled away rather than erased, so it all stays in the scrollback.
                terminal::write(&("\n".repeat(terminal::size().rows - 1) + "\x1b[H"))?;
            }
            Effect::EditDraft => return self.edit_draft().await,
            Effect::PasteImage => {
                self.spawn(async { Background::Clipboard(external::clipboard_image().await) })
            }
            Effect::Suspend => {
                self.erase()?;
                self.modes.leave();
                kill_current_process_group(Signal::TSTP)?;
                // Another thread takes the signal, so this one would draw once more before it stops.
                // A process with no shell to go back to is not stopped at all.
                if let Ok(signal @ (Signal::TERM | Signal::HUP)) =
                    tokio::time::timeout(Duration::from_secs(1), self.signals.next()).await
                {
                    return Ok(Some(Exit::Signal(signal.as_raw())));
                }
            }
            Effect::Quit => return Ok(Some(Exit::Quit)),
        }
        Ok(None)
    }

    fn spawn(&self, work: impl Future<Output = Background> + Send + 'static) {
        let replies = self.replies.clone();
        tokio::spawn(async move { _ = replies.send(work.await).await });
    }

    async fn lend_terminal(&mut self) -> io::Result<Option<Exit>> {
        self.draw()?;
        self.erase()?;
        self.modes.lend()?;
        let signal =
            lending::lend(&mut self.app, &mut self.session, &self.keyboard, &mut self.signals).await?;
        self.screen.forget();
        self.resume()?;
        Ok(signal.map(|signal| Exit::Signal(signal.as_raw())))
    }

    async fn edit_draft(&mut self) -> io::Result<Option<Exit>> {
        self.erase()?;
        self.modes.leave();
        let editor = self.options.editor.clone().unwrap_or_else(|| OsString::from("vi"));
        let draft = self.app.composer.full_draft();
        let mut editing = std::pin::pin!(external::edit(&editor, &draft));
        let edited = loop {
            tokio::select! {
                biased;
                // Ctrl+C and the like are the editor's while it has the terminal.
                signal = self.signals.next() => if matches!(signal, Signal::TERM | Signal::HUP) {
                    return Ok(Some(Exit::Signal(signal.as_raw())));
                },
                edited = &mut editing => break edited,
                // The session goes on meanwhile, and would wait for a view that fell behind.
                Some(event) = self.session.events.recv() => self.app.event(event),
            }
        };
        match edited {
            Ok(text) => self.app.composer.set_draft(&text),
            Err(error) => self.app.fail(&format!(
                "The editor `{}` failed ({error}), so the draft is unchanged. $VISUAL or $EDITOR picks another.",
                editor.display()
            )),
        }
        Ok(None)
    }

    fn draw(&mut self) -> io::Result<()> {
        if !self.modes.is_raw() {
            self.screen.forget();
            self.resume()?;
        }
        if let Some(title) = self.app.title().filter(|_| self.options.title) {
            self.modes.set_title(&title)?;
        }
        let page = self.app.page();
        self.modes.use_alternate_screen(page.is_some())?;
        let Some(page) = page else {
            if self.alternate_screen.take().is_some() {
                self.screen.resize(terminal::size());
            }
            let (finished, frame) = self.app.view();
            return terminal::write(&self.screen.draw(&finished, frame));
        };
        let home = if self.alternate_screen.is_none() { "\x1b[H" } else { "" };
        let screen = self
            .alternate_screen
            .get_or_insert_with(|| Screen::new(terminal::size(), !self.options.no_color));
        terminal::write(&[home, &screen.draw(&[], page)].concat())
    }

    /// Removes the live area, and leaves the cursor where it began.
    fn erase(&mut self) -> io::Result<()> {
        self.alternate_screen = None;
        self.modes.use_alternate_screen(false)?;
        terminal::write(&self.screen.draw(&[], Frame::default()))
    }

    fn resize(&mut self) {
        let size = terminal::size();
        self.app.resize(size);
        self.screen.resize(size);
        self.alternate_screen = None;
    }

    fn resume(&mut self) -> io::Result<()> {
        self.resize();
        self.modes.enter()
    }

    /// Gives the terminal back first, so that quitting never waits on the session.
    async fn finish(mut self, exit: Exit) {
        if exit == Exit::Signal(Signal::HUP.as_raw()) && self.app.outlives_terminal() {
            let _ = self.session.ops.send(Op::Detach);
        } else if !self.app.is_detached {
            let _ = self.session.ops.send(Op::Shutdown);
        }
        let _ = self.erase();
        self.modes.leave();
        let closed = async {
            while !self.app.is_detached
                && let Some(event) = self.session.events.recv().await
            {
                self.app.event(event);
            }
        };
        let _ = timeout(SHUTDOWN, closed).await;
        let _ = terminal::write(&(self.screen.draw(&self.app.finish(), Frame::default()) + "\x1b[?25h"));
    }
}

/// Spaces out the frames that events cause. The first after a lull is not delayed.
#[derive(Default)]
struct FrameLimiter(Option<Instant>);

impl FrameLimiter {
    fn next(&mut self) -> Option<Instant> {
        let now = Instant::now();
        if self.0.is_none_or(|slot| slot <= now) {
            self.0 = Some(self.0.map_or(now, |slot| now.max(slot + FRAME)));
        }
        self.0
    }
}
