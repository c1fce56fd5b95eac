//! A fetch of a page, from the model's call to the request that carries its Markdown.

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Site};
use serde_json::json;

use super::median;
use crate::shell::nur_binary;

const ROUNDS: usize = 5;
const SECTION: &str = "<section><h2>Heading</h2><p>Some <b>bold</b> text with <a href='../other.html'>a link</a> and \
    <code>code</code>.</p><ul><li>One<li>Two</ul><pre><code>fn main() {}</code></pre>\
    <table><tr><th>Key<th>Value<tr><td>a<td>1</table></section>\n";

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for kilobytes in [50, 500, 5000] {
        let site = Site::of("text/html", SECTION.repeat(kilobytes * 1000 / SECTION.len()));
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let test = Context::new().binary(&binary);
            test.config(&format!("[permissions]\nallow = ['{}']\n", site.rule()));
            test.script([Reply::call("web_fetch", json!({ "url": site.url("/") })), Reply::text("done")]);
            test.run(&["-p", "go"]).success();
            ensure!(test.last_request().last_result().contains("## Heading"), "the page was not converted");
            times.push(test.last_request().arrived - test.requests()[0].arrived);
        }
        println!("web_fetch of {kilobytes:>4} kB of HTML: {:.1?}", median(times));
    }
    Ok(())
}
