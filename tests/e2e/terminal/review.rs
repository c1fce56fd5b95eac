//! `/diff`.

use super::*;

#[test]
fn a_hunk_and_a_file_are_reverted_and_brought_back() {
    let test = context();
    let before: String = (1..=30).map(|n| format!("line {n}\n")).collect();
    test.write("a.txt", &before);
    let change =
        "sed -e 's/^line 2$/two/; s/^line 29$/late/' a.txt > new; mv new a.txt; echo pinned > Cargo.lock";
    test.script([Reply::bash(change), Reply::text("Bye")]);
    let terminal = ready(&test, &["-y"]);
    terminal.submit("go").wait_for_done("Bye");
    let changed = test.read("a.txt");

    terminal.send("/diff").wait_for("❯ /diff").send(ENTER).wait_for("2 files +3 -2").wait_for("lock file");
    terminal.send("n").wait_for("hunk 2/2").send("r").wait_for("Reverted a hunk");
    assert_eq!(test.read("a.txt"), before.replace("line 2\n", "two\n"));

    terminal.send(DOWN).wait_for("Folded").send("R").wait_for("Reverted Cargo.lock");
    assert!(!test.exists("Cargo.lock"));

    terminal.send("u").wait_for("change to Cargo.lock").send("u").wait_for("change to a.txt");
    assert!(test.read("a.txt") == changed && test.exists("Cargo.lock"));
    terminal.send("q").wait_for_done("2 files +3 -2");
}
