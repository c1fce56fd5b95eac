//! The signals that the stand-in passes on.

use std::{
    mem::MaybeUninit,
    ptr,
    sync::atomic::{AtomicI32, Ordering},
};

use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH, c_int, pid_t, sigset_t};

const PASSED_ON: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCONT, SIGWINCH];

/// A handler can reach nothing but a static.
static CHILD: AtomicI32 = AtomicI32::new(0);

/// Whether the program was started as `nohup` starts one. Ask before setting a handler.
pub fn is_hangup_ignored() -> bool {
    is_ignored(SIGHUP)
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only reads, and all zeroes is a valid `sigaction`.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// The signals wait until this is dropped.
pub(crate) struct Blocked(sigset_t);

pub(crate) fn block() -> Blocked {
    let mut set = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: each set is written by the call that is given it first.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in PASSED_ON {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), before.as_mut_ptr());
        Blocked(before.assume_init())
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `sigprocmask` gave.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

pub(crate) fn pass_on_to(child: pid_t) {
    extern "C" fn pass_on(signal: c_int) {
        // SAFETY: `kill` is async-signal-safe, and the child is not reaped while this is the handler.
        unsafe { libc::kill(CHILD.load(Ordering::Relaxed), signal) };
    }
    CHILD.store(child, Ordering::Relaxed);
    for signal in PASSED_ON.into_iter().filter(|signal| !is_ignored(*signal)) {
        // SAFETY: the handler does nothing but the one call above.
        unsafe { libc::signal(signal, pass_on as *const () as libc::sighandler_t) };
    }
}

/// Ends this process as a signal ended the child.
pub(crate) fn die_of(signal: c_int, blocked: Blocked) -> ! {
    // SAFETY: none of these calls touches this program's memory.
    unsafe {
        for other in PASSED_ON {
            libc::signal(other, libc::SIG_IGN);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    drop(blocked);
    std::process::exit(128 + signal)
}
