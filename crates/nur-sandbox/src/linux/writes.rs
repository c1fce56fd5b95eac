//! The calls that change a file, and what each is about to do.
//!
//! Writing through a descriptor is not among them: the call that opened it stands for that.

use std::{
    io,
    path::{Path, PathBuf},
};

use libc::{c_int, c_long};
use nur_fs::Write;

use super::{
    attributes::FCHMODAT2,
    notification::Syscall,
    resolve::{
        Naming::{self, At, Descriptor},
        Resolver, Target,
    },
};

/// An open without any of these only reads.
pub(super) const WRITING_FLAGS: [c_int; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

/// A number in here is the index of the argument that holds the call's flags.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Open(usize),
    /// `openat2`, whose flags are in memory, where the filter cannot see them.
    OpenHow,
    #[cfg(target_arch = "x86_64")]
    Creat,
    Truncate,
    Create,
    Remove,
    SetMode(Option<usize>),
    Rename(Naming, Option<usize>),
    Link(Naming, Option<usize>),
}

pub(super) const CALLS: &[(c_long, Naming, Kind)] = &[
    (libc::SYS_openat, At(0), Kind::Open(2)),
    (libc::SYS_openat2, At(0), Kind::OpenHow),
    (libc::SYS_unlinkat, At(0), Kind::Remove),
    (libc::SYS_mkdirat, At(0), Kind::Create),
    (libc::SYS_mknodat, At(0), Kind::Create),
    (libc::SYS_symlinkat, At(1), Kind::Create),
    (libc::SYS_linkat, At(0), Kind::Link(At(2), Some(4))),
    (libc::SYS_renameat2, At(0), Kind::Rename(At(2), Some(4))),
    (libc::SYS_truncate, Naming::Path(0), Kind::Truncate),
    (libc::SYS_ftruncate, Descriptor, Kind::Truncate),
    (libc::SYS_fchmod, Descriptor, Kind::SetMode(None)),
    (libc::SYS_fchmodat, At(0), Kind::SetMode(None)),
    (FCHMODAT2, At(0), Kind::SetMode(Some(3))),
    #[cfg(not(target_arch = "riscv64"))]
    (RENAMEAT, At(0), Kind::Rename(At(2), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Naming::Path(0), Kind::Open(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Naming::Path(0), Kind::Creat),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Naming::Path(0), Kind::Remove),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Naming::Path(0), Kind::Remove),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Naming::Path(0), Kind::Create),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Naming::Path(0), Kind::Create),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Naming::Path(1), Kind::Create),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Naming::Path(0), Kind::Link(Naming::Path(1), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Naming::Path(0), Kind::Rename(Naming::Path(1), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path(0), Kind::SetMode(None)),
];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
/// `libc` does not name it for every C library.
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

/// What a call would change among the paths that are observed.
pub(super) fn decode(
    call: &Syscall,
    resolver: &Resolver,
    is_observed: &dyn Fn(&Path) -> bool,
) -> Option<Write> {
    let (_, naming, kind) = CALLS.iter().find(|(number, ..)| *number == call.number())?;
    match (Decoder { call, resolver, is_observed }).decode(*naming, *kind) {
        Ok(write) => write,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Some(Write::Unknown),
        // Out of descriptors or memory here, which would not stop the call.
        Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM)) => {
            Some(Write::Unknown)
        }
        // A bad pointer, descriptor or path, which the kernel will refuse too.
        Err(_) => None,
    }
}

struct Decoder<'a> {
    call: &'a Syscall,
    resolver: &'a Resolver,
    is_observed: &'a dyn Fn(&Path) -> bool,
}

impl Decoder<'_> {
    fn decode(&self, naming: Naming, kind: Kind) -> io::Result<Option<Write>> {
        let flags = |index: Option<usize>| index.map_or(0, |index| self.call.int(index));
        Ok(match kind {
            Kind::Open(index) => self.open(naming, self.call.int(index))?,
            Kind::OpenHow => self.open(naming, self.call.word_at(2)? as c_int)?,
            #[cfg(target_arch = "x86_64")]
            Kind::Creat => self.open(naming, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC)?,
            Kind::Truncate => self.existing(naming, true)?.map(Write::Truncate),
            Kind::Create => self.missing(naming)?.map(Write::Create),
            Kind::Remove => self.existing(naming, false)?.map(Write::Remove),
            Kind::SetMode(index) => {
                self.existing(naming, flags(index) & libc::AT_SYMLINK_NOFOLLOW == 0)?.map(Write::SetMode)
            }
            Kind::Rename(to, index) => self.rename(naming, to, flags(index).cast_unsigned())?,
            Kind::Link(to, index) => self.link(naming, to, flags(index))?,
        })
    }

    fn observed(&self, naming: Naming, follow: bool) -> io::Result<Option<Target>> {
        let target = self.resolver.resolve(self.call, naming, follow)?;
        Ok((self.is_observed)(&target.path).then_some(target))
    }

    fn existing(&self, naming: Naming, follow: bool) -> io::Result<Option<PathBuf>> {
        Ok(self.observed(naming, follow)?.filter(|target| target.exists).map(|target| target.path))
    }

    fn missing(&self, naming: Naming) -> io::Result<Option<PathBuf>> {
        Ok(self.observed(naming, false)?.filter(|target| !target.exists).map(|target| target.path))
    }

    fn open(&self, naming: Naming, flags: c_int) -> io::Result<Option<Write>> {
        let has = |flag: c_int| flags & flag != 0;
        // A file made with `O_TMPFILE`, which includes `O_DIRECTORY`, has no name until it is linked.
        if !WRITING_FLAGS.into_iter().any(has) || has(libc::O_PATH | libc::O_DIRECTORY) {
            return Ok(None);
        }
        let must_be_new = has(libc::O_CREAT) && has(libc::O_EXCL);
        let follow = !must_be_new && !has(libc::O_NOFOLLOW);
        let Some(Target { path, exists }) = self.observed(naming, follow)? else { return Ok(None) };
        let will_fail = if exists { must_be_new } else { !has(libc::O_CREAT) };
        Ok(if will_fail {
            None
        } else if has(libc::O_WRONLY | libc::O_RDWR) {
            let append = has(libc::O_APPEND) && !has(libc::O_TRUNC | libc::O_RDWR);
            Some(Write::Open { path, append, creates: !exists })
        } else if exists {
            has(libc::O_TRUNC).then_some(Write::Truncate(path))
        } else {
            Some(Write::Create(path))
        })
    }

    fn rename(&self, from: Naming, to: Naming, flags: u32) -> io::Result<Option<Write>> {
        let source = self.resolver.resolve(self.call, from, false)?;
        let target = self.resolver.resolve(self.call, to, false)?;
        if !source.exists
            || source.path == target.path
            || flags & libc::RENAME_NOREPLACE != 0 && target.exists
        {
            return Ok(None);
        }
        let from = source.path;
        let to = target.path;
        let exchanges = flags & libc::RENAME_EXCHANGE != 0;
        Ok(match ((self.is_observed)(&from), (self.is_observed)(&to)) {
            (false, false) => None,
            _ if exchanges => Some(Write::Exchange(from, to)),
            (true, true) => Some(Write::Rename { from, to }),
            (true, false) => Some(Write::Export(from)),
            (false, true) => Some(Write::Import { from, to }),
        })
    }

    fn link(&self, from: Naming, to: Naming, flags: c_int) -> io::Result<Option<Write>> {
        let source = self.resolver.resolve(self.call, from, flags & libc::AT_SYMLINK_FOLLOW != 0)?;
        let target = self.resolver.resolve(self.call, to, false)?;
        if !source.exists || target.exists {
            return Ok(None);
        }
        let from = source.path;
        let to = target.path;
        Ok(match ((self.is_observed)(&from), (self.is_observed)(&to)) {
            (false, false) => None,
            (true, true) => Some(Write::Link { from, to }),
            (true, false) => Some(Write::Export(from)),
            (false, true) => Some(Write::Import { from, to }),
        })
    }
}
