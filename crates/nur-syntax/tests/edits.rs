use nur_syntax::Checker;
use proptest::{prelude::*, test_runner::RngSeed};

fn added(name: &str, before: &str, after: &str) -> Option<usize> {
    Checker { bash: Some("/bin/bash".into()) }
        .added_error(name.as_ref(), before, after)
        .map(|error| error.line)
}

const RUST: &str = "fn a() {}\nfn b(x: u8) -> u8 {\n    let y = x;\n    y\n}\n";
const PYTHON: &str =
    "import os\n\ndef f(x):\n    y = x\n    if y:\n        return 1\n    else:\n        return 2\n";
const SCRIPT: &str = "import a from 'a';\nfunction f(x) {\n  const y = g(x, 1);\n  return y;\n}\n";
const GO: &str = "package a\n\nfunc f(x int) int {\n\ty := g(x, 1)\n\treturn y\n}\n";
const JAVA: &str = "class A {\n  int f(int x) {\n    int y = g(x, 1);\n    return y;\n  }\n}\n";
const C: &str = "#include <a.h>\nint f(int x) {\n  int y = g(x, 1);\n  puts(\"a\");\n  return 0;\n}\n";
const SHELL: &str = "#!/bin/sh\nif true; then\n  echo \"a\"\nfi\n";
const JSON: &str = "{\n  \"a\": 1,\n  \"b\": [2]\n}\n";

#[test]
fn a_new_error_is_found_at_its_line() {
    for (name, sound, old, new, line) in [
        ("a.rs", RUST, "let y = x;", "let y = ;", 3),
        ("a.rs", RUST, "let y", "let fn", 3),
        ("a.rs", RUST, "y\n}", "y", 2),
        ("a.rs", RUST, "y\n}", "y\n}\nfn", 6),
        ("a.py", PYTHON, "if y:", "if y", 5),
        ("a.py", PYTHON, "y = x", "print 'x'", 4),
        ("a.py", PYTHON, "    if y:", "     if y:", 5),
        ("a.py", PYTHON, "        return 2", "    return 2", 7),
        ("a.py", PYTHON, "y = x", "y = (x", 4),
        ("a.py", PYTHON, "import os", "import os\n  x = 1", 2),
        ("a.py", PYTHON, "y = x", "y = g(a=1, 2)", 4),
        ("a.py", PYTHON, "f(x)", "f(x=1, y)", 3),
        ("a.py", PYTHON, "y = x", "y = x and\n    g()", 4),
        ("a.go", GO, "x, 1)", "x, 1\n)", 4),
        ("a.go", GO, "package a", "package a\nx := 1", 2),
        ("a.js", SCRIPT, "x, 1)", "x, 1", 3),
        ("a.jsx", SCRIPT, "return y", "return <a>y</b>", 4),
        ("a.ts", SCRIPT, "const y", "const y:", 3),
        ("a.tsx", SCRIPT, "const y", "const class", 3),
        ("a.go", GO, "x, 1)", "x 1)", 4),
        ("A.java", JAVA, "1);", "1)", 3),
        ("a.c", C, "1);", "1)", 3),
        ("a.c", C, "1);", "1;", 3),
        ("a.c", C, "\"a\");", "\"a\")", 4),
        ("a.c", C, "\"a\"", "\"a", 4),
        ("a.c", C, "return 0;", "return 0", 5),
        ("a.c", C, "g(x, 1)", "", 3),
        ("a.c", C, "0;\n}", "0;", 2),
        ("run", SHELL, "fi", "done", 4),
        ("a.sh", SHELL, "\"a\"", "\"a", 3),
        ("a.json", JSON, "1,", "1", 3),
        ("a.json", JSON, "[2]", "[2,]", 3),
        ("tsconfig.json", JSON, "1,", "1 // one", 3),
        ("a.jsonc", JSON, "1,", "1 /* one\n and two */", 4),
        ("a.toml", "a = 1\nb = 'x'\n", "'x'", "x", 2),
        ("a.toml", "a = 1\nb = 'x'\n", "b", "a", 2),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "  c", "   c", 3),
    ] {
        assert_eq!(added(name, "", sound), None, "{name} is sound");
        let broken = sound.replacen(old, new, 1);
        assert_eq!(added(name, sound, &broken), Some(line), "{name}: {broken}");
        let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(
            added(name, &as_on_windows(sound), &as_on_windows(&broken)),
            Some(line),
            "{name}: {broken}"
        );
    }
}

#[test]
fn an_old_error_is_not_reported_wherever_it_moves() {
    let broken = format!("{}\n\n\n\nfn c() {{ let = 1; }}\n", RUST.replace("let y = x;", "let y = ;"));
    assert_eq!(added("a.rs", &broken, &format!("// Moved.\n\n{broken}")), None);
    assert_eq!(added("a.rs", &broken, &broken.replace("= ;", "= x;")), None, "the second was hidden");
    let late = format!("{RUST}\n\n\nfn c() {{ let = 1; }}\n");
    assert_eq!(added("a.rs", &late, &late.replace("fn a()", "fn ()")), Some(1));
}

#[test]
fn dialects_and_macros_are_no_errors() {
    for (name, text) in [
        ("tsconfig.json", "{\n  // Why.\n  \"a\": [\"//\", 1,], /* b */\n}\n"),
        ("chart.yaml", "{{- if .Values.a }}\na: {{ .Values.a }}\n{{- end }}\n"),
        ("a.yaml", "a: !Ref b\n---\nc: ${{ d }}\n"),
        (
            "a.py",
            "class A[T = dict[int, str], U = é]: ...\ndef f[\n  T = int,\n](a=1): ...\ntype X[T = int] = list[T]\n",
        ),
        ("a.py", "'''\ntype list[int or so\n'''\ny = {1: 2, 3: 4}\n"),
        ("a.js", "// @flow\nconst a: number = 1;\n"),
        ("a.js", "with (a) { var await = 010; }\nreturn;\n"),
        ("a.ts", "const a = <T,>(b: T) => <string>b satisfies string;\nexport type * from 'a';\n"),
        (
            "a.c",
            "void f() {\n  list_for_each(a, b)\n    g(a);\n  LOCK(a)\n  g(a);\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\n",
        ),
        (
            "a.h",
            "#ifdef __cplusplus\nextern \"C\" {\n#endif\nenum { A = 1 };\n#if 0\ndon't (\n#endif\n#ifdef __cplusplus\n}\n#endif\n",
        ),
        ("a.sh", "#!/bin/zsh\nfor a (b c) echo $a\n"),
        ("a.sh", "shopt -s extglob\nrm !(a)\n"),
        ("table.rs", "[1, 2, 3]\n"),
        ("a.py", "match a:\n    case [1, *b]: pass\n    case _:\n        x = 1; y = 2\n"),
    ] {
        assert_eq!(added(name, "", text), None, "{name}: {text}");
    }
}

#[test]
fn no_depth_overflows_the_stack() {
    for name in ["a.rs", "a.ts", "a.json", "a.toml", "a.yaml", "a.c"] {
        for piece in ["(", "[", "-", "- ", "!\n", "A<B,", "return ", "a=>"] {
            for count in [250, 1_900, 3_900, 50_000] {
                let start = if name == "a.rs" { "const A: u8 = " } else { "" };
                let checked =
                    Checker::default().errors(name.as_ref(), &format!("{start}{}1;", piece.repeat(count)));
                assert!(checked.is_some() || count > 256, "{name} {piece}");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_checked_and_an_error_is_on_one_of_its_lines(text in "([a#R0é\"'/*\\\\(){};=, \n]|if |#if|#else|return){0,30}") {
        for name in ["a.c", "a.jsonc", "a.py", "a.rs", "a.go", "a.toml"] {
            for error in Checker::default().errors(name.as_ref(), &text).unwrap() {
                prop_assert!(error.line <= text.lines().count().max(1), "{name}: {error}");
            }
        }
    }
}
