//! The commands that build, test and lint a project.

use super::listed;
use crate::word::Word;

/// They do nothing else, whatever their arguments.
const CHECKERS: &str = "pytest tox nox mypy pyright pylint flake8 tsc eslint jest vitest mocha rspec phpunit ctest ninja shellcheck";
/// Programs, and the subcommands of theirs that count.
const SUBCOMMANDS: &[(&str, &str)] = &[
    ("cargo", "build b check c test t clippy bench doc nextest tree metadata"),
    ("go", "build test vet list"),
    ("golangci-lint", "run"),
    ("ruff", "check"),
    ("deno", "test check lint"),
    ("dotnet swift zig bazel stack cabal dune", "build test"),
    ("mix", "compile test"),
    ("cmake", "--build"),
];
/// Scripts and targets with these names, also before a `:` or `-`, as in `test:unit`.
const TASKS: &str = "all build test tests check lint typecheck compile verify";
const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";
const TASK_RUNNERS: &str = "make just mvn mvnw gradle gradlew rake";
/// Flags that rewrite sources, or name a program to run.
const NOT_BUILDING: &str = "--fix --write --config -exec -toolexec -vettool --eval --script-shell";

pub(super) fn is_build(name: &str, arguments: &[Word]) -> bool {
    let words: Vec<&str> = arguments.iter().map(|word| word.text.as_str()).collect();
    let is_more = |word: &&str| listed(NOT_BUILDING, word.split('=').next().unwrap_or(word));
    !arguments.iter().any(Word::is_wild) && !words.iter().any(is_more) && builds(name, &words)
}

fn builds(name: &str, words: &[&str]) -> bool {
    match (name, words) {
        _ if listed(CHECKERS, name) => true,
        ("cargo", [toolchain, rest @ ..]) if toolchain.starts_with('+') => builds_directly(name, rest),
        ("cargo", ["fmt", rest @ ..]) => rest.contains(&"--check"),
        ("python" | "python3", ["-m", module, ..]) => listed(CHECKERS, module) || *module == "unittest",
        ("uv" | "poetry", ["run", program, rest @ ..])
        | ("bundle" | "pnpm", ["exec", program, rest @ ..])
        | ("npx", [program, rest @ ..]) => listed(CHECKERS, program) || builds_directly(program, rest),
        (_, ["run", script, ..] | [script, ..]) if listed(PACKAGE_MANAGERS, name) => is_task(script),
        _ if listed(TASK_RUNNERS, name) => words.iter().all(|word| {
            is_task(word) || word.starts_with("-j") || listed("-k -s -q", word) || word.parse::<u32>().is_ok()
        }),
        _ => builds_directly(name, words),
    }
}

fn builds_directly(name: &str, words: &[&str]) -> bool {
    let subcommand = words.first().copied().unwrap_or_default();
    SUBCOMMANDS.iter().any(|(names, subcommands)| listed(names, name) && listed(subcommands, subcommand))
}

fn is_task(name: &str) -> bool {
    listed(TASKS, name.split([':', '-']).next().unwrap_or(name))
}

/// A build tool's launcher, which lives in the project by custom.
pub(super) fn is_project_launcher(program: &str) -> bool {
    matches!(program, "./gradlew" | "./mvnw")
}
