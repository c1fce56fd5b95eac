//! Kills at random moments while a project is copied and while a task is landed.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use crate::{Context, Reply, System};

const FILES: usize = 400;
const WORK: &str =
    "sed -i 1s/.*/task/ src/*/1*; rm -r src/7; mkdir new; for n in $(seq 50); do echo $n > new/$n; done";

/// Half of the kills fall on copying, and half on landing. It panics if anything is lost, and returns
/// how many landings it cut short in the middle of their writing.
pub fn task_kills(binary: &Path, kills: usize, seed: u64) -> usize {
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let test = Context::new().binary(binary);
    test.write(".gitignore", "deps\n");
    for number in 0..FILES {
        test.write(format!("src/{}/{number}", number % 10), "first\nsecond\nthird\nlast\n");
        test.write(format!("deps/{number}"), "");
        test.write(format!("deps/more/{number}"), "");
    }
    let test = test.git();
    test.respond(
        |request| if request.results().is_empty() { Reply::bash(WORK) } else { Reply::text("Done.") },
    );
    let state = || test.sh("find . -type f -exec cksum {} + | sort; find . | sort");
    let mut kill_within = |arguments: &[&str], system: System, span: Duration| {
        let running = system.run(|| test.spawn(arguments));
        thread::sleep(span.mul_f64(random.f64()));
        running.kill();
    };

    let copying = ["-w", "-p", "work", "-y", "--output", "json"];
    let before = state();
    let start = Instant::now();
    let result = test.run(&copying).success().json();
    let span = start.elapsed();
    let id = result["session_id"].as_str().expect("a result has an id");
    for round in 0..kills / 2 {
        kill_within(&copying, [System::Full, System::NoNamespaces][round % 2], span);
        let listed = test.run(&["ps", "--output", "json"]).success().json();
        for other in listed.as_array().into_iter().flatten().filter_map(|task| task["id"].as_str()) {
            if other != id {
                test.run(&["drop", other]).success();
            }
        }
        assert_eq!(state(), before, "a copy that was killed changed the project");
    }

    test.sh("sed -i '$s/.*/mine/' src/[0-6]/*");
    let before = state();
    let start = Instant::now();
    test.run(&["land", id]).success();
    let span = start.elapsed();
    let after = state();
    let mut cut_short = 0;
    for round in 0..kills / 2 {
        while state() != before {
            let undone = test.run(&["undo"]).success();
            assert!(!undone.stdout.contains("othing to undo"), "undo did not bring the project back");
        }
        kill_within(&["land", id], System::Full, span);
        cut_short += usize::from(![&before, &after].contains(&&state()));
        if round % 2 == 0 {
            test.run(&["land", id]).success();
            assert_eq!(state(), after, "landing again did not finish the work");
        }
    }
    cut_short
}
