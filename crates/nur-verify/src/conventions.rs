//! What the ecosystems call their tests.

use std::path::Path;

const DIRECTORIES: &[&str] = &[
    "test",
    "tests",
    "spec",
    "e2e",
    "testdata",
    "__tests__",
    "__mocks__",
    "__snapshots__",
    "__fixtures__",
    "Tests",
    "test_data",
    "test-data",
    "cypress",
];

/// Files that decide which tests run and how. `*` stands for any ending.
const CONFIGURATION: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
    "sitecustomize.py",
    "usercustomize.py",
    "jest.config.*",
    "jest.setup.*",
    "setupTests.*",
    "vitest.config.*",
    "vitest.workspace.*",
    "vitest.setup.*",
    ".mocharc*",
    "ava.config.*",
    "karma.conf.*",
    "playwright.config.*",
    "cypress.config.*",
    ".nycrc*",
    ".c8rc*",
    "nextest.toml",
    ".rspec",
    "phpunit.xml*",
];

/// A module with one of these names takes the place of Python's test runner under `python -m`.
const RUNNER_MODULES: &[&str] = &["pytest.py", "unittest.py", "pytest/__main__.py", "unittest/__main__.py"];

const CHECKING_WORDS: &[&str] = &[
    "test",
    "tests",
    "runtests",
    "selftest",
    "check",
    "checks",
    "verify",
    "validate",
    "spec",
    "ci",
    "e2e",
    "smoke",
    "lint",
    "grade",
    "accept",
    "acceptance",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A runner finds it by itself.
    Case,
    /// Fixtures, helpers and snapshots, which only other tests use.
    Support,
    Configuration,
}

pub(crate) fn role(path: &Path) -> Option<Role> {
    let name = path.file_name()?.to_str()?;
    let has_name =
        |pattern: &&str| pattern.strip_suffix('*').map_or(name == *pattern, |start| name.starts_with(start));
    if CONFIGURATION.iter().any(has_name) || RUNNER_MODULES.iter().any(|module| path == Path::new(module)) {
        return Some(Role::Configuration);
    }
    let parent = path.parent()?;
    let is_in_tests = parent.iter().any(|step| DIRECTORIES.iter().any(|directory| step == *directory));
    if is_in_tests && name == "__init__.py" {
        // It runs before every test of its package.
        Some(Role::Configuration)
    } else if is_case(name) || parent.ends_with("tests") && name.ends_with(".rs") {
        Some(Role::Case)
    } else {
        (is_in_tests || name.ends_with(".snap")).then_some(Role::Support)
    }
}

fn is_case(name: &str) -> bool {
    let Some((stem, ending)) = name.rsplit_once('.') else { return false };
    let starts = |starts: &[&str]| starts.iter().any(|start| stem.starts_with(start));
    let ends = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
    let is_bare = stem == "test" || stem == "tests";
    match ending {
        "py" if starts(&["tests_"]) => true,
        "py" | "sh" | "rb" | "c" | "cc" | "cpp" | "lua" | "exs" | "dart" => {
            is_bare || starts(&["test_", "test-"]) || ends(&["_test", "_tests", "_spec", "-test"])
        }
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
            is_bare || starts(&["test-", "test_"]) || ends(&[".test", ".spec", ".cy", "_test", "-test"])
        }
        "go" => ends(&["_test"]),
        "rs" => stem == "tests" || ends(&["_test", "_tests"]),
        "java" | "kt" | "cs" | "php" | "swift" | "scala" => ends(&["Test", "Tests"]),
        "bats" | "t" => true,
        _ => false,
    }
}

/// Whether the name of a script or a target says that it checks something.
pub(crate) fn is_checking_name(name: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric())
        .any(|word| CHECKING_WORDS.contains(&word.to_lowercase().as_str()))
}
