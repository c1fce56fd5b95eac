use std::fs;

use nur_secrets::{Masker, Secrets};
use tempfile::TempDir;

fn project() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("old"), "first-1").unwrap();
    fs::write(root.path().join("plain"), "").unwrap();
    root
}

#[test]
fn a_rewrite_gets_its_secrets_back_or_is_refused() {
    let masker = Masker::new(["first-1", "second-2"]);
    let before = "a = 'first-1'\r\nb = 'second-2'\r\n# shown as [masked]\r\n";
    for (after, expected) in [
        ("c = 3\n", Some("c = 3\n")),
        ("b = '[masked]'\n  a = '[masked]'\n", Some("b = 'second-2'\n  a = 'first-1'\n")),
        ("a: \"[masked]\", b: \"[masked]\"", Some("a: \"first-1\", b: \"second-2\"")),
        ("# shown as [masked]\n", Some("# shown as [masked]\n")),
        ("a = '[masked]'\nrenamed = '[masked]'\n", None),
    ] {
        assert_eq!(masker.restore(before, after).ok().as_deref(), expected, "{after}");
    }
    assert!(masker.restore("k = first-1\nk = second-2\n", "k = [masked]\nk = [masked]\n").is_err());
}

#[test]
fn a_mask_that_was_shown_is_not_copied_to_another_file_or_a_command() {
    let masker = Masker::new(["first-1"]);
    assert_eq!(masker.mask("  3\tAPI_KEY = 'first-1'"), "  3\tAPI_KEY = '[masked]'");

    assert!(masker.restore("", "API_KEY = '[masked]'").is_err());
    assert!(masker.check("echo 'API_KEY=[masked]' > new").is_err());
    let project = project();
    assert!(masker.check_command("echo '[masked]' >old", project.path()).is_err());
    for moved in [
        "KEY: str = \"[masked]\"",
        "KEYS = [\n  '[masked]',\n]",
        "keys:\n- [masked]",
        "h = `Bearer [masked]`",
        "x --token [masked]",
    ] {
        assert!(masker.restore("", moved).is_err() && masker.check(moved).is_err(), "{moved}");
    }
}

#[test]
fn a_mask_that_is_no_word_of_a_sentence_is_never_written() {
    let secrets = Secrets::default();
    secrets.add_variable("API_KEY", "abcdef12");
    let masker = secrets.masker();
    masker.mask("bob abcdef12");
    for line in ["rob,[masked]", "login robert [masked]", "from a import [masked]"] {
        assert!(masker.restore("", line).is_err(), "{line}");
    }
    assert!(masker.restore("", "A secret is shown as [masked] in the logs.").is_ok());
}

#[test]
fn the_masks_own_letters_can_be_written() {
    let masker = Masker::new(["first-1"]);
    let project = project();
    assert!(masker.check_command("echo '[masked]' >plain", project.path()).is_ok());

    masker.recall("scores[masked] = 0");
    assert!(masker.restore("", "scores[masked] = 1").is_ok());
    masker.recall("API_KEY = '[masked]'");
    assert!(masker.restore("", "Logs show it as [masked].").is_ok());
    assert!(masker.restore("", "shown == '[masked]'").is_err());
    assert!(masker.restore("a == '[masked]'", "b == '[masked]'").is_ok());
    assert_eq!(masker.restore("", "shown == '[masked:literal]'").unwrap(), "shown == '[masked]'");
}

#[test]
fn a_secret_goes_back_by_its_name_whatever_the_colours() {
    let masker = Masker::new(["first-1", "second-2"]);
    let before = "\x1b[32mA\x1b[0m=first-1\n\x1b[32mB\x1b[39m=second-2\n";
    masker.mask(before);
    for after in ["\x1b[32mA\x1b[0m=first-1\n\x1b[32mB\x1b[0m=second-2\n", "A=first-1\nB=second-2\n"] {
        assert_eq!(masker.restore(before, &masker.mask(after)).unwrap(), after);
    }
    assert!(masker.restore(before, "\x1b[32mOTHER\x1b[0m=[masked]\n").is_err());
}
