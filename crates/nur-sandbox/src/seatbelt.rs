//! The macOS back end: a profile for `sandbox-exec`.

use std::{
    collections::BTreeSet,
    ffi::{CStr, OsStr},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Backend, Error, Options, Policy,
    error::Doing,
    layout::{Layout, resolve},
    profile::{self, Host},
    shared::Shared,
};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// On macOS the walls stand before the program starts, so this does nothing.
pub fn enter_if_asked() {}

pub(crate) fn check(_: &Options) -> Result<(), Error> {
    if Path::new(SANDBOX_EXEC).exists() {
        Ok(())
    } else {
        Err(Error::Unavailable("sandbox-exec is missing".into()))
    }
}

pub(crate) fn detect(_: &Options) -> Result<Backend, Error> {
    match Command::new(SANDBOX_EXEC).args(["-p", "(version 1)(allow default)", "/usr/bin/true"]).output() {
        Ok(trial) if trial.status.success() => Ok(Backend::Seatbelt),
        _ => Err(Error::Unavailable("sandbox-exec does not run, as happens inside another sandbox".into())),
    }
}

pub(crate) struct Walls {
    profile: String,
    open_ports: Vec<u16>,
    closed_ports: BTreeSet<u16>,
}

impl Walls {
    pub(crate) fn new(shared: &Shared, policy: &Policy, layout: &Layout, _: &str) -> Result<Self, Error> {
        let host = Host {
            closed_ports: closed_ports(shared, &policy.open_ports)?,
            user_dirs: [libc::_CS_DARWIN_USER_TEMP_DIR, libc::_CS_DARWIN_USER_CACHE_DIR]
                .into_iter()
                .filter_map(user_dir)
                .collect(),
            read_only: [&policy.project, &shared.options.home].map(|path| resolve(path)).into(),
        };
        Ok(Self {
            profile: profile::write(layout, &host),
            open_ports: policy.open_ports.clone(),
            closed_ports: host.closed_ports,
        })
    }

    pub(crate) fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(["-p", &self.profile]).arg(&options.launcher).env_clear().current_dir("/");
        command
    }

    /// Its rules are about paths, so they cover files that come later. Ports are listed one by one.
    pub(crate) fn miss_something_in(&self, shared: &Shared, _: &str) -> bool {
        closed_ports(shared, &self.open_ports).is_ok_and(|now| now != self.closed_ports)
    }

    pub(crate) fn refresh(&self) {}
}

fn closed_ports(shared: &Shared, open: &[u16]) -> Result<BTreeSet<u16>, Error> {
    let mut ports = shared.traffic.servers.hosts().doing("list open ports")?;
    ports.retain(|port| *port != shared.traffic.proxy_port && !open.contains(port));
    Ok(ports)
}

/// `mktemp` and Apple's tools use these, whatever `$TMPDIR` says.
fn user_dir(name: libc::c_int) -> Option<PathBuf> {
    let mut buffer = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: the size given is that of the buffer.
    unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) };
    Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(&buffer).ok()?.to_bytes())).canonicalize().ok()
}
