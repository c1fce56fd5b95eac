//! The text of a Seatbelt profile, in which the last rule that matches decides.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::layout::{Layout, is_within};

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow process-info-listpids)
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.sysmond")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The system's bash 3.2 ignores `$TMPDIR` for a here-document, and first asks whether it may write
/// to the directory.
const HERE_DOCUMENTS: &str = r#"(allow file-write-data (literal "/private/tmp") (literal "/private/var/tmp"))
(allow file-write* (regex #"^/private(/var)?/tmp/sh-(thd|np)[-.0-9A-Za-z]*$"))
"#;

/// What a profile depends on beside the policy.
#[derive(Default)]
pub(crate) struct Host {
    pub(crate) closed_ports: BTreeSet<u16>,
    /// The user's temporary and cache directories.
    pub(crate) user_dirs: Vec<PathBuf>,
    /// What must not become writable just by lying in one of those.
    pub(crate) read_only: Vec<PathBuf>,
}

const OPEN_NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
"#;

pub(crate) fn write(layout: &Layout, host: &Host) -> String {
    let guarded = || layout.protected.iter().chain(&layout.unanchored);
    // Rules follow paths, so a guarded one must not be moved away with its parent.
    let parents = layout.protected.iter().chain(&layout.hidden).flat_map(|path| path.ancestors().skip(1));
    let parents: BTreeSet<_> = parents.filter(|parent| is_within(parent, &layout.writable)).collect();
    let write = "allow file-write*";
    let sockets = "allow network-bind network-inbound network-outbound";
    let mut profile = [BASE, HERE_DOCUMENTS].concat();
    profile.extend(rules(write, "subpath", &host.user_dirs));
    profile.extend(rules(
        "deny file-write*",
        "subpath",
        host.read_only.iter().filter(|path| is_within(path, &host.user_dirs)),
    ));
    profile.extend(rules(write, "subpath", &layout.writable));
    profile.extend(rules(sockets, "subpath", layout.writable.iter().chain(&layout.own)));
    profile.extend(rules("deny file-write*", "subpath", guarded().filter(|path| !is_new_hooks(path))));
    profile.extend(rules("deny file-write-unlink", "literal", parents));
    profile.extend(rules(write, "subpath", &layout.own));
    profile.extend(rules("deny file-read* file-write*", "subpath", &layout.hidden));
    if layout.open_network {
        profile.push_str(OPEN_NETWORK);
    } else {
        let deny = |port| format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
        profile.extend(host.closed_ports.iter().map(deny));
    }
    profile
}

/// `git init` has to make this directory. A hook in it is removed after the command.
fn is_new_hooks(path: &Path) -> bool {
    path.ends_with(".git/hooks") && !path.exists()
}

fn rules(
    action: &str,
    filter: &str,
    paths: impl IntoIterator<Item = impl Into<PathBuf>>,
) -> impl Iterator<Item = String> {
    paths.into_iter().map(move |path| {
        let quoted = path.into().to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        format!("({action} ({filter} \"{quoted}\"))\n")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn denials_follow_grants_and_a_path_stays_text() {
        let project = PathBuf::from(r#"/p") (allow default"#);
        let layout = Layout {
            protected: vec![project.join("config")],
            hidden: vec!["/home/.ssh".into()],
            writable: vec![project],
            ..Layout::default()
        };
        let expected = r#"(allow file-write* (subpath "/T"))
(deny file-write* (subpath "/T/home"))
(allow file-write* (subpath "/p\") (allow default"))
(allow network-bind network-inbound network-outbound (subpath "/p\") (allow default"))
(deny file-write* (subpath "/p\") (allow default/config"))
(deny file-write-unlink (literal "/p\") (allow default"))
(deny file-read* file-write* (subpath "/home/.ssh"))
(deny network-outbound (remote ip "localhost:5432"))
"#;
        let host = Host {
            closed_ports: [5432].into(),
            user_dirs: vec!["/T".into()],
            read_only: vec!["/T/home".into(), "/Users/me".into()],
        };
        assert_eq!(write(&layout, &host).strip_prefix(&[BASE, HERE_DOCUMENTS].concat()), Some(expected));
    }
}
