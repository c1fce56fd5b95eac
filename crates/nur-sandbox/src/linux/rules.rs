//! The Landlock ruleset.

use std::{
    fs, io,
    path::{Path, PathBuf},
    ptr,
};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
    path_beneath_rules,
};

use super::tmp_sockets::TMP;
use crate::{Error, error::Doing, layout::Layout};

const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "dri", "kfd", "dxg"];

/// The version of Landlock that this kernel has, or 0.
pub(super) fn abi() -> u32 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0, VERSION) };
    abi.try_into().unwrap_or(0)
}

/// The devices that commands may use: the harmless ones, and graphics cards.
pub(super) fn devices() -> Vec<PathBuf> {
    let is_wanted = |name: &str| DEVICES.contains(&name) || name.starts_with("nvidia");
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_wanted))
        .map(|entry| entry.path())
        .collect()
}

/// `sees_writes` is whether the mediator does, and so can tend sockets in `/tmp`.
pub(super) fn restrict(layout: &Layout, readable: &[PathBuf], sees_writes: bool) -> Result<(), Error> {
    let result = match apply(layout, readable, sees_writes) {
        Ok(RulesetStatus::NotEnforced) => Err(io::ErrorKind::Unsupported.into()),
        result => result.map(drop).map_err(io::Error::other),
    };
    result.doing("apply Landlock")
}

fn apply(layout: &Layout, readable: &[PathBuf], sees_writes: bool) -> Result<RulesetStatus, RulesetError> {
    let all = AccessFs::from_all(ABI::V9);
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let shared = ["/dev/shm", "/dev/ptmx", "/dev/pts"].map(PathBuf::from);
    let devices = devices();
    let writable = layout.writable.iter().chain(&layout.own).chain(&devices).chain(&shared);
    let ruleset = (Ruleset::default().handle_access(all)?.scope(Scope::from_all(ABI::V9))?.create()?)
        .add_rules(path_beneath_rules([Path::new("/")], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(sees_writes.then_some(TMP), AccessFs::MakeSock))?
        .add_rules(path_beneath_rules(writable, write))?;
    Ok(ruleset.restrict_self()?.ruleset)
}
