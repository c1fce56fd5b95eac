//! A mount namespace in which a copy covers its project.

use std::{
    ffi::{CStr, CString},
    fs::{self, File},
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{Mode, OFlags, StatVfsMountFlags},
    mount::{MountFlags, MountPropagationFlags, UnmountFlags},
    process::{Pid, WaitOptions, getegid, geteuid, waitpid},
    thread::{CapabilitySet, UnshareFlags, capabilities, set_capabilities},
};

/// Some systems grant a namespace and then refuse what is done in it. There is no way back out, so
/// a child tries first.
pub(crate) fn are_available() -> bool {
    let identity = Identity::own();
    // SAFETY: the child makes only system calls, and never returns.
    match unsafe { libc::fork() } {
        -1 => false,
        // SAFETY: this call has no precondition.
        0 => unsafe { libc::_exit(unshare(&identity).is_err().into()) },
        child => {
            let status = rustix::io::retry_on_intr(|| waitpid(Pid::from_raw(child), WaitOptions::empty()));
            status.ok().flatten().is_some_and(|(_, status)| status.exit_status() == Some(0))
        }
    }
}

/// The lines that map a user and a group to themselves.
struct Identity {
    user: String,
    group: String,
}

impl Identity {
    fn own() -> Self {
        let to_itself = |id: u32| format!("{id} {id} 1");
        Self { user: to_itself(geteuid().as_raw()), group: to_itself(getegid().as_raw()) }
    }
}

/// Allocates nothing, so that it may run after a fork.
fn unshare(identity: &Identity) -> rustix::io::Result<()> {
    // In a user namespace, root would lose its rights over the files of other users.
    let is_privileged = capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN);
    let user = if is_privileged { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
    // SAFETY: the table of descriptors is not among the things unshared.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS | user) }?;
    if !is_privileged {
        let write = |path: &CStr, text: &str| {
            rustix::io::write(rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())
        };
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &identity.user)?;
        write(c"/proc/self/gid_map", &identity.group)?;
    }
    rustix::mount::mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
}

/// The project, which no path leads to any more.
#[derive(Debug)]
pub(crate) struct Covered(File);

impl Covered {
    /// Moves this process, which must have one thread, to where `tree` is seen at `project`.
    pub(crate) fn enter(project: &Path, tree: &Path) -> io::Result<Self> {
        unshare(&Identity::own())?;
        let original = File::open(project)?;
        rustix::mount::mount_bind(tree, project)?;
        if !geteuid().is_root() {
            // The namespace grants rights over the user's own files that the user does not have.
            let mut held = capabilities(None)?;
            held.effective = CapabilitySet::empty();
            set_capabilities(None, held)?;
        }
        Ok(Self(original))
    }

    /// A path to the project that only this process can follow.
    pub(crate) fn path(&self) -> PathBuf {
        path_of(&self.0)
    }
}

/// Shows `lower` at `target`, and keeps what is written there in `layer`.
pub(crate) fn lay_over(lower: &Path, layer: &Path, target: &Path) -> io::Result<()> {
    let upper = layer.join("upper");
    fs::create_dir_all(&upper)?;
    // A volatile mount leaves its working directory unfit for another.
    let work = tempfile::tempdir_in(layer)?.keep();
    // Descriptors stand for the paths, in which a comma or a colon would be read as syntax.
    let directories = [File::open(lower)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] =
        directories.each_ref().map(|directory| path_of(directory).display().to_string());
    let options = CString::new(format!(
        "lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off,volatile"
    ))?;
    with_privileges(|| {
        rustix::mount::mount("overlay", target, "overlay", MountFlags::empty(), options.as_c_str())
    })
}

/// Shows `source` at `target`, read-only.
pub(crate) fn borrow(source: &Path, target: &Path) -> io::Result<()> {
    // A user namespace may not drop these from a mount that it inherited.
    let present = rustix::fs::statvfs(source)?.f_flag;
    let kept = [
        (StatVfsMountFlags::NOSUID, MountFlags::NOSUID),
        (StatVfsMountFlags::NODEV, MountFlags::NODEV),
        (StatVfsMountFlags::NOEXEC, MountFlags::NOEXEC),
    ];
    let kept = kept.into_iter().filter(|(flag, _)| present.contains(*flag));
    let flags = kept.fold(MountFlags::BIND | MountFlags::RDONLY, |flags, (_, flag)| flags | flag);
    with_privileges(|| {
        rustix::mount::mount_bind_recursive(source, target)?;
        rustix::mount::mount_remount(target, flags, "").inspect_err(|_| {
            let _ = rustix::mount::unmount(target, UnmountFlags::DETACH);
        })
    })
}

pub(crate) fn unmount(target: &Path) -> io::Result<()> {
    with_privileges(|| rustix::mount::unmount(target, UnmountFlags::DETACH))
}

fn with_privileges(work: impl FnOnce() -> rustix::io::Result<()>) -> io::Result<()> {
    let usual = capabilities(None)?;
    let mut raised = usual;
    raised.effective = usual.permitted;
    set_capabilities(None, raised)?;
    let result = work();
    set_capabilities(None, usual)?;
    Ok(result?)
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
