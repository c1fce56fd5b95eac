//! Seeded sequences of changes. A failure names its seed.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use fastrand::Rng;
use nur_undo::{Call, Recorder};

use crate::Project;

/// Few names, so that files, links and directories keep taking each other's place.
fn path(rng: &mut Rng, root: &Path) -> PathBuf {
    (0..rng.usize(1..=3)).fold(root.into(), |path, _| path.join(["a", "b", "c d"][rng.usize(..3)]))
}

/// Many of these fail, as commands do.
fn change(rng: &mut Rng, root: &Path) -> io::Result<()> {
    let (path, other) = (path(rng, root), path(rng, root));
    match rng.u8(..10) {
        0 | 1 => fs::create_dir_all(path),
        2..=4 => fs::write(path, [rng.u8(..), b'\n', rng.u8(..)].repeat(rng.usize(..4))),
        5 => fs::remove_file(path),
        6 => fs::remove_dir_all(path),
        7 => fs::rename(path, other),
        8 => fs::set_permissions(path, Permissions::from_mode([0o700, 0o755, 0o777][rng.usize(..3)])),
        _ => symlink(other, path),
    }
}

fn changes(rng: &mut Rng, root: &Path, most: usize) {
    for _ in 0..rng.usize(..most) {
        let _ = change(rng, root);
    }
}

#[test]
fn undo_and_redo_walk_through_every_state_byte_for_byte() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let mut project = Project::with("", |options| options.watch = seed % 3 != 0);
        let root = project.options.root.clone();
        changes(rng, &root, 60);
        let mut states = vec![project.snapshot()];
        for _ in 0..3 {
            for _ in 0..rng.usize(1..4) {
                project.during(Call::Command, |_| changes(rng, &root, 20));
                let file = path(rng, &root);
                project.during(Call::Files(vec![file.clone()]), |_| drop(fs::write(&file, [rng.u8(..)])));
            }
            project.recorder.finish_prompt();
            if project.history.prompts().unwrap().len() == states.len() {
                states.push(project.snapshot());
            }
            if rng.bool() {
                project.recorder = Recorder::new(project.options.clone());
            }
        }
        assert_eq!(Some(&project.snapshot()), states.last(), "seed {seed}");
        for state in states.iter().rev().skip(1) {
            assert_eq!(project.undo().conflicts, [], "seed {seed}");
            assert_eq!(&project.snapshot(), state, "seed {seed}");
        }
        for state in &states[1..] {
            project.history.redo().unwrap();
            assert_eq!(&project.snapshot(), state, "seed {seed}");
        }
        project.history.undo(&project.history.prompts().unwrap(), &[]).unwrap();
        assert_eq!(project.snapshot(), states[0], "seed {seed}");
    }
}

#[test]
fn whatever_the_user_does_in_between_redo_brings_back_all_that_undo_replaced() {
    for seed in 100..140 {
        let rng = &mut Rng::with_seed(seed);
        let mut project = Project::new("");
        let root = project.options.root.clone();
        project.write_tool("marker", "");
        for _ in 0..3 {
            project.during(Call::Command, |_| changes(rng, &root, 20));
            changes(rng, &root, 10);
        }
        let before = project.snapshot();
        let report = project.undo();
        let undone = project.snapshot();
        for conflict in report.conflicts.iter().filter(|conflict| !conflict.path.is_dir()) {
            assert_eq!(undone.get(&conflict.path), before.get(&conflict.path), "seed {seed}");
        }
        project.history.redo().unwrap();
        assert_eq!(project.snapshot(), before, "seed {seed}");
    }
}

#[test]
fn the_users_lines_survive_among_the_agents() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let mut project = Project::new("");
        let file = project.path("file");
        let mut lines: Vec<_> = (0..40).map(|line| format!("{line}\n")).collect();
        let mut expected = lines.clone();
        fs::write(&file, lines.concat()).unwrap();
        for round in 0..6 {
            lines[rng.usize(..10) * 4] = format!("agent {round}\n").repeat(rng.usize(1..3));
            project.during(Call::Command, |_| fs::write(&file, lines.concat()).unwrap());
            let line = rng.usize(..10) * 4 + 2;
            lines[line] = format!("user {round}\n");
            expected[line] = lines[line].clone();
            fs::write(&file, lines.concat()).unwrap();
        }
        assert_eq!(project.undo().conflicts, [], "seed {seed}");
        assert_eq!(project.read("file"), expected.concat(), "seed {seed}");
    }
}
