use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
};

use nur_changes::{
    Baseline, Change, ChangeKind, Edit, Entry, Error, FileChange, Ignores, Version, apply, merge,
};
use tempfile::{TempDir, tempdir};

fn file(text: &str) -> Version {
    Version::File { mode: 0o644, bytes: text.into() }
}

fn write(root: &Path, files: &[(&str, &str)]) {
    let edits: Vec<_> =
        files.iter().map(|(path, text)| Edit { path: path.into(), version: file(text) }).collect();
    apply(root, &edits).unwrap();
}

fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = tempdir().unwrap();
    write(root.path(), files);
    root
}

fn names(changes: &[Change]) -> Vec<(&str, ChangeKind)> {
    changes.iter().map(|change| (change.path.to_str().unwrap(), change.kind)).collect()
}

#[test]
fn a_file_keeps_its_class_whatever_becomes_of_the_rules() {
    let root = tree(&[
        (".gitignore", "out/\n.env\n"),
        (".env", "A=1"),
        ("a.txt", "a"),
        ("out/built", ""),
        ("out/forced", "1"),
    ]);
    let store = tempdir().unwrap();
    let ignores = Ignores { sources: ["out/forced".into()].into(), ..Ignores::default() };
    let baseline = Baseline::capture(root.path(), store.path(), &ignores).unwrap();

    let edits =
        [(".gitignore", "a.txt\n"), ("a.txt", "b"), (".env", "A=2"), ("out/built", "x"), ("out/forced", "2")];
    write(root.path(), &edits);
    write(root.path(), &[("pkg/__pycache__/a.pyc", ""), ("env/pyvenv.cfg", ""), (".git/HEAD", "")]);

    let changes = baseline.changes(root.path()).unwrap();
    let modified = |path| (path, ChangeKind::Modified);
    assert_eq!(names(&changes.sources), [modified(".gitignore"), modified("a.txt"), modified("out/forced")]);
    assert_eq!(names(&changes.ignored), [modified(".env"), modified("out/built")]);
    assert_eq!(changes.ignored_directories, ["env", "pkg/__pycache__"].map(PathBuf::from));
}

#[test]
fn content_counts_and_times_do_not() {
    let large = "x".repeat(300 << 10);
    let root = tree(&[("same", "1"), ("hidden", "1"), ("large", &large), ("gone", "")]);
    let odd_name = root.path().join(OsStr::from_bytes(b"\xff"));
    fs::write(&odd_name, "1").unwrap();
    let store = tempdir().unwrap();
    let baseline = Baseline::capture(root.path(), store.path(), &Ignores::default()).unwrap();
    let untouched = baseline.changes(root.path()).unwrap();

    let hidden = root.path().join("hidden");
    let modified = hidden.metadata().unwrap().modified().unwrap();
    write(root.path(), &[("same", "1"), ("hidden", "2"), ("large", &large)]);
    File::open(&hidden).unwrap().set_modified(modified).unwrap();
    fs::remove_file(root.path().join("gone")).unwrap();
    symlink("same", root.path().join("link")).unwrap();

    let changes = Baseline::open(store.path()).unwrap().changes(root.path()).unwrap();
    let expected =
        [("gone", ChangeKind::Deleted), ("hidden", ChangeKind::Modified), ("link", ChangeKind::Added)];
    assert_eq!(names(&changes.sources), expected);
    assert_ne!(changes.fingerprint(), untouched.fingerprint());
    assert_eq!(changes.differences(&untouched).len(), 3);
    assert_eq!(baseline.version(Path::new("large")).unwrap(), file(&large));
}

#[test]
fn a_newer_baseline_is_refused() {
    let store = tree(&[("index", "\u{2}")]);
    assert!(matches!(Baseline::open(store.path()), Err(Error::NewerFormat(_))));
}

#[test]
fn a_merge_keeps_both_sides_or_names_the_conflict() {
    let executable = |text: &str| Version::File { mode: 0o755, bytes: text.into() };
    let cases = [
        (file("a\nb\nc\n"), file("A\nb\nc\n"), file("a\nb\nC\n"), Some(file("A\nb\nC\n"))),
        (file("a\r\nb\r\nc"), file("A\r\nb\r\nc"), file("a\r\nb\r\nC"), Some(file("A\r\nb\r\nC"))),
        (file("a"), executable("a"), file("b"), Some(executable("b"))),
        (file("a"), Version::Absent, file("a"), Some(Version::Absent)),
        (file("a\n"), file("b\n"), file("c\n"), None),
        (file("a\n\0\nc\n"), file("A\n\0\nc\n"), file("a\n\0\nC\n"), None),
        (file("a"), Version::Absent, file("b"), None),
        (file("a"), file("b"), Version::Absent, None),
        (Version::Absent, file("a"), file("b"), None),
    ];
    for (before, after, present, expected) in cases {
        let root = tempdir().unwrap();
        apply(root.path(), &[Edit { path: "f".into(), version: present }]).unwrap();
        let merged = merge(root.path(), &[FileChange { path: "f".into(), before, after }]).unwrap();
        assert_eq!(merged.conflicts.is_empty(), expected.is_some());
        assert_eq!(merged.edits.into_iter().next().map(|edit| edit.version), expected);
    }
}

#[test]
fn a_merge_writes_through_no_link_and_over_no_directory() {
    let root = tree(&[("dir/mine", "")]);
    let outside = tempdir().unwrap();
    symlink(outside.path(), root.path().join("link")).unwrap();
    let added = ["dir", "link/file"].map(|path| FileChange {
        path: path.into(),
        before: Version::Absent,
        after: file(""),
    });
    assert_eq!(merge(root.path(), &added).unwrap().conflicts, ["dir", "link/file"].map(PathBuf::from));
}

#[test]
fn random_changes_merged_into_the_old_tree_give_the_new_one() {
    let contents = |root: &Path| -> BTreeMap<_, _> {
        let files = Entry::all_below(root, Path::new("")).filter(|entry| !entry.metadata.is_dir());
        files.map(|entry| (entry.path.clone(), Version::read(root, &entry.path).unwrap())).collect()
    };
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut random_edit = || {
            let path: PathBuf = (0..random.usize(1..4)).map(|_| ["a", "b", "c"][random.usize(..3)]).collect();
            let version = match random.u8(..4) {
                0 => Version::Absent,
                1 => Version::Link("a".into()),
                _ => file(&random.u8(..3).to_string()),
            };
            [Edit { path, version }]
        };
        let [old, new, store] = [(); 3].map(|()| tempdir().unwrap());
        for _ in 0..8 {
            let edit = random_edit();
            apply(old.path(), &edit).unwrap();
            apply(new.path(), &edit).unwrap();
        }
        let baseline = Baseline::capture(old.path(), store.path(), &Ignores::default()).unwrap();
        for _ in 0..8 {
            apply(new.path(), &random_edit()).unwrap();
        }

        let load = |Change { path, .. }| FileChange {
            before: baseline.version(&path).unwrap(),
            after: Version::read(new.path(), &path).unwrap(),
            path,
        };
        let changes: Vec<_> = baseline.changes(new.path()).unwrap().sources.into_iter().map(load).collect();
        let merged = merge(old.path(), &changes).unwrap();
        assert_eq!(merged.conflicts, [] as [PathBuf; 0], "seed {seed}");
        apply(old.path(), &merged.edits).unwrap();
        assert_eq!(contents(old.path()), contents(new.path()), "seed {seed}");
    }
}
