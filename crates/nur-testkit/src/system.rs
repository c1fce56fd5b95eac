//! Systems that refuse what nur's sandbox would like to use.

use std::{env, panic, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// This machine as it is, which must allow namespaces.
    Full,
    /// Like Ubuntu 24.04.
    NoNamespaces,
    /// Like a default Docker container.
    Container,
    NoSandbox,
}

impl System {
    /// Runs `work` on a thread of its own. The programs that it starts meet the same refusals.
    pub fn run<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        let refused = match self {
            Self::Full => return work(),
            Self::NoNamespaces => vec![libc::SYS_unshare],
            Self::Container => vec![libc::SYS_unshare, libc::SYS_pidfd_getfd],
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
            work()
        };
        thread::scope(|scope| scope.spawn(filtered).join())
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}
