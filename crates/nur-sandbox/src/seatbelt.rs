//! The macOS back end: a profile for `sandbox-exec`.

use std::{collections::BTreeSet, path::Path, process::Command, sync::OnceLock};

use crate::{
    Backend, Error, Options, Policy, error::Doing, layout::Layout, net::Owner, profile, sandbox::Shared,
};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// On macOS the walls stand before the program starts, so this does nothing.
pub fn enter_if_asked() {}

pub(crate) fn check(_: &Options) -> Result<(), Error> {
    if Path::new(SANDBOX_EXEC).exists() { Ok(()) } else { Err(Error::Unavailable("sandbox-exec is missing")) }
}

pub(crate) fn detect(_: &Options) -> Result<Backend, Error> {
    match Command::new(SANDBOX_EXEC).args(["-p", "(version 1)(allow default)", "/usr/bin/true"]).output() {
        Ok(trial) if trial.status.success() => Ok(Backend::Seatbelt),
        _ => Err(Error::Unavailable("sandbox-exec does not run, as happens inside another sandbox")),
    }
}

/// Seatbelt cannot ask, so the ports that were open before the first command count as the host's.
#[derive(Default)]
pub(crate) struct Servers(OnceLock<BTreeSet<u16>>);

impl Servers {
    pub(crate) fn owner(&self, port: u16) -> Owner {
        if self.0.get().is_none_or(|hosts| hosts.contains(&port)) { Owner::Host } else { Owner::Sandbox }
    }

    fn hosts(&self) -> Result<&BTreeSet<u16>, Error> {
        if let Some(ports) = self.0.get() {
            return Ok(ports);
        }
        let table =
            Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output().doing("list open ports")?;
        let table = String::from_utf8_lossy(&table.stdout);
        let rows = table.lines().filter(|row| row.contains("LISTEN"));
        let ports = rows.filter_map(|row| row.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok());
        Ok(self.0.get_or_init(|| ports.collect()))
    }
}

pub(crate) struct Walls {
    profile: String,
}

impl Walls {
    pub(crate) fn new(shared: &Shared, _: &Policy, layout: &Layout, _: &str) -> Result<Self, Error> {
        let mut closed = shared.traffic.servers.hosts()?.clone();
        closed.remove(&shared.traffic.proxy_port);
        Ok(Self { profile: profile::write(layout, &closed) })
    }

    pub(crate) fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(["-p", &self.profile]).arg(&options.launcher).env_clear().current_dir("/");
        command
    }

    /// Its rules are about paths, so they cover files that come later.
    pub(crate) fn miss_something_in(&self, _: &str) -> bool {
        false
    }
}
