//! The time that a verdict takes, for ordinary commands, large ones, and those that are refused.

use std::{hint::black_box, time::Instant};

use nur_permissions::{Decision, MAX_COMMAND_BYTES, Mode, Place, Policy, Rule};

fn main() {
    let home = tempfile::tempdir().expect("a temporary directory");
    let mut policy = Policy::new(Mode::Auto, Place::project(home.path().join("project"), home.path()));
    for rule in ["bash:rm -rf *", "bash:git push --force*", "bash:npm publish*", "read_file:secrets/*"] {
        policy.add(Rule::parse(Decision::Deny, rule, "bench").expect("a rule"));
    }
    let pipeline = "cargo test --workspace 2>&1 | grep -v '^ok' | tail -n 20 && git diff --stat";
    let here_document =
        |lines| format!("cat > out.txt <<'EOF'\n{}EOF", "one line of a generated file\n".repeat(lines));
    for (name, command) in [
        ("echo", "echo hello".to_owned()),
        ("pipeline of 4", pipeline.to_owned()),
        ("10 such pipelines", [pipeline; 10].join("\n")),
        ("100 such pipelines", [pipeline; 100].join("\n")),
        ("here-document, 300 lines", here_document(300)),
        ("here-document, 3,000 lines", here_document(3_000)),
        ("refused: too long", "x".repeat(MAX_COMMAND_BYTES + 1)),
        ("refused: 10,000 levels", format!("{}ls{}", "$(".repeat(10_000), ")".repeat(10_000))),
        ("200 kB of broken syntax", "$( ` ${ [[ ".repeat(18_000)),
        ("200 kB of stray keywords", "if then ) fi ;; do ".repeat(10_500)),
        ("200 kB of open quotes", "echo \"a $( 'b ".repeat(14_000)),
        ("200 kB of open braces", "{a, ${b ".repeat(25_000)),
        ("200 kB of broken backquotes", "echo `if ) (`; ".repeat(13_000)),
        ("200 kB, broken at its end", format!("{}) fi", "echo a b | cat; ".repeat(12_500))),
    ] {
        report(name, || drop(black_box(policy.decide_command(&command))));
    }
}

fn report(name: &str, mut work: impl FnMut()) {
    let start = Instant::now();
    let mut times = Vec::new();
    while start.elapsed().as_millis() < 200 {
        let before = Instant::now();
        work();
        times.push(before.elapsed());
    }
    times.sort();
    println!("{name:<28} {:>10.1} µs", times[times.len() / 2].as_secs_f64() * 1e6);
}
