//! The pictures in the docs: the real binary and real tools, with a scripted model.

mod svg;

use std::{env, fs, os::unix::fs::symlink, path::Path};

use anyhow::{Context as _, Result};
use nur_testkit::{Context, Reply, Terminal, vt100::Color};
use serde_json::json;

use crate::shell::{nur_binary, root};

const CART: &str = "def total(items):\n    \"\"\"The price of a cart, in cents.\"\"\"\n    return sum(item.price for item in items)\n";
const TEST: &str = "import unittest\nfrom types import SimpleNamespace as Item\nfrom cart import total\n\n\
    class Cart(unittest.TestCase):\n    def test_two_apples(self):\n        self.assertEqual(total([Item(price=30, count=2)]), 60)\n";
const ANSWER: &str = "`total` ignored each item's **count**, so two apples cost the same as one. Now:\n\n\
    ```python\ntotal([Item(price=30, count=2)])  # 60, was 30\n```";

pub(crate) fn make() -> Result<()> {
    let binary = nur_binary(&[])?;
    session(&shop(&binary))?;
    task(&shop(&binary), &binary)
}

/// A project with one fault, and a model that is ready to mend it.
fn shop(binary: &Path) -> Context {
    let mut test = Context::new().binary(binary).env("NUR_MODEL", "demo");
    test.project = test.home.join("shop");
    test.write("cart.py", CART);
    test.write("test_cart.py", TEST);
    test.write("AGENTS.md", "Run the tests after every change.\n");
    test.sh("git init -q -b main");
    test.config("[pricing.demo]\ninput = 3.0\ncached_input = 0.3\noutput = 15.0\n");
    let edit =
        json!({ "path": "cart.py", "old_string": "item.price", "new_string": "item.price * item.count" });
    let replies = [
        Reply::call("grep", json!({ "pattern": "def total" })),
        Reply::call("read_file", json!({ "path": "cart.py" })),
        Reply::call("edit_file", edit),
        Reply::bash("python3 -B -m unittest 2>&1 | tail -3"),
        Reply::text(ANSWER),
    ];
    test.script(
        replies
            .into_iter()
            .zip(0..)
            .map(|(reply, n)| reply.usage(2_100 + n * 200, 80).cached(n.min(1) * 2_000)),
    );
    test
}

fn task(test: &Context, binary: &Path) -> Result<()> {
    let mut shell = test.program("bash");
    shell.args(["--norc", "--noediting"]).env("PS1", "$ ");
    symlink(binary, test.home.join("nur"))?;
    shell.env("PATH", format!("{}:{}", test.home.display(), env::var("PATH")?));
    let terminal = Terminal::start(&shell, 88, 40);
    let run = |line: &str| {
        terminal.wait_for("$").send(line).send("\r");
        terminal.wait_until("the prompt", |screen| {
            screen
                .contents()
                .rsplit_once(&format!("$ {line}"))
                .is_some_and(|(_, after)| after.trim_end().ends_with("\n$"))
        });
    };
    run("nur task 'Two apples cost the same as one' --until 'python3 -B -m unittest'");
    let id = test.ps()[0]["id"].as_str().context("no task is listed")?[..8].to_owned();
    for line in [format!("nur wait {id}"), format!("nur land {id}"), "nur undo".into()] {
        run(&line);
    }
    save(&terminal, "task")
}

fn session(test: &Context) -> Result<()> {
    let terminal = Terminal::start(&test.command(&[]), 88, 40);
    terminal.submit("Two apples cost the same as one. Fix it.").wait_for("Make this change?");
    wait_for_colours(&terminal, "def total");
    terminal.send("");
    save(&terminal, "approval")?;
    terminal.send("y").wait_for("Run this command?").send("y").wait_for_done("was 30");
    wait_for_colours(&terminal, "total([");
    save(&terminal, "session")?;

    terminal.resize(88, 16);
    terminal.send("/diff").wait_for("❯ /diff").send("\r").wait_for("r revert hunk");
    wait_for_colours(&terminal, "def total");
    save(&terminal, "review")
}

/// Until the last line of code that holds `text` has a colour at its start.
fn wait_for_colours(terminal: &Terminal, text: &str) {
    terminal.wait_until("the code's colours", |screen| {
        let found = screen.rows(0, 88).enumerate().filter_map(|(row, line)| {
            screen.cell(row as u16, line[..line.find(text)?].chars().count() as u16)
        });
        found.last().is_some_and(|cell| cell.fgcolor() != Color::Default)
    });
}

fn save(terminal: &Terminal, name: &str) -> Result<()> {
    let directory = root().join("docs/images");
    fs::create_dir_all(&directory)?;
    fs::write(directory.join(format!("{name}.svg")), terminal.with_screen(svg::draw))?;
    println!("docs/images/{name}.svg");
    Ok(())
}
