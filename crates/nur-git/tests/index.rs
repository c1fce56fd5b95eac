use std::{fs, path::Path, process::Command};

use nur_git::Index;

fn sh(directory: &Path, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(directory).env("HOME", directory).env("GIT_CONFIG_NOSYSTEM", "1");
    assert!(shell.status().unwrap().success(), "{script}");
}

fn entries(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut entries = Vec::new();
    Index::parse(bytes)?
        .for_each(|path, staged| entries.push((String::from_utf8_lossy(path).into(), staged.concat())));
    Some(entries)
}

#[test]
fn every_version_and_hash_is_read_and_a_refresh_changes_no_entry() {
    let long = "n".repeat(200);
    for (hash, version) in [("sha1", 2), ("sha1", 3), ("sha1", 4), ("sha256", 2), ("sha256", 4)] {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        let read = || fs::read(root.join(".git/index")).unwrap();
        sh(root, &format!("git init -q --object-format={hash}; mkdir d; touch d/a d/{long} e; git add ."));
        if version > 2 {
            sh(
                root,
                &format!("git update-index --skip-worktree e; git update-index --index-version {version}"),
            );
        }
        let first = read();
        let paths: Vec<_> = entries(&first).unwrap().into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, ["d/a", &format!("d/{long}"), "e"]);

        sh(root, "touch -t 200101010000 d/a; git update-index --refresh; git write-tree >/dev/null");
        assert!(read() != first && entries(&read()) == entries(&first));
        sh(root, "echo x > d/a; git add d/a");
        assert_ne!(entries(&read()), entries(&first));

        for len in 0..first.len() {
            assert_eq!(entries(&first[..len]), None);
            let mut damaged = first.clone();
            damaged[len] ^= 0xff;
            assert!(entries(&damaged).is_none_or(|entries| entries.len() == 3));
        }
    }
}
