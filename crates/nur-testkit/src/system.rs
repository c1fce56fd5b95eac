//! Systems that refuse what nur's sandbox would like to use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// This machine as it is, which on Linux must allow namespaces. Elsewhere it is the only one.
    Full,
    /// Like Ubuntu 24.04.
    NoNamespaces,
    /// Like a default Docker container.
    Container,
    /// Like WSL with mirrored networking, whose first process holds the one seccomp listener.
    ListenerTaken,
    NoSandbox,
}

#[cfg(not(target_os = "linux"))]
impl System {
    pub fn run<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        assert_eq!(self, Self::Full, "only Linux can imitate another system");
        work()
    }
}

#[cfg(target_os = "linux")]
impl System {
    /// Runs `work` on a thread of its own. The programs that it starts meet the same refusals.
    pub fn run<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        use std::{env, panic, thread};

        use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

        let refused = match self {
            Self::Full => return work(),
            Self::NoNamespaces => vec![libc::SYS_unshare],
            Self::Container => vec![libc::SYS_unshare, libc::SYS_pidfd_getfd],
            Self::ListenerTaken => vec![libc::SYS_acct],
            Self::NoSandbox => vec![libc::SYS_unshare, libc::SYS_landlock_create_ruleset],
        };
        let rules = refused.into_iter().map(|call| (call, Vec::new())).collect();
        let architecture = env::consts::ARCH.try_into().expect("a known architecture");
        let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let filter =
            SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture).expect("valid rules");
        let filter = BpfProgram::try_from(filter).expect("a small filter");
        let filtered = || {
            seccompiler::apply_filter(&filter).expect("seccomp is available");
            if self == Self::ListenerTaken {
                let program =
                    libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
                let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
                // SAFETY: `program` points to as many instructions as it says. The listener stays open.
                let listener = unsafe {
                    libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
                };
                assert!(listener >= 0, "no listener could be made");
            }
            work()
        };
        thread::scope(|scope| scope.spawn(filtered).join())
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}
