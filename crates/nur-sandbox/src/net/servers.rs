//! Tells the servers that commands started from the host's.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use super::Owner;

#[derive(Default)]
pub(crate) struct Servers(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// The inode of each socket that a command has listened on, with its descriptor under `/proc`.
    sockets: HashMap<u64, PathBuf>,
    /// The socket that each port was last found to have. The kernel's tables take milliseconds.
    ports: HashMap<u16, u64>,
}

impl Servers {
    pub(crate) fn add(&self, descriptor: PathBuf) -> io::Result<()> {
        let inode = fs::metadata(&descriptor)?.ino();
        self.0.lock().sockets.insert(inode, descriptor);
        Ok(())
    }

    pub(crate) fn owner(&self, port: u16) -> Owner {
        if self.is_still_ours(port) {
            return Owner::Sandbox;
        }
        let Some(ipv4) = listeners("/proc/net/tcp") else { return Owner::Host };
        let all = ipv4.chain(listeners("/proc/net/tcp6").into_iter().flatten());
        let inodes: Vec<_> = all.filter(|(at, _)| *at == port).map(|(_, inode)| inode).collect();
        let mut known = self.0.lock();
        match inodes.first() {
            None => Owner::Nobody,
            Some(&first) if inodes.iter().all(|inode| known.sockets.contains_key(inode)) => {
                known.ports.insert(port, first);
                Owner::Sandbox
            }
            Some(_) => Owner::Host,
        }
    }

    fn is_still_ours(&self, port: u16) -> bool {
        let known = self.0.lock();
        let is_open = |inode: &u64| fs::metadata(&known.sockets[inode]).is_ok_and(|now| now.ino() == *inode);
        known.ports.get(&port).is_some_and(is_open)
    }

    /// Whether a command listens on a Unix socket whose name, as `table` lists it, passes the test.
    pub(crate) fn has_unix(&self, table: &Path, test: impl Fn(&str) -> bool) -> bool {
        let table = fs::read(table).unwrap_or_default();
        String::from_utf8_lossy(&table).lines().any(|row| {
            let mut fields = row.split_whitespace().skip(6);
            let is_ours = fields
                .next()
                .and_then(|inode| inode.parse().ok())
                .is_some_and(|n| self.0.lock().sockets.contains_key(&n));
            is_ours && test(&fields.collect::<Vec<_>>().join(" "))
        })
    }
}

/// The port and inode of each listening socket. The kernel lists those first.
pub(super) fn listeners(table: &str) -> Option<impl Iterator<Item = (u16, u64)> + use<>> {
    const LISTENING: &str = "0A";
    // The kernel searches for as many rows as fit the buffer, and the later ones are slow to find.
    let rows = BufReader::with_capacity(256, File::open(table).ok()?).lines().skip(1);
    Some(rows.map_while(|row| {
        let row = row.ok()?;
        let fields: Vec<_> = row.split_whitespace().collect();
        let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields.as_slice() else { return None };
        Some((u16::from_str_radix(local.rsplit(':').next()?, 16).ok()?, inode.parse().ok()?))
    }))
}
