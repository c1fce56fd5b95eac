//! Private copies, verified results and landing.

mod background;
mod copies;
mod landing;
mod until;

use nur_testkit::{Context, Output, Reply, Running};
use serde_json::json;

use crate::sandbox::Setup;

const CHECK: &str = "sh check.sh";

/// A project whose check passes once `answer` holds 42.
fn project() -> Context {
    let test = Context::new();
    test.write("answer", "41\n");
    test.write("notes", "one\ntwo\nthree\nfour\nfive\n");
    test.write("check.sh", "sh tests/answer.sh\n");
    test.write("tests/answer.sh", "grep -qx 42 answer || { echo wrong answer; exit 1; }\n");
    test.write(".gitignore", ".env\ndeps/\ntarget/\nruns\n");
    test.git()
}

fn fix() -> Reply {
    Reply::bash("echo 42 > answer")
}

fn done() -> Reply {
    Reply::text("Done.")
}

fn write_file(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

fn run(setup: Setup, test: &Context, args: &[&str]) -> Output {
    let mut command = setup.command(test, args);
    setup.system.run(|| Running::start(&mut command, None)).wait()
}

/// Has the model run a script in a copy, and returns the task's id.
fn work_in_copy(test: &Context, script: &str, more: &[&str]) -> String {
    test.script([Reply::bash(script), done(), done(), done(), done()]);
    let output = test.run(&[&["-w", "-p", "work", "-y", "--output", "json"], more].concat());
    output.json()["receipt"]["task"].as_str().unwrap_or_else(|| panic!("{}", output.stdout)).into()
}

/// Every file of the project and its repository, with its content.
fn fingerprint(test: &Context) -> String {
    test.sh("find . -type f -exec cksum {} + | sort; find . | sort")
}
