//! The system call filter. It is assembled here because `seccompiler` cannot ask for notifications.

use std::{
    io,
    os::{
        fd::{FromRawFd, OwnedFd},
        unix::process::parent_id,
    },
};

use libc::{c_int, c_long, sock_filter};

use super::{attributes, checked, writes};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
#[cfg(target_arch = "riscv64")]
const ARCHITECTURE: u32 = 0xc000_00f3;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
compile_error!("on Linux the sandbox knows the system calls of x86-64, AArch64 and 64-bit RISC-V only");

/// Calls numbered from here are those of x32, under other numbers than the rules know.
const FOREIGN_CALLS: u32 = 0x4000_0000;
const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;

/// What becomes of Internet sockets. A TCP connection goes through the mediator in every case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Network {
    /// There is a network namespace, and the mediator supplies TCP sockets from the host's.
    Private,
    /// The mediator supplies UDP sockets that cannot send.
    TcpOnly,
    Open,
}

/// An argument's index, a mask, and the value that its masked low half must have.
type Condition = (u32, c_int, c_int);

const fn equals(argument: u32, value: c_int) -> Condition {
    (argument, -1, value)
}

const fn socket_type(value: c_int) -> Condition {
    (1, 0xf, value)
}

const fn fail(errno: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// Filters this process and all that it starts. Without namespaces, it does some of their work.
pub(super) fn install(network: Network, has_namespaces: bool, sees_writes: bool) -> io::Result<OwnedFd> {
    let mut filter = Filter::new();
    filter.rule(libc::SYS_connect, &[], NOTIFY);
    filter.rule(libc::SYS_listen, &[], NOTIFY);
    filter.sockets(network);
    // This would hide a process from the mediator, so it succeeds and does nothing.
    filter.rule(libc::SYS_prctl, &[equals(0, libc::PR_SET_DUMPABLE), equals(1, 0)], fail(0));
    if !has_namespaces {
        filter.signals(&[std::process::id(), parent_id()].map(u32::cast_signed));
        for (call, ..) in attributes::CALLS {
            filter.rule(*call, &[], NOTIFY);
        }
    }
    if sees_writes {
        filter.writes();
    }
    filter.shortcuts();
    filter.listen()
}

/// For walls that have no mediator. Their network namespace keeps TCP in.
pub(super) fn install_unmediated() -> io::Result<()> {
    let mut filter = Filter::new();
    filter.sockets(Network::Open);
    filter.shortcuts();
    filter.load(0).map(drop)
}

/// A process can have one listener, which a sandbox around this one may hold.
pub(super) fn can_listen() -> bool {
    // SAFETY: this request takes no argument.
    let is_unfiltered = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } == 0;
    is_unfiltered || std::thread::spawn(|| Filter::new().listen().is_ok()).join().unwrap_or(false)
}

/// Rules in order; the first that matches decides.
struct Filter(Vec<sock_filter>);

impl Filter {
    // Offsets in `seccomp_data`.
    const CALL: u32 = 0;
    const ARCH: u32 = 4;
    const ARGUMENTS: u32 = 16;

    fn new() -> Self {
        Self(vec![
            load(Self::ARCH),
            jump_unless(libc::BPF_JEQ, ARCHITECTURE, 2),
            load(Self::CALL),
            jump_unless(libc::BPF_JGE, FOREIGN_CALLS, 1),
            finish(fail(libc::ENOSYS)),
        ])
    }

    fn rule(&mut self, call: c_long, conditions: &[Condition], action: u32) {
        let mut remaining = 3 * conditions.len() as u8 + 1;
        self.0.extend([load(Self::CALL), jump_unless(libc::BPF_JEQ, call as u32, remaining)]);
        for &(argument, mask, value) in conditions {
            remaining -= 3;
            self.0.extend([
                load(Self::ARGUMENTS + 8 * argument),
                statement(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, mask.cast_unsigned()),
                jump_unless(libc::BPF_JEQ, value.cast_unsigned(), remaining),
            ]);
        }
        self.0.push(finish(action));
    }

    fn shortcuts(&mut self) {
        // TCP Fast Open and io_uring both connect without a call to `connect`.
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            self.rule(call, &[(flags, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)], fail(libc::EOPNOTSUPP));
        }
        for call in [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
            self.rule(call, &[], fail(libc::ENOSYS));
        }
        // These type into a terminal.
        for request in [libc::TIOCSTI, libc::TIOCLINUX] {
            self.rule(libc::SYS_ioctl, &[equals(1, request as c_int)], fail(libc::EPERM));
        }
    }

    fn sockets(&mut self, network: Network) {
        let call = libc::SYS_socket;
        for family in [libc::AF_INET, libc::AF_INET6].map(|family| equals(0, family)) {
            for protocol in [0, libc::IPPROTO_TCP] {
                let tcp = [family, socket_type(libc::SOCK_STREAM), equals(2, protocol)];
                self.rule(call, &tcp, if network == Network::Private { NOTIFY } else { ALLOW });
            }
            if network == Network::TcpOnly {
                self.rule(call, &[family, socket_type(libc::SOCK_DGRAM)], NOTIFY);
            }
            self.rule(call, &[family], if network == Network::TcpOnly { fail(libc::EACCES) } else { ALLOW });
        }
        self.rule(call, &[equals(0, libc::AF_UNIX)], ALLOW);
        self.rule(call, &[equals(0, libc::AF_NETLINK)], ALLOW);
        self.rule(call, &[], fail(libc::EAFNOSUPPORT));
    }

    fn writes(&mut self) {
        for &(call, _, kind) in writes::CALLS {
            if let writes::Kind::Open(flags) = kind {
                for flag in writes::WRITING_FLAGS {
                    self.rule(call, &[(flags as u32, flag, flag)], NOTIFY);
                }
            } else {
                self.rule(call, &[], NOTIFY);
            }
        }
        // A mount in a namespace of the command's own would give files names that the mediator does not know.
        for call in [
            libc::SYS_mount,
            libc::SYS_move_mount,
            libc::SYS_open_tree,
            libc::SYS_fsmount,
            libc::SYS_pivot_root,
        ] {
            self.rule(call, &[], fail(libc::EPERM));
        }
    }

    /// Landlock covers signals only from Linux 6.12, and never within the sandbox.
    fn signals(&mut self, shielded: &[c_int]) {
        use libc::{SYS_kill, SYS_pidfd_open, SYS_prlimit64, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo};
        let calls = [SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];
        for &pid in shielded {
            for call in calls.into_iter().chain([SYS_pidfd_open, SYS_prlimit64]) {
                self.rule(call, &[equals(0, pid)], fail(libc::EPERM));
            }
            // SAFETY: the call takes no pointer.
            let group = unsafe { libc::getpgid(pid) };
            for target in [-1, -group] {
                self.rule(SYS_kill, &[equals(0, target)], fail(libc::EPERM));
            }
        }
    }

    fn listen(mut self) -> io::Result<OwnedFd> {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // From Linux 5.19, a signal need not interrupt a call that the mediator has taken up.
        let listener =
            self.load(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| self.load(flags))?;
        // SAFETY: the call returned a new descriptor.
        Ok(unsafe { OwnedFd::from_raw_fd(listener as c_int) })
    }

    fn load(&mut self, flags: libc::c_ulong) -> io::Result<c_long> {
        self.0.push(finish(ALLOW));
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_mut_ptr() };
        // Left to itself, an older kernel slows all filtered code against speculation.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: `program` points to as many instructions as it says.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
    }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)
}

fn jump_unless(test: u32, value: u32, skip: u8) -> sock_filter {
    sock_filter { jf: skip, ..statement(libc::BPF_JMP | test | libc::BPF_K, value) }
}

fn finish(action: u32) -> sock_filter {
    statement(libc::BPF_RET | libc::BPF_K, action)
}
