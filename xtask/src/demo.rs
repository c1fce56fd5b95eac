//! The real binary mends a small broken project. The model is a script, so no key is needed.

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::json;

use crate::shell::{nur_binary, run};

const LEAP: &str = r#"is_leap() {
    [ $(($1 % 4)) -eq 0 ]
}
"#;
const TEST: &str = r#". ./leap.sh
is_leap 2024 || { echo "FAIL: 2024 is a leap year"; exit 1; }
is_leap 2000 || { echo "FAIL: 2000 is a leap year"; exit 1; }
is_leap 1900 && { echo "FAIL: 1900 is not a leap year"; exit 1; }
echo "3 passed"
"#;
const FIXED: &str = "[ $(($1 % 4 == 0 && $1 % 100 != 0 || $1 % 400 == 0)) -eq 1 ]";

pub(crate) fn show() -> Result<()> {
    let project = Context::new().binary(nur_binary(&[])?);
    project.write("leap.sh", LEAP);
    project.write("test.sh", TEST);
    project.script([
        Reply::bash("sh test.sh"),
        Reply::call("grep", json!({"pattern": "is_leap\\(\\)"}))
            .and_call("read_file", json!({"path": "leap.sh"})),
        Reply::call(
            "edit_file",
            json!({"path": "leap.sh", "old_string": "[ $(($1 % 4)) -eq 0 ]", "new_string": FIXED}),
        ),
        Reply::bash("sh test.sh"),
        Reply::text("is_leap missed the rule for centuries. I added it, and the tests pass."),
    ]);
    let tests_pass = || -> Result<bool> {
        println!("\n$ sh test.sh");
        Ok(project.program("sh").arg("test.sh").status()?.success())
    };

    println!("The model in this demo is scripted. The binary, its tools and the project are real.");
    ensure!(!tests_pass()?, "the project should start broken");
    println!("\n$ nur -p \"fix the failing test\" -y");
    run(&mut project.command(&["-p", "fix the failing test", "-y"]))?;
    ensure!(tests_pass()?, "nur did not mend the project");
    println!("\n$ nur undo");
    run(&mut project.command(&["undo"]))?;
    ensure!(!tests_pass()?, "undo did not bring the bug back");
    Ok(())
}
