//! Tells the servers that commands started from the host's, where no call can be seen: a port is the
//! host's if it opened while no command was running.

use std::{collections::BTreeSet, io, process::Command};

use parking_lot::Mutex;

use super::Owner;

#[derive(Default)]
pub(crate) struct Servers(Mutex<Known>);

#[derive(Default)]
struct Known {
    hosts: BTreeSet<u16>,
    running_commands: usize,
}

impl Known {
    fn update(&mut self, open: &BTreeSet<u16>) {
        if self.running_commands == 0 {
            self.hosts.clone_from(open);
        } else {
            self.hosts.retain(|port| open.contains(port));
        }
    }
}

impl Servers {
    pub(crate) fn owner(&self, port: u16) -> Owner {
        let Ok(open) = open_ports() else { return Owner::Host };
        let mut known = self.0.lock();
        known.update(&open);
        match (open.contains(&port), known.hosts.contains(&port)) {
            (false, _) => Owner::Nobody,
            (true, true) => Owner::Host,
            (true, false) => Owner::Sandbox,
        }
    }

    /// The ports on which the host listens now.
    pub(crate) fn hosts(&self) -> io::Result<BTreeSet<u16>> {
        let open = open_ports()?;
        let mut known = self.0.lock();
        known.update(&open);
        Ok(known.hosts.clone())
    }

    pub(crate) fn command_started(&self) {
        self.0.lock().running_commands += 1;
    }

    pub(crate) fn command_ended(&self) {
        self.0.lock().running_commands -= 1;
    }
}

fn open_ports() -> io::Result<BTreeSet<u16>> {
    let table = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output()?;
    Ok(listening_in(&String::from_utf8_lossy(&table.stdout)))
}

fn listening_in(table: &str) -> BTreeSet<u16> {
    let rows = table.lines().filter(|row| row.contains("LISTEN"));
    rows.filter_map(|row| row.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_changes_hands_once_its_server_has_stopped() {
        let table = "tcp4 0 0 127.0.0.1.3000 *.* LISTEN\ntcp46 0 0 *.5432 *.* LISTEN\ntcp4 0 0 10.0.0.2.50 10.0.0.3.443 ESTABLISHED";
        let mut known = Known::default();
        known.update(&listening_in(table));
        assert_eq!(known.hosts, [3000, 5432].into());

        known.running_commands = 1;
        known.update(&[5432].into());
        known.update(&[3000, 5432].into());
        assert_eq!(known.hosts, [5432].into());
    }
}
