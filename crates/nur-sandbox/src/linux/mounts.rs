//! The file system as it is seen from inside the namespaces.

use std::{
    collections::BTreeSet,
    ffi::CString,
    fs, io,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, FileType, Mode, OFlags},
    mount::{
        FsPickFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
    },
};

use super::{
    checked,
    plan::{Mounts, Overlay},
    returns::{Kind, Sender},
    rules::devices,
};
use crate::{
    Error,
    error::Doing,
    layout::{Layout, is_within},
};

const SEALED: u64 = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV;

/// Each step covers what the ones before it did.
pub(super) fn build(layout: &Layout, mounts: &Mounts, returns: Option<&Sender>) -> Result<(), Error> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .doing("detach its mounts")?;
    let writable = Tree::each(&layout.writable)?;
    let own = Tree::each(&layout.own)?;
    let tmp = Tree::each(&mounts.tmp)?;
    let devices = Tree::each(&devices())?;
    let mut overlays = Vec::new();
    for overlay in &mounts.overlays {
        match (lay_over(overlay), returns) {
            // A cache that takes no overlay stays read-only, which stops only the builds that add to it.
            (Err(_), Some(_)) => continue,
            (Err(error), None) => return Err(error).doing_to("lay a cache over", &overlay.lower),
            (Ok(()), _) => overlays.push(Tree::of(&overlay.lower)?),
        }
        if let Some(returns) = returns
            && let Ok(handle) = rustix::mount::fspick(CWD, &overlay.lower, FsPickFlags::FSPICK_CLOEXEC)
        {
            returns.send(Kind::Overlay, handle).doing("reach its parent")?;
        }
    }
    pin_parents(layout)?;
    seal(&Tree::handle("/")?).doing("make the file system read-only")?;
    make_dev(devices).doing("make /dev")?;
    overlays.iter().chain(&writable).try_for_each(Tree::put_back)?;
    for path in &layout.protected {
        Tree::of(path)?.sealed()?.put_back()?;
    }
    own.iter().try_for_each(Tree::put_back)?;
    layout.hidden.iter().try_for_each(|path| hide(path))?;
    tmp.iter().try_for_each(|tmp| replace_tmp(tmp, &mounts.tmp_entries))?;
    // One may go between the look at it and the mount.
    mounts
        .sockets
        .iter()
        .try_for_each(|path| hide(path).or_else(|error| if path.exists() { Err(error) } else { Ok(()) }))?;
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    mount("proc", "/proc", "proc", flags, None).doing("mount /proc")
}

/// A copy of the mounts at and below a path, which later changes do not reach.
struct Tree {
    path: PathBuf,
    fd: OwnedFd,
}

impl Tree {
    fn of(path: &Path) -> Result<Self, Error> {
        let flags =
            OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
        Ok(Self {
            path: path.to_owned(),
            fd: rustix::mount::open_tree(CWD, path, flags).doing_to("open", path)?,
        })
    }

    fn each<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Vec<Self>, Error> {
        paths.into_iter().map(|path| Self::of(path)).collect()
    }

    fn handle(path: impl AsRef<Path>) -> Result<OwnedFd, Error> {
        let path = path.as_ref();
        rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).doing_to("open", path)
    }

    fn sealed(self) -> Result<Self, Error> {
        seal(&self.fd).doing_to("protect", &self.path).map(|()| self)
    }

    fn put_at(&self, path: &Path) -> io::Result<()> {
        Ok(rustix::mount::move_mount(&self.fd, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
    }

    fn put_back(&self) -> Result<(), Error> {
        self.put_at(&self.path).doing_to("mount", &self.path)
    }

    /// Mounts it in a new file system, which does not have its path yet.
    fn graft(&self) -> io::Result<()> {
        if !fs::exists(&self.path)? {
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            match FileType::from_raw_mode(rustix::fs::fstat(&self.fd)?.st_mode) {
                FileType::Directory => fs::create_dir(&self.path)?,
                _ => drop(fs::File::create_new(&self.path)?),
            }
        }
        self.put_at(&self.path)
    }
}

fn seal(mounts: &OwnedFd) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: SEALED, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let fd = mounts.as_fd().as_raw_fd();
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let size = size_of_val(&attributes);
    // SAFETY: the path is a C string, and the attributes come with their size.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), flags, &attributes, size) })
        .map(drop)
}

fn lay_over(Overlay { lower, upper, work }: &Overlay) -> io::Result<()> {
    let work = tempfile::tempdir_in(work)?.keep();
    // Descriptors stand for the paths, in which a comma or a colon would be read as syntax.
    let dirs = [fs::File::open(lower)?, fs::File::open(upper)?, fs::File::open(work)?];
    let [below, above, work] = dirs.each_ref().map(|dir| format!("/proc/self/fd/{}", dir.as_raw_fd()));
    // Without `volatile`, the end of a session would wait for the whole disk to be synced.
    let options = format!("lowerdir={below},upperdir={above},workdir={work},userxattr,index=off,volatile");
    Ok(mount("overlay", lower, "overlay", MountFlags::empty(), CString::new(options)?.as_c_str())?)
}

/// Stops a guarded path from being moved away with its parent. A directory cannot be renamed while
/// it is a mount point anywhere, so these mounts can lie covered, where no `rename` crosses them.
fn pin_parents(layout: &Layout) -> Result<(), Error> {
    let parents = layout.protected.iter().chain(&layout.hidden).flat_map(|path| path.ancestors().skip(1));
    let parents: BTreeSet<_> = parents.filter(|parent| is_within(parent, &layout.writable)).collect();
    parents.into_iter().try_for_each(|parent| Tree::of(parent)?.put_back())
}

/// A read-only mount does not stop root from writing to a disk's device, so only harmless ones show.
fn make_dev(devices: Vec<Tree>) -> io::Result<()> {
    mount("tmpfs", "/dev", "tmpfs", MountFlags::NOSUID, c"mode=755")?;
    devices.iter().try_for_each(Tree::graft)?;
    fs::create_dir("/dev/pts")?;
    mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666,mode=620")?;
    fs::create_dir("/dev/shm")?;
    fs::set_permissions("/dev/shm", fs::Permissions::from_mode(0o1777))?;
    let links = [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ];
    links.iter().try_for_each(|(name, target)| symlink(target, Path::new("/dev").join(name)))
}

/// A file becomes a device that cannot be opened. An empty file would read as if it were the truth.
fn hide(path: &Path) -> Result<(), Error> {
    if path.is_dir() && rustix::process::geteuid().is_root() {
        // No mode keeps root out, and git would commit the files of an empty directory as deleted.
        // This one opens only to those who may trace this process.
        Tree::of(Path::new("/proc/self/fdinfo"))?.sealed()?.put_at(path).doing_to("hide", path)
    } else if path.is_dir() {
        mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=0").doing_to("hide", path)
    } else if path.exists() {
        Tree::of(Path::new("/dev/null"))?.sealed()?.put_at(path).doing_to("hide", path)
    } else {
        Ok(())
    }
}

/// Gives commands a `/tmp` of their own, in which the host's entries keep the rights they had.
fn replace_tmp(own: &Tree, entries: &[PathBuf]) -> Result<(), Error> {
    // Entries come and go, and one may clash with a file that a command made. Both stay unseen.
    let entries: Vec<_> = entries.iter().filter_map(|path| Tree::of(path).ok()).collect();
    own.put_at(Path::new("/tmp")).doing("mount /tmp")?;
    for entry in entries {
        let _ = entry.graft();
    }
    Ok(())
}
