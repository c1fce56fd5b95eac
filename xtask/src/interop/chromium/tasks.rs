use std::{
    net::TcpStream,
    process::{Command, Stdio},
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Item, Reply, Running, Site, wait_until};
use serde_json::json;

use super::{browser, click, has, open, results};

const FORM: &str = r#"<!doctype html><meta charset=utf-8><title>Order</title><h1>Order</h1>
    <form action=done.html>
      <label>Name <input name=who value=old></label>
      <label>Size <select name=size><option>Small<option>Large</select></label>
      <label><input type=checkbox name=gift> Gift</label>
      <button onclick="return confirm('Sure?')">Send</button>
    </form>
    <script>console.log('half \ud83d', {a: 1}); console.error('stock is low'); missing()</script>"#;

pub(super) fn form() -> Result<()> {
    let test = Context::new();
    test.write("index.html", FORM);
    test.write("done.html", "<title>Done</title><p>Thank you<form><input name=q></form>");
    let type_in = |element, text, submit| {
        browser(json!({ "action": "type", "ref": element, "text": text, "submit": submit }))
    };
    let [_, _, opened, typed, chosen, ticked, console, _, sent, stale, entered] = results(
        &test,
        [
            Reply::call(
                "bash",
                json!({ "command": "python3 -m http.server -b 127.0.0.1 8123", "background": true }),
            ),
            Reply::bash("until curl -so /dev/null localhost:8123; do sleep 0.1; done"),
            open("localhost:8123"),
            type_in("e1", "Zoë", false),
            type_in("select", "Large", false),
            click("[name=gift]"),
            browser(json!({ "action": "console" })),
            browser(json!({ "action": "screenshot" })),
            click("button"),
            click("e1"),
            type_in("input", "more", true),
        ],
    );
    println!("{opened}\n{console}");
    has(&opened, &["Title: Order", r#"textbox "Name" [ref=e1] = "old""#, "errors in the console: 2"])?;
    has(&typed, &[r#"[ref=e1] = "Zoë""#])?;
    has(&chosen, &[r#"= "Large""#])?;
    has(&ticked, &["[checked]"])?;
    has(&console, &["[log] half \u{fffd} {a: 1}", "[error] stock is low", "ReferenceError: missing"])?;
    ensure!(test.last_request().items().contains(&Item::Image), "no screenshot reached the model");
    has(&sent, &["accepted: Sure?", "done.html?who=Zo%C3%AB&size=Large&gift=on", "Thank you"])?;
    has(&stale, &["no element e1"])?;
    has(&entered, &["done.html?q=more"])
}

pub(super) fn attached() -> Result<()> {
    let test = Context::new();
    let other = Site::of("text/plain", "");
    let away = other.url("/");
    let site =
        Site::of("text/html", format!("<h1>Mine</h1><img src={away}><a target=_blank href={away}>Out</a>"));
    test.config(&format!("[browser]\nattach = '9333'\n[permissions]\nallow = ['{}']\n", site.rule()));
    let mut users = test.program("chromium");
    users.args(["--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking"]);
    users.args(["--disable-component-update", "--disable-sync", "--remote-debugging-port=9333"]);
    let mut users = Running::start(users.arg("--user-data-dir=profile").arg("about:blank"), None);
    wait_until("the user's browser is up", || TcpStream::connect("127.0.0.1:9333").is_ok());
    let [opened, clicked] = results(&test, [open(site.url("/")), click("a")]);
    let tabs = Command::new("curl")
        .args(["-s", "--noproxy", "*", "127.0.0.1:9333/json"])
        .stdin(Stdio::null())
        .output();
    let tabs = String::from_utf8(tabs.context("could not run curl")?.stdout)?;
    let has_ended = users.has_ended();
    users.interrupt();
    users.wait();
    has(&opened, &[r#"heading "Mine""#, "Blocked"])?;
    has(&clicked, &["new tab"])?;
    ensure!(other.requests().is_empty(), "a site that no rule allows was contacted");
    ensure!(!has_ended && tabs.contains("about:blank"), "the user's browser or tab was closed");
    ensure!(!tabs.contains(&site.url("/")), "nur left its tab open");
    Ok(())
}
