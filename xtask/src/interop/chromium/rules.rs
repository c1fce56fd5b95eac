use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Site};
use serde_json::json;

use super::{click, has, open, results};

pub(super) fn hosts() -> Result<()> {
    let test = Context::new();
    let other = Site::of("text/html", "elsewhere");
    let away = other.url("/");
    let page = format!(
        "<img src={away}img><iframe src={away}frame></iframe><img src=/admin><a target=_blank href={away}tab>Out</a>
        <script>
          fetch('{away}fetch'); navigator.sendBeacon('{away}beacon');
          new WebSocket('{away}socket'.replace('http', 'ws')); new WebSocket('ws://' + location.host + '/reload');
          new Worker(URL.createObjectURL(new Blob([`fetch('{away}worker'); fetch('${{location}}admin')`])));
        </script>"
    );
    let site = Site::serve(move |request, answer| match request.path.as_str() {
        "/" => answer.send(200, "text/html", &page),
        _ => answer.redirect(&away),
    });
    test.config(&format!("[permissions]\nallow = ['{}']\ndeny = ['browser:*/admin']\n", site.rule()));
    let [opened, clicked, moved] =
        results(&test, [open(site.url("/")), click("a"), open(site.url("/moved"))]);
    has(&opened, &["Blocked", &other.rule(), "deny rule", r#"link "Out""#])?;
    has(&clicked, &["new tab"])?;
    has(&moved, &["Blocked", "did not load"])?;
    let paths = |site: &Site| site.requests().into_iter().map(|request| request.path).collect::<Vec<_>>();
    ensure!(paths(&other).is_empty(), "these got through: {:?}", paths(&other));
    ensure!(!paths(&site).contains(&"/admin".into()), "a denied URL was requested");
    ensure!(paths(&site).contains(&"/reload".into()), "the page's own WebSocket was blocked");
    Ok(())
}

pub(super) fn files() -> Result<()> {
    let test = Context::new();
    test.config("[permissions]\ndeny = ['read_file:closed']\n");
    test.write("closed/a.js", "document.title = 'leaked'");
    test.write("closed/b.txt", "leaked");
    test.write("open.js", "document.title = 'Allowed'");
    let page = "<script src=open.js></script><script src=closed/a.js></script><iframe src=closed/b.txt></iframe>\
        <a href=closed/b.txt>On</a>";
    let page = format!("file://{}", test.write("index.html", page).display());
    let [opened, clicked] = results(&test, [open(page), click("a")]);
    has(&opened, &["Title: Allowed", "closed/a.js. Permission denied", "closed/b.txt. Permission denied"])?;
    ensure!(
        clicked.contains("Permission denied") && !clicked.contains("leaked"),
        "the file was shown:\n{clicked}"
    );
    Ok(())
}

pub(super) fn one_yes() -> Result<()> {
    let test = Context::new();
    let site = Site::of("text/html", "<img src=/a><img src=/b><a href=/next>Next</a>");
    test.script([open(site.url("/")), click("a"), Reply::text("All seen.")]);
    test.terminal(&["-y"]).submit("go").wait_for(&site.rule()).send("y").wait_for_done("All seen.");
    has(&test.last_request().last_result(), &[&site.url("/next")])
}

pub(super) fn behind_a_name() -> Result<()> {
    let test = Context::new();
    let site = Site::of("text/html", "inside");
    let url = format!("http://inner.test:{}/", site.port);
    let calls = || [Reply::call("web_fetch", json!({ "url": url })), open(&url)];
    test.config("[permissions]\nallow = ['net:inner.test']\n");
    for refusal in results(&test, calls()) {
        has(&refusal, &["inner.test leads to 127.0.0.1", "private address"])?;
    }
    ensure!(site.requests().is_empty(), "the private address was contacted");
    test.config(&format!("[permissions]\nallow = ['net:inner.test', '{}']\n", site.rule()));
    results(&test, calls()).iter().try_for_each(|page| has(page, &["inside"]))
}

pub(super) fn through_a_proxy() -> Result<()> {
    let proxy = Site::serve(|request, answer| match request.method.as_str() {
        "CONNECT" => answer.send(403, "text/plain", ""),
        _ => answer.send(200, "text/plain", "proxied"),
    });
    let url = format!("http://user:word@127.0.0.1:{}", proxy.port);
    let test = Context::new().env("all_proxy", url).env("no_proxy", "127.0.0.1");
    test.config("[permissions]\nallow = ['net:outer.test']\n");
    let calls =
        [Reply::call("web_fetch", json!({ "url": "http://outer.test/" })), open("https://outer.test/")];
    let [fetched, opened] = results(&test, calls);
    has(&fetched, &["proxied"])?;
    has(&opened, &["outer.test:443: the proxy answered 403"])?;
    for request in proxy.requests() {
        ensure!(request.path.contains("outer.test"), "the browser contacted {} by itself", request.path);
        ensure!(request.headers.contains_key("proxy-authorization"), "the proxy got no login");
    }
    Ok(())
}
