//! Tells the servers that commands started from the host's.

use std::{
    collections::HashMap,
    fs::{self, File, Metadata},
    io::{self, BufRead, BufReader},
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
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
    /// The name that each socket's file was bound under. The file may have been renamed since.
    files: HashMap<FileId, String>,
}

/// With the time of its birth, since an inode's number soon passes to another file.
type FileId = (u64, u64, Option<SystemTime>);

fn socket_file(metadata: &Metadata) -> Option<FileId> {
    metadata.file_type().is_socket().then(|| (metadata.dev(), metadata.ino(), metadata.created().ok()))
}

impl Servers {
    /// Returns the socket's inode.
    pub(crate) fn add(&self, descriptor: PathBuf) -> io::Result<u64> {
        let inode = fs::metadata(&descriptor)?.ino();
        self.0.lock().sockets.insert(inode, descriptor);
        Ok(inode)
    }

    /// Notes the file of a Unix socket, which `find` looks up by the name that `table` lists.
    pub(crate) fn add_file(&self, inode: u64, table: &Path, find: impl Fn(&Path) -> Option<Metadata>) {
        let name = unix_sockets(table).into_iter().find(|(listed, _)| *listed == inode).map(|(_, name)| name);
        self.0.lock().files.extend(name.and_then(|name| Some((socket_file(&find(name.as_ref())?)?, name))));
    }

    /// `None` unless it is the file of a socket that a command has listened on.
    pub(crate) fn first_name(&self, file: &Metadata) -> Option<String> {
        self.0.lock().files.get(&socket_file(file)?).cloned()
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
        unix_sockets(table)
            .iter()
            .any(|(inode, name)| self.0.lock().sockets.contains_key(inode) && test(name))
    }
}

/// The inode and the name of each.
fn unix_sockets(table: &Path) -> Vec<(u64, String)> {
    let socket = |row: &str| {
        let mut fields = row.split_whitespace().skip(6);
        Some((fields.next()?.parse().ok()?, fields.collect::<Vec<_>>().join(" ")))
    };
    String::from_utf8_lossy(&fs::read(table).unwrap_or_default()).lines().filter_map(socket).collect()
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
