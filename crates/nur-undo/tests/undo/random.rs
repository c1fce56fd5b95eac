//! Seeded sequences of changes. A failure names its seed.

use std::fs;

use fastrand::Rng;
use nur_undo::Selection;

use crate::{Project, WAYS};

/// Few names, so that files, links and directories keep taking each other's place.
fn path(rng: &mut Rng) -> String {
    let names: Vec<_> = (0..rng.usize(1..=3)).map(|_| ["a", "b", "c d"][rng.usize(..3)]).collect();
    names.join("/")
}

/// Many of its commands fail, as commands do.
fn script(rng: &mut Rng, most: usize) -> String {
    let command = |rng: &mut Rng| {
        let (path, other) = (path(rng), path(rng));
        match rng.u8(..12) {
            0 | 1 => format!("mkdir -p '{path}'"),
            2..=4 => format!("echo {} > '{path}'", rng.u8(..4)),
            5 => format!("echo {} >> '{path}'", rng.u8(..)),
            6 => format!("rm -r '{path}'"),
            7..=9 => format!("perl -e 'rename q({path}), q({other})'"),
            10 => format!("chmod {} '{path}'", [700, 755, 777][rng.usize(..3)]),
            _ => format!("ln -s \"$PWD/{other}\" '{path}'"),
        }
    };
    let commands: Vec<_> = (0..rng.usize(..most)).map(|_| command(rng)).collect();
    format!("set +e\n{}\ntrue", commands.join("\n"))
}

fn project(seed: u64, setup: &str) -> Project {
    let way = [WAYS[0], WAYS[0], WAYS[WAYS.len() / 2], WAYS[WAYS.len() - 1]][seed as usize % 4];
    Project::with(way, setup, |options| options.max_copied_rename_bytes *= seed % 2)
}

#[test]
fn undo_and_redo_walk_through_every_state_byte_for_byte() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let mut project = project(seed, &script(rng, 60));
        let context = format!("seed {seed}");
        let mut states = vec![project.snapshot()];
        for _ in 0..3 {
            for _ in 0..rng.usize(1..3) {
                project.command(&script(rng, 20));
                let file = project.path(&path(rng));
                project.during(nur_undo::CallKind::Files(vec![file.clone()]), || {
                    drop(fs::write(&file, [rng.u8(..)]))
                });
            }
            project.recorder.finish_prompt();
            if project.history.prompts().unwrap().len() == states.len() {
                states.push(project.snapshot());
            }
            if rng.bool() {
                project.restart();
            }
        }
        project.assert_is(&states[states.len() - 1], &context);
        for state in states.iter().rev().skip(1) {
            assert_eq!(project.undo().conflicts, [], "{context}");
            project.assert_is(state, &context);
        }
        for state in &states[1..] {
            project.idle_history().redo().unwrap();
            project.assert_is(state, &context);
        }
        project.idle_history().undo(&project.history.prompts().unwrap(), &Selection::All).unwrap();
        project.assert_is(&states[0], &context);
    }
}

#[test]
fn whatever_the_user_does_in_between_redo_brings_back_all_that_undo_replaced() {
    for seed in 100..124 {
        let rng = &mut Rng::with_seed(seed);
        let project = project(seed, "");
        project.write_tool("marker", "");
        for _ in 0..3 {
            project.command(&script(rng, 20));
            project.user(&script(rng, 10));
        }
        let before = project.snapshot();
        project.undo();
        project.idle_history().redo().unwrap();
        project.assert_is(&before, &format!("seed {seed}"));
    }
}

#[test]
fn the_users_lines_survive_among_the_agents() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let project = project(seed, "seq 0 39 > file");
        let mut lines: Vec<_> = (0..40).map(|line| format!("{line}\n")).collect();
        let mut expected = lines.clone();
        for round in 0..6 {
            lines[rng.usize(..10) * 4] = format!("agent {round}\n").repeat(rng.usize(1..3));
            project.command(&format!("printf '{}' > file", lines.concat()));
            let line = rng.usize(..10) * 4 + 2;
            lines[line] = format!("user {round}\n");
            expected[line] = lines[line].clone();
            fs::write(project.path("file"), lines.concat()).unwrap();
        }
        assert_eq!(project.undo().conflicts, [], "seed {seed}");
        assert_eq!(project.read("file"), expected.concat(), "seed {seed}");
    }
}

#[test]
fn undoing_some_paths_first_changes_nothing_about_where_undo_ends() {
    for seed in 0..48 {
        let rng = &mut Rng::with_seed(seed);
        let project =
            Project::with(WAYS[0], &script(rng, 60), |options| options.max_copied_rename_bytes *= seed % 2);
        let before = project.snapshot();
        let script = script(rng, 20);
        project.command(&script);
        project.recorder.finish_prompt();
        let mut selections: Vec<_> =
            (0..3).map(|_| Selection::Only(vec![project.path(&path(rng))])).collect();
        selections.push(Selection::All);
        let mut context = format!("seed {seed}: {script}");
        for selection in selections {
            if !project.history.prompts().unwrap().is_empty() {
                context += &format!("\n{selection:?}: {:?}", project.undo_some(&selection).conflicts);
            }
        }
        project.assert_is(&before, &context);
    }
}
