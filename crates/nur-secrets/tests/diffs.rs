use nur_secrets::{MASK, Secrets};

const OLD: &str = "correct-horse-battery";
const PLAIN: &str =
    "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1,3 +1,2 @@\n A=1\n\n-db_password=OLD\n";

#[test]
fn what_a_diff_shows_of_a_secret_file_is_masked() {
    let diff = |name: &str| {
        format!("diff --git a/{name} b/{name}\nindex 1a2b3c4..5d6e7f8\n@@ -1 +0,0 @@\n-API_KEY=abcdef12\n")
    };
    let secrets = Secrets::default();
    secrets.add_output(&diff("docs/setup.md"));
    assert_eq!(secrets.masker().mask(&diff("a")), diff("a"));
    secrets.add_output(&diff("app/.env.production"));
    assert_eq!(secrets.masker().mask(&diff("a")), diff("a").replace("abcdef12", MASK));
}

#[test]
fn a_long_diff_of_secrets_leaves_room_for_shown_variables() {
    let secrets = Secrets::default();
    let lines: String = (0..2_000).map(|n| format!("-password: q7Lm2Xv9{n}\n")).collect();
    secrets.add_output(&format!("diff --git a/.env b/.env\n@@ -1,2000 +0,0 @@\n{lines}"));
    secrets.add_output("A_TOKEN=Hx4Pn8Ws2Jd6\n");
    assert_eq!(secrets.masker().mask("q7Lm2Xv91999 Hx4Pn8Ws2Jd6"), "[masked] [masked]");
}

#[test]
fn a_diff_is_followed_in_each_form_that_git_gives_it() {
    let in_margin = |margin: fn(usize) -> String| -> String {
        PLAIN.lines().enumerate().map(|(at, line)| format!("{}{line}\n", margin(at))).collect()
    };
    for diff in [
        PLAIN.into(),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace("a/", "").replace("b/", ""),
        format!("no line break{PLAIN}"),
        format!("--- {PLAIN}"),
        PLAIN.replace(".env", ".env.local copy"),
        PLAIN.replace("--- a", "warning: LF will be replaced\n--- a"),
        PLAIN.replace("-db", "-B=1\n[… 9 lines left out]\n-C=1\n-db") + "\n",
        PLAIN.replace("@@ -1,3 +1,2 @@\n A=1\n", "@@") + "\n",
        PLAIN.replace(",3", ",9") + "\ncommit 1\n\n    Revert 7abeb02d9f86d081884c7d659a2f\n",
        format!("{PLAIN}[main 1a2b3c4] Rotate the key"),
        in_margin(|_| "| | ".into()),
        in_margin(|at| format!("{}\t", at + 7)),
        in_margin(|at| format!("{:6}\t", at + 7)),
        "diff --cc .env\nindex 1,2..3\n@@@ -1,2 -1,2 +1,2 @@@\n  A=1\n- B=1\n++B=3\n -db_password=OLD\n"
            .into(),
        "diff --git a/.env b/.env\n@@ -1 +1 @@\n-A=1\n+A=2\n@@ -9 +8,0 @@ A=2\n-db_password=OLD".into(),
    ] {
        let output = diff.replace("OLD", OLD) + "\n M migrations/3f9a0c1b2d4e_init.py\n";
        let [whole, live] = <[Secrets; 2]>::default();
        whole.add_output(&output);
        let mut scanner = live.scanner();
        assert_eq!(output.chars().map(|c| scanner.push(&c.to_string())).collect::<String>(), output);
        for secrets in [whole, live] {
            assert_eq!(secrets.masker().mask(&output), output.replace(OLD, MASK));
        }
    }
}

#[test]
fn a_very_long_line_does_not_end_a_diff() {
    let secrets = Secrets::default();
    let mut scanner = secrets.scanner();
    scanner.push(&format!("diff --git a/.env b/.env\n@@ -1,2 +0,0 @@\n-A={}", "a".repeat(20_000)));
    scanner.push(&format!("\n-db_password={OLD}\n"));
    assert_eq!(secrets.masker().mask(OLD), MASK);
}
