//! What undo costs: the first write in a large tree, real builds, and changing very many files.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, System};

use super::median;
use crate::shell::nur_binary;

const STEPS: usize = 40;
const BULK_ROUNDS: usize = 5;
/// A build's own time varies by more than nur adds to it.
const BUILD_ROUNDS: usize = 11;
const BULK_FILES: usize = 20_000;

/// A name, the program that it needs, a script that makes the project, and one that builds and tests
/// it from cold. `$n` counts the modules.
const BUILDS: &[(&str, &str, &str, &str)] = &[
    (
        "Cargo",
        "cargo",
        r#"cargo init -q --lib --name demo --vcs none; for n in $(seq 60); do echo "pub mod m$n;" >> src/lib.rs
           echo "pub fn f() -> String { format!(\"{:?}\", vec![$n]) } #[test] fn t() { assert!(!f().is_empty()) }" > src/m$n.rs; done"#,
        "rm -rf target; cargo test -q --offline",
    ),
    (
        "Go",
        "go",
        r#"go mod init demo 2>&1; for n in $(seq 20); do mkdir p$n
           printf 'package p\nimport "testing"\nfunc TestF(t *testing.T) {}\n' > p$n/p_test.go; done"#,
        "go test -count=1 ./...",
    ),
    (
        "npm",
        "npm",
        r#"echo '{"scripts": {"test": "node --test"}}' > package.json; mkdir test; for n in $(seq 20); do
           echo "require('node:test')('t', () => require('fs').writeFileSync('out$n.txt', String(Math.random())))" > test/$n.js; done"#,
        "npm test",
    ),
    (
        "pytest",
        "pytest",
        r#"for n in $(seq 200); do printf 'def test_it(tmp_path):\n    (tmp_path / "f").write_text("x")\n' > test_$n.py; done"#,
        "rm -rf __pycache__ .pytest_cache; pytest -q",
    ),
    (
        "make -j",
        "cc",
        r#"for n in $(seq 100); do printf '#include <stdio.h>\nint f%s(void) { return puts("x"); }\n' $n > f$n.c; done
           echo 'int main(void) { return 0; }' > main.c
           printf 'app: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tcc -o app $^\n' > Makefile"#,
        "rm -f *.o app; make -j4 && ./app",
    ),
];

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    first_write(&binary)?;
    for system in [System::Full, System::NoNamespaces] {
        println!("{}:", if system == System::Full { "With namespaces" } else { "Under Landlock" });
        system.run(|| {
            bulk(&binary)?;
            builds(&binary)?;
            interruptions(&binary)
        })?;
    }
    Ok(())
}

fn fill(test: &Context, top: &str, numbers: std::ops::Range<usize>, file_bytes: usize) -> Result<()> {
    for number in numbers {
        let directory = test.path(format!("{top}/pkg{}/mod{}", number / 1000, number / 20));
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(format!("file{number}.rs")), format!("{number:file_bytes$}"))?;
    }
    Ok(())
}

fn first_write(binary: &Path) -> Result<()> {
    let test = Context::new().binary(binary).git();
    for (files, before) in [(20, 0), (100_000, 20)] {
        fill(&test, "src", before..files, 200)?;
        steps(&test, &format!("{files} files"), &[])?;
        let start = Instant::now();
        test.run(&["undo"]).success().says("out.txt");
        println!("{files} files: nur undo {:.1?}", start.elapsed());
    }
    steps(&test, "100000 files with no sandbox, first run", &["--sandbox", "off"])?;
    steps(&test, "100000 files with no sandbox, next run", &["--sandbox", "off"])
}

/// The model answers at once, so the first step waits for all that undo must do beforehand.
fn steps(test: &Context, label: &str, flags: &[&str]) -> Result<()> {
    let skipped = test.requests().len();
    let commands = (skipped..skipped + STEPS).map(|step| Reply::bash(&format!("echo {step} | tee out.txt")));
    test.script(commands.chain([Reply::text("Done.")]));
    let start = Instant::now();
    let mut run = test.spawn(&[&["-p", "work", "-y", "--max-turns", "200"], flags].concat());
    let mut peak_kb = 0;
    while !run.has_ended() {
        let status = fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap_or_default();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak_kb = peak.unwrap_or(peak_kb);
        std::thread::sleep(Duration::from_millis(10));
    }
    run.wait().success();
    let arrivals: Vec<_> = test.requests()[skipped..].iter().map(|request| request.arrived).collect();
    ensure!(arrivals.len() == STEPS + 1 && test.read("out.txt").trim() == (skipped + STEPS - 1).to_string());
    let later = median(arrivals[1..].windows(2).map(|pair| pair[1] - pair[0]));
    println!(
        "{label}: start to first write {:.1?}, later steps {later:.1?}, peak memory {} MB",
        arrivals[1] - start,
        peak_kb / 1024
    );
    Ok(())
}

fn bulk(binary: &Path) -> Result<()> {
    let test = Context::new().binary(binary);
    fill(&test, "tree", 0..BULK_FILES, 2_000)?;
    test.sh("tar czf tree.tgz tree");
    // These are tar's defaults for root, and for anyone else.
    for (label, flags) in
        [("with modes and owners", "-p --same-owner"), ("without", "--no-same-permissions --no-same-owner")]
    {
        let unpack = format!("tar xzf tree.tgz {flags}");
        compare(
            &test,
            &format!("unpack {BULK_FILES} files, {label}"),
            "rm -rf tree; sync",
            &unpack,
            BULK_ROUNDS,
        )?;
    }
    compare(&test, &format!("delete {BULK_FILES} files"), "tar xzf tree.tgz; sync", "rm -r tree", BULK_ROUNDS)
}

fn builds(binary: &Path) -> Result<()> {
    for (name, program, make, build) in BUILDS {
        let mut test = Context::new().binary(binary);
        for variable in ["PATH", "RUSTUP_HOME", "PYENV_ROOT"] {
            let home = std::env::home_dir().unwrap_or_default();
            let default = home.join(if variable == "RUSTUP_HOME" { ".rustup" } else { ".pyenv" });
            test = test.env(variable, std::env::var_os(variable).unwrap_or(default.into()));
        }
        if test.sh(&format!("command -v {program} || true")).is_empty() {
            println!("  {name}: not measured, since {program} is not installed");
            continue;
        }
        test.sh(make);
        compare(&test, name, "true", build, BUILD_ROUNDS)?;
    }
    Ok(())
}

/// Perl's signal handlers lack `SA_RESTART`, and it does not try a call again.
fn interruptions(binary: &Path) -> Result<()> {
    const SCRIPT: &str = "use Time::HiRes 'ualarm'; $SIG{ALRM} = sub {}; ualarm 10_000, 10_000; $failed = 0;
        for (1..20_000) { open F, '>', 'out' or $failed++; close F } ualarm 0; print $failed";
    let test = Context::new().binary(binary);
    test.write("script.pl", SCRIPT);
    test.script([Reply::bash("perl script.pl"), Reply::text("Done.")]);
    test.run(&["-p", "work", "-y"]).success();
    let failed: u32 = test.last_request().last_result().trim().parse()?;
    println!("  20000 opens under a 100 Hz signal: {failed} failed with EINTR");
    Ok(())
}

/// Runs a script bare and as a step of nur's, by turns. A step includes all that undo does after it.
fn compare(test: &Context, label: &str, prepare: &str, script: &str, rounds: usize) -> Result<()> {
    let (mut bare, mut recorded) = (Vec::new(), Vec::new());
    // The first round only fills the caches.
    for _ in 0..=rounds {
        test.sh(prepare);
        let start = Instant::now();
        test.sh(&format!("({script}) 2>&1"));
        bare.push(start.elapsed());

        test.sh(prepare);
        let skipped = test.requests().len();
        let step = Reply::bash(&format!("({script}) > $TMPDIR/log 2>&1 && echo passed || tail $TMPDIR/log"));
        test.script([Reply::bash("true"), step, Reply::text("Done.")]);
        test.run(&["-p", "work", "-y"]).success();
        let requests = &test.requests()[skipped..];
        ensure!(
            requests[2].results()[1].starts_with("passed"),
            "{label} failed: {}",
            requests[2].results()[1]
        );
        recorded.push(requests[2].arrived - requests[1].arrived);
    }
    let (bare, recorded) = (median(bare.split_off(1)), median(recorded.split_off(1)));
    println!(
        "  {label}: bare {bare:.2?}, in nur {recorded:.2?}, {:.2} times",
        recorded.div_duration_f64(bare)
    );
    Ok(())
}
