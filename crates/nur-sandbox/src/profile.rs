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
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const OPEN_NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
"#;

pub(crate) fn write(layout: &Layout, closed_ports: &BTreeSet<u16>) -> String {
    let guarded = || layout.protected.iter().chain(&layout.unanchored);
    // Rules follow paths, so a guarded one must not be moved away with its parent.
    let parents = layout.protected.iter().chain(&layout.hidden).flat_map(|path| path.ancestors().skip(1));
    let parents: BTreeSet<_> = parents.filter(|parent| is_within(parent, &layout.writable)).collect();
    let (write, sockets) = ("allow file-write*", "allow network-bind network-inbound network-outbound");
    let mut profile = BASE.to_owned();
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
        profile.extend(closed_ports.iter().map(deny));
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
        let expected = r#"(allow file-write* (subpath "/p\") (allow default"))
(allow network-bind network-inbound network-outbound (subpath "/p\") (allow default"))
(deny file-write* (subpath "/p\") (allow default/config"))
(deny file-write-unlink (literal "/p\") (allow default"))
(deny file-read* file-write* (subpath "/home/.ssh"))
(deny network-outbound (remote ip "localhost:5432"))
"#;
        assert_eq!(write(&layout, &[5432].into()).strip_prefix(BASE), Some(expected));
    }
}
