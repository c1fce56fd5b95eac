//! The browser tool in the installed Chromium, and names that lead to private addresses. It all runs
//! in namespaces of its own, with loopback as the only network and its own `/etc/hosts`.

mod lifetime;
mod rules;
mod tasks;

use std::{env, process::Command, time::Instant};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

use crate::shell::{self, Part, nur_binary};

const INSIDE: &str = "NUR_INTEROP_ISOLATED";
const ISOLATE: &str = r#"set -e
    ip link set lo up
    hosts=$(mktemp)
    echo '127.0.0.1 localhost inner.test' > "$hosts"
    mount --bind "$hosts" /etc/hosts
    rm "$hosts"
    exec "$0" interop chromium"#;

const CASES: &[Part] = &[
    ("a form on a server in the sandbox, a console error and a screenshot", tasks::form),
    ("an attached browser", tasks::attached),
    ("what a page requests obeys the rules on hosts", rules::hosts),
    ("what a page loads obeys the rules on files", rules::files),
    ("one yes covers a page and its parts", rules::one_yes),
    ("a private address behind a name", rules::behind_a_name),
    ("a name that only the user's proxy knows", rules::through_a_proxy),
    ("no process outlives nur", lifetime::no_process_is_left),
];

pub(super) fn run() -> Result<()> {
    if env::var_os(INSIDE).is_none() {
        let mut isolated = Command::new("unshare");
        isolated.args(["--map-root-user", "--net", "--mount", "sh", "-c", ISOLATE]).arg(env::current_exe()?);
        return shell::run(isolated.env(INSIDE, "1").env("NUR_BIN", nur_binary(&[])?));
    }
    let start = Instant::now();
    shell::run_parts(CASES, &[])?;
    println!("{} cases passed in {:.0?}", CASES.len(), start.elapsed());
    Ok(())
}

fn browser(arguments: Value) -> Reply {
    Reply::call("browser", arguments)
}

fn open(url: impl AsRef<str>) -> Reply {
    browser(json!({ "action": "open", "url": url.as_ref() }))
}

fn click(element: &str) -> Reply {
    browser(json!({ "action": "click", "ref": element }))
}

/// Has the model make these calls, one a step, and returns what it was told.
fn results<const N: usize>(test: &Context, calls: [Reply; N]) -> [String; N] {
    test.script(calls.into_iter().chain([Reply::text("done")]));
    test.run(&["-p", "go", "-y"]).success();
    test.last_request().results().try_into().expect("one result for each call")
}

fn has(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "expected {part:?} in:\n{text}");
    }
    Ok(())
}
