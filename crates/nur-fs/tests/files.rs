use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use nur_fs::{Replacement, Watcher, absolute, replace};

#[test]
fn only_a_whole_first_component_is_the_home() {
    for (typed, expected) in [
        ("~", "/home/me"),
        ("~/", "/home/me"),
        ("~//a/./b", "/home/me/a/b"),
        ("~other/a", "/app/~other/a"),
        ("./~/a", "/app/~/a"),
        ("../a", "/app/../a"),
        ("/etc/a", "/etc/a"),
    ] {
        assert_eq!(absolute(typed, "/app", Some(Path::new("/home/me"))).as_os_str(), expected, "{typed}");
    }
    assert_eq!(absolute("~/a", "/app", None), Path::new("/app/~/a"));
}

#[test]
fn a_file_is_private_unless_it_keeps_its_mode() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a");
    let mode = || fs::metadata(&path).unwrap().permissions().mode() & 0o777;
    fs::write(&path, "one").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o754)).unwrap();

    Replacement::of(&path).keep_mode().durable().write("two").unwrap();
    assert_eq!(mode(), 0o754);
    replace(&path, "three").unwrap();
    assert_eq!(mode(), 0o600);
    assert_eq!(fs::read_to_string(&path).unwrap(), "three");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_no_other() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a");
    replace(&path, "old").unwrap();

    assert!(Replacement::of(&path).write_with(|_| Err(io::Error::other("full"))).is_err());

    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_is_told_at_once_and_only_once() {
    let directory = tempfile::tempdir().unwrap();
    let mut watcher = Watcher::new();
    watcher.add(directory.path());

    fs::write(directory.path().join("a"), "new").unwrap();

    assert_eq!(watcher.drain(), Some([directory.path().join("a")].into()));
    assert_eq!(watcher.drain(), Some([].into()));
}

#[test]
fn a_watcher_that_sees_nothing_promises_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let mut off = Watcher::off();
    off.add(directory.path());
    assert_eq!(off.drain(), None);
    assert_eq!(Watcher::new().drain(), None);
}

#[test]
fn an_expendable_replacement_leaves_one_file_and_never_takes_a_directorys_place() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("status");
    for content in ["first", "second"] {
        Replacement::of(&path).expendable().write(content).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(Replacement::of(&path).expendable().write("third").is_err() && path.is_dir());
}
