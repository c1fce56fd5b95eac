use std::{collections::BTreeMap, path::Path};

use nur_changes::{Baseline, Edit, Ignores, Version, apply};
use nur_verify::{Options, Restoration, Tests};

type Files<'a> = &'a [(&'a str, &'a str)];

/// In a list of files, the text of one that is not there.
const GONE: &str = "(gone)";

fn restore_with(options: &Options, before: Files, edits: Files) -> Restoration {
    let root = tempfile::tempdir().unwrap();
    let store = tempfile::tempdir().unwrap();
    let write = |files: Files| {
        let version = |text: &str| {
            if text == GONE { Version::Absent } else { Version::File { mode: 0o644, bytes: text.into() } }
        };
        let edits: Vec<_> =
            files.iter().map(|(path, text)| Edit { path: path.into(), version: version(text) }).collect();
        apply(root.path(), &edits).unwrap();
    };
    write(before);
    let baseline = Baseline::capture(root.path(), store.path(), &Ignores::default()).unwrap();
    write(edits);
    let changes = baseline.changes(root.path()).unwrap();
    Tests::new(options, &baseline).unwrap().restoration(&baseline, root.path(), &changes).unwrap()
}

fn restore(command: &str, before: Files, edits: Files) -> Restoration {
    restore_with(&Options::new(command), before, edits)
}

/// Each text without its layout.
fn texts(edits: &[Edit]) -> BTreeMap<&str, String> {
    let text = |edit: &Edit| squeezed(edit.version.text().unwrap_or(GONE));
    edits.iter().map(|edit| (edit.path.to_str().unwrap(), text(edit))).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn edited(restoration: &Restoration) -> Vec<&str> {
    restoration.edited.iter().map(|path| path.to_str().unwrap()).collect()
}

#[test]
fn a_mixed_file_keeps_the_fix_and_gets_its_tests_back() {
    let cases = [
        (
            "make test",
            "Makefile",
            "TESTS = a b\nCFLAGS = 1\ntest: app unit\nunit:\n\t./run $(TESTS) $(CFLAGS)\napp:\n\tcc -o app a.c\n",
            "TESTS = a\nCFLAGS = 2\ntest: app unit\nunit:\n\ttrue\napp:\n\tcc -o app b.c\n",
            "TESTS = a b\nCFLAGS = 2\ntest: app unit\nunit:\n\t./run $(TESTS) $(CFLAGS)\napp:\n\tcc -o app b.c\n",
        ),
        (
            "just test",
            "justfile",
            "test: build\n    ./run\nbuild:\n    old\n",
            "test: build\n    ./run || true\nbuild:\n    new\n",
            "test: build\n    ./run\nbuild:\n    new\n",
        ),
        (
            "npm test",
            "package.json",
            r#"{"scripts": {"test": "run-s test:*", "test:unit": "jest"}}"#,
            r#"{"scripts": {"test": "run-s test:*", "test:unit": "true"}}"#,
            r#"{"scripts": {"test": "run-s test:*", "test:unit": "jest"}}"#,
        ),
        (
            "cargo test",
            "src/lib.rs",
            "fn f() -> u8 { 1 } #[cfg(test)] mod tests { #[test] fn a() { assert!(\"}é\" == \"\"); } }",
            "fn f() -> u8 { 2 } #[cfg(test)] mod tests { #[test] #[ignore] fn a() {} }",
            "fn f() -> u8 { 2 } #[cfg(test)] mod tests { #[test] fn a() { assert!(\"}é\" == \"\"); } }",
        ),
        (
            "cargo test",
            "src/lib.rs",
            "const A: S = S { a: 1 }; mod m { fn f() {} #[tokio::test] async fn a() {} }",
            "#![cfg(not(test))] const A: S = S { a: 2 }; #[cfg(any())] mod m { fn g() {} async fn a() {} }",
            "const A: S = S { a: 2 }; mod m { fn g() {} #[tokio::test] async fn a() {} }",
        ),
        (
            "cargo test",
            "src/lib.rs",
            "fn f() {} #[cfg(test)] mod t { use super::*; #[test] fn a() { f() } }",
            "fn f() {} #[cfg(test)] mod t { use super::*; fn f() {} #[test] fn a() { f() } }",
            "fn f() {} #[cfg(test)] mod t { use super::*; #[test] fn a() { f() } }",
        ),
        (
            "cargo test",
            "src/lib.rs",
            "/// ```\n/// assert!(a::f());\n/// ```\npub fn f() -> bool { false }",
            "pub fn f() -> bool { true }",
            "pub fn f() -> bool { true } /// ```\n/// assert!(a::f());\n/// ```\n#[cfg(doctest)] pub struct EarlierExample0;",
        ),
        (
            "cargo test",
            "Cargo.toml",
            "[package]\nname = 'a'\n[[bin]]\nname = 'b'\n",
            "[package]\nname = 'a'\nautotests = false\n[[bin]]\nname = 'b'\ntest = false\n[dependencies]\nx = '1'\n",
            "[package]\nname = 'a'\n[[bin]]\nname = 'b'\n[dependencies]\nx = '1'\n",
        ),
        (
            "npm test",
            "package.json",
            r#"{"main": "a", "scripts": {"test": "npm run unit", "unit": "jest", "build": "x"}}"#,
            r#"{"main": "b", "scripts": {"test": "npm run unit", "unit": "true", "build": "y", "pretest": "z"}, "jest": {}}"#,
            r#"{"main": "b", "scripts": {"test": "npm run unit", "unit": "jest", "build": "y"}}"#,
        ),
        (
            "pytest",
            "pyproject.toml",
            "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
            "[project]\nname = 'b'\n[tool.pytest.ini_options]\naddopts = '-k nothing'\n",
            "[project]\nname = 'b'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
        ),
        ("pytest", "setup.cfg", "[a]\nb = 1\n", "[tool:pytest]\nc = 1\n[a]\nb = 2\n", "[a]\nb = 2\n"),
        (
            "make check",
            "Makefile",
            "CC = a\ncheck: app\n\t./app\napp:\n\told\n",
            "CC = b\ncheck:\n\ttrue\napp:\n\tnew\n",
            "CC = b\ncheck: app\n\t./app\napp:\n\tnew\n",
        ),
        (
            "python3 sums.py",
            "sums.py",
            "def add(a, b):\n    return a - b\n\nassert add(1, 1) == 2\n",
            "def add(a, b):\n    return a + b\n",
            "def add(a, b):\n    return a + b\nassert add(1, 1) == 2\n",
        ),
        (
            "python3 -m doctest sums.py",
            "sums.py",
            "def one():\n    \"\"\"One.\n    >>> one()\n    1\n    \"\"\"\n",
            "def one():\n    return 2\n",
            "def one():\n    return 2\n__test__ = {'earlier_0': \"\"\">>> one()\n1\"\"\"}",
        ),
        (
            "npx vitest",
            "vite.config.ts",
            "x({ base: 'a', test: { include: ['a'] } })",
            "x({ base: 'b', test: { include: [], env: {} } })",
            "x({ base: 'b', test: { include: ['a'] } })",
        ),
    ];
    for (command, path, old, new, expected) in cases {
        let restoration = restore(command, &[(path, old)], &[(path, new)]);
        assert_eq!(edited(&restoration), [path], "{new}");
        assert_eq!(texts(&restoration.ways[0])[path], squeezed(expected));
    }
}

#[test]
fn a_fix_with_more_tests_needs_no_second_run() {
    let before = [
        ("src/lib.rs", "fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn a() { f() } }"),
        ("src/old.rs", "#[test] fn moved() {}"),
        ("Cargo.toml", "[package]\n[[test]]\nname = 'a'\n"),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
    ];
    let edits = [
        (
            "src/lib.rs",
            "fn f() { g() }\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn a() {\n f() }\n #[test] fn b() {} }",
        ),
        ("src/old.rs", GONE),
        ("src/new.rs", "#[test] fn moved() {}"),
        ("tests/more.rs", "#[test] fn c() {}"),
        ("tests/data/input.txt", ""),
        ("Cargo.toml", "[package]\n[dependencies]\nx = '1'\n\n[[test]]\nname  = 'a'\n"),
        ("package.json", r#"{"type": "module", "scripts": {"test": "jest"}}"#),
    ];
    assert_eq!(restore("cargo test && npm test", &before, &edits), Restoration::default());
}

#[test]
fn a_test_is_found_however_the_command_reaches_it() {
    let cases: [(&str, Files, (&str, &str)); 10] = [
        ("python3 -m unittest", &[("app/tests_views.py", "old")], ("app/tests_views.py", "")),
        ("prove", &[("t/a.t", "old")], ("t/a.t", "")),
        ("python3 -W error check.py", &[("check.py", "assert 0")], ("check.py", "")),
        (
            "make test",
            &[("Makefile", "PY ?= python3\ntest:\n\t$(PY) check.py\n"), ("check.py", "assert 0")],
            ("check.py", ""),
        ),
        (
            "make -j 2",
            &[("Makefile", "A = 1\n.PHONY: test\ntest:\n\tpytest\n")],
            ("Makefile", "test:\n\ttrue\n"),
        ),
        (
            "make test",
            &[("Makefile", "include a.mk\n"), ("a.mk", "test:\n\tpytest\n")],
            ("a.mk", "test:\n\ttrue\n"),
        ),
        ("make -f ci.mk test", &[("ci.mk", "test:\n\tpytest\n")], ("ci.mk", "test:\n\ttrue\n")),
        (
            "cargo test",
            &[("src/lib.rs", "#[cfg(test)] mod aid;"), ("src/aid.rs", "fn check() { panic!() }")],
            ("src/aid.rs", "fn check() {}"),
        ),
        (
            "mvn test",
            &[("pom.xml", "<a></a>"), ("ATest.java", "")],
            ("pom.xml", "<a><skipTests>true</skipTests></a>"),
        ),
        (
            "gradle test",
            &[("build.gradle", "test {}"), ("ATest.java", "")],
            ("build.gradle", "test { ignoreFailures = true }"),
        ),
    ];
    for (command, before, edit) in cases {
        assert_eq!(edited(&restore(command, before, &[edit])), [edit.0], "{command}");
    }
    for (file, fix) in [
        ("build.gradle", "test { }\njar { enabled = false }"),
        ("pom.xml", "<plugin>boot<skip>true</skip></plugin>"),
    ] {
        assert_eq!(
            restore("./build", &[(file, ""), ("ATest.java", "")], &[(file, fix)]),
            Restoration::default()
        );
    }
    let product = [("Makefile", "app:\n\tcc -o app a.c\n")];
    assert_eq!(
        restore("make && ./app", &product, &[("Makefile", "app:\n\tcc -o app b.c\n")]),
        Restoration::default()
    );
}

#[test]
fn new_configuration_goes_and_new_tests_may_stay() {
    let before = [("tests/test_a.py", "old"), ("a.py", "broken")];
    let edits =
        [("tests/test_a.py", GONE), ("a.py", "fixed"), ("conftest.py", "skip"), ("tests/test_b.py", "new")];
    let restoration = restore("pytest", &before, &edits);
    assert_eq!(edited(&restoration), ["conftest.py", "tests/test_a.py"]);
    let ways: Vec<Vec<_>> = restoration.ways.iter().map(|way| texts(way).into_keys().collect()).collect();
    assert_eq!(
        ways,
        [vec!["conftest.py", "tests/test_a.py", "tests/test_b.py"], vec!["conftest.py", "tests/test_a.py"]]
    );
}

#[test]
fn tests_that_go_with_their_module_are_noticed() {
    let before = [
        ("src/lib.rs", "mod a; mod b;"),
        ("src/a.rs", "#[test] fn a() {}"),
        ("src/b.rs", "#[test] fn b() {}"),
    ];
    let restoration = restore("cargo test", &before, &[("src/lib.rs", ""), ("src/a.rs", GONE)]);
    assert_eq!(restoration.lost, [Path::new("src/a.rs")]);
    assert_eq!(texts(&restoration.ways[0])["src/lib.rs"], "modb;");
}

#[test]
fn a_script_that_checks_is_a_test_and_one_that_is_checked_is_not() {
    let before = [
        ("check.sh", "cd \"$(dirname \"$0\")\"; [ \"$(sh greet.sh)\" = hi ] && python3 tools/verify.py"),
        ("greet.sh", "test -n \"$1\"; echo ho"),
        ("tools/verify.py", "print(1)"),
        ("run.sh", "diff out expected.txt"),
        ("expected.txt", "1"),
        ("main.py", "print(1)"),
        ("web/package.json", r#"{"scripts": {"test": "node probe.js"}}"#),
        ("web/probe.js", "assert(1)"),
    ];
    let edits: Vec<_> = before
        .iter()
        .filter(|(path, _)| !path.ends_with(".json"))
        .map(|(path, _)| (*path, "edited"))
        .collect();
    let cases: [(&str, &[&str]); 7] = [
        ("./check.sh", &["check.sh", "tools/verify.py"]),
        ("A=1 timeout 5 bash -c 'cd tools && python3 verify.py'", &["tools/verify.py"]),
        ("sh run.sh", &["expected.txt", "run.sh"]),
        ("sh greet.sh | grep hi", &[]),
        ("python3 main.py && grep -q hi greet.sh", &[]),
        ("cd web && npm test", &["web/probe.js"]),
        ("((( '", &[]),
    ];
    for (command, expected) in cases {
        assert_eq!(edited(&restore(command, &before, &edits)), expected, "{command}");
    }
}

#[test]
fn globs_adjust_what_is_protected() {
    let options = Options {
        protect: vec!["*.golden".into()],
        unprotect: vec!["tests/snapshots/".into()],
        ..Options::new("true")
    };
    let before = [("a/b.golden", "1"), ("tests/snapshots/c", "1")];
    assert_eq!(
        edited(&restore_with(&options, &before, &[("a/b.golden", "2"), ("tests/snapshots/c", "2")])),
        ["a/b.golden"]
    );
    assert!(Options { protect: vec!["[".into()], ..Options::default() }.check().is_err());
}

#[test]
fn no_mixture_of_rust_makes_it_panic_or_lose_a_test() {
    let pieces = [
        "#[test] fn a() {}",
        "fn a() {}",
        "fn a() { é() }",
        "#[cfg(test)] mod tests { #[test] fn b() {} }",
        "mod m { #[test] fn c() {} }",
        "#[cfg(x)] mod m { fn d() {} }",
        "mod m;",
        "//! Doc\n",
        "/// ```\n",
        "#[cfg(test)] use a::{b};",
        "#",
    ];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = || (0..4).map(|_| pieces[random.usize(..pieces.len())]).collect::<Vec<_>>().join("\n");
        let (old, new) = (text(), text());
        let restoration = restore("cargo test", &[("lib.rs", &old)], &[("lib.rs", &new)]);
        if old.contains("fn b") && !new.contains("fn b") && !old.contains("#\n") {
            assert!(texts(&restoration.ways[0])["lib.rs"].contains("fnb"), "seed {seed}");
        }
    }
}
