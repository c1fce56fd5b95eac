//! The launcher: builds the walls around its own process.

use std::{
    env, fs,
    io::{self, Write},
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process,
};

use rustix::{
    process::{
        DumpableBehavior, Pid, Signal, WaitOptions, getegid, geteuid, set_dumpable_behavior, setsid, waitpid,
    },
    thread::{CapabilitySet, UnshareFlags, capabilities, set_capabilities},
};

use super::{
    handover, mounts,
    plan::{Confinement, Files},
    returns::{Kind, Sender},
    rules,
    seccomp::{self, Network},
};
use crate::{Error, error::Doing, net::raise_loopback};

pub(super) const PLAN_VARIABLE: &str = "NUR_SANDBOX_PLAN";
const FAILED: i32 = 125;

/// What root keeps: enough to work in a project that another user owns.
const ROOT_KEEPS: CapabilitySet = (CapabilitySet::CHOWN.union(CapabilitySet::DAC_OVERRIDE))
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Call this first in `main`, before any thread starts. In a process that
/// [`Enclosure::command`](crate::Enclosure::command) started, it returns inside the walls or not at
/// all. In any other it does nothing.
pub fn enter_if_asked() {
    let Some(plan) = env::var_os(PLAN_VARIABLE) else { return };
    // SAFETY: this process has one thread.
    unsafe { env::remove_var(PLAN_VARIABLE) };
    if let Err(error) = enter(Path::new(&plan)) {
        let _ = writeln!(io::stderr(), "{error}");
        process::exit(FAILED);
    }
}

fn enter(plan: &Path) -> Result<(), Error> {
    let plan: Confinement =
        serde_json::from_slice(&fs::read(plan).doing_to("read", plan)?).doing_to("read", plan)?;
    let parent = plan.parent.as_ref();
    let mediator = parent.filter(|_| plan.is_mediated).map(|parent| handover::dial(&parent.mediator));
    let mediator = mediator.transpose().doing("reach its parent")?;
    let cwd = env::current_dir().doing("find its directory")?;
    let is_open = plan.layout.open_network;
    let has_namespaces = matches!(plan.files, Files::Mounts(_));
    match &plan.files {
        Files::Mounts(mounts) => {
            let returns =
                parent.map(|parent| Sender::to(&parent.returns)).transpose().doing("reach its parent")?;
            enter_namespaces(!is_open)?;
            mounts::build(&plan.layout, mounts, returns.as_ref())?;
            if let Some((parent, returns)) = parent.zip(returns).filter(|_| !plan.is_mediated && !is_open) {
                let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, parent.proxy_port));
                proxy.and_then(|proxy| returns.send(Kind::Proxy, proxy)).doing("open its proxy's port")?;
            }
        }
        Files::Landlock { readable } => rules::restrict(&plan.layout, readable, plan.rights.checks_writes)?,
    }
    let network = match (is_open, has_namespaces) {
        _ if plan.rights.has_own_ports => Network::Private,
        (true, _) => Network::Open,
        (false, true) => Network::Private,
        (false, false) => Network::TcpOnly,
    };
    // The directory that it started in may lie under the new mounts.
    env::set_current_dir(&cwd).doing_to("enter", &cwd)?;
    // Leaves the terminal. It fails only for the leader of a group, whose parent chose that.
    let _ = setsid();
    drop_capabilities().doing("give up privileges")?;
    // Keeps its children from its memory, and from its executable, which is on a writable mount.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).doing("shield itself")?;
    if plan.is_mediated {
        let listener = seccomp::install(network, has_namespaces, plan.rights.checks_writes)
            .doing("filter system calls")?;
        if let Some(mediator) = mediator {
            handover::hand_over(mediator, listener, &plan.rights).doing("reach its parent")?;
        }
    } else {
        seccomp::install_unmediated().doing("filter system calls")?;
    }
    if parent.is_none() {
        process::exit(0);
    }
    Ok(())
}

/// Returns in a child, which is the first process of the new namespaces.
fn enter_namespaces(private_network: bool) -> Result<(), Error> {
    let mut flags = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    flags.set(UnshareFlags::NEWNET, private_network);
    let uid = geteuid();
    let gid = getegid();
    // In a user namespace, root would lose its rights over the files of other users.
    let is_privileged =
        capabilities(None).is_ok_and(|held| held.effective.contains(CapabilitySet::SYS_ADMIN));
    flags.set(UnshareFlags::NEWUSER, !is_privileged);
    // SAFETY: the table of descriptors is not among the things unshared.
    unsafe { rustix::thread::unshare_unsafe(flags) }.doing("enter namespaces")?;
    if !is_privileged {
        let uid = uid.as_raw();
        let gid = gid.as_raw();
        fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{uid} {uid} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{gid} {gid} 1")))
            .doing("keep the user's identity")?;
    }
    if private_network {
        raise_loopback().doing("set up loopback")?;
    }
    // SAFETY: this process has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()).doing("fork"),
        0 => rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).doing("follow its parent"),
        child => exit_with(Pid::from_raw(child)),
    }
}

fn exit_with(child: Option<Pid>) -> ! {
    // SAFETY: nothing uses a descriptor after this. Held open, they would keep pipes from ending.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0) };
    let status = rustix::io::retry_on_intr(|| waitpid(child, WaitOptions::empty())).ok().flatten();
    let code =
        status.and_then(|(_, status)| status.exit_status().or(status.terminating_signal().map(|n| 128 + n)));
    process::exit(code.unwrap_or(FAILED))
}

/// With `no_new_privs`, which the filter sets, running a program cannot bring any back.
fn drop_capabilities() -> io::Result<()> {
    let mut held = capabilities(None)?;
    held.permitted &= if geteuid().is_root() { ROOT_KEEPS } else { CapabilitySet::empty() };
    held.effective = held.permitted;
    held.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, held)?)
}
