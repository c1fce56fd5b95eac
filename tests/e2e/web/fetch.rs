use std::io::Write;

use nur_testkit::{Item, Reply, Site, wait_until};
use serde_json::json;

use super::{allowing, assert_has, get, result, results};

#[test]
fn each_kind_of_answer_is_shown_in_its_own_way() {
    let site = Site::serve(|request, answer| match request.path.as_str() {
        "/page" => answer.send(200, "Text/HTML", "<h1>Guide</h1><script>x()</script><a href=next>On</a>"),
        "/data" => answer.send(200, "application/json", r#"{"a": "<b>_c_</b>"}"#),
        "/logo" => answer.send(200, "application/octet-stream", nur_testkit::PNG),
        "/zip" => answer.send(200, "application/zip", b"PK\x03\x04\0\0"),
        "/deep" => answer.send(200, "text/html", "<div>".repeat(100_000)),
        _ => answer.send(404, "text/plain", "Not here"),
    });
    let test = allowing(&[&site.rule()]);
    let paths = ["/page", "/data", "/logo", "/zip", "/deep", "/gone"];
    let [page, data, _, zip, deep, gone] = results(&test, paths.map(|path| get(site.url(path))));
    assert_eq!(page, format!("URL: {}\n\n# Guide\n\n[On]({})", site.url("/page"), site.url("/next")));
    assert_has(&data, r#"{"a": "<b>_c_</b>"}"#);
    assert!(test.last_request().items().contains(&Item::Image));
    assert_has(&zip, "binary (application/zip, 6 bytes)");
    assert_has(&deep, "nested too deeply");
    assert_has(&gone, "404 Not Found\n\nNot here");
}

#[test]
fn a_page_that_is_not_utf_8_is_decoded() {
    let pages: [(&str, &[u8]); 5] = [
        ("text/html; charset=\"ISO-8859-1\"", b"<meta charset=utf-8>caf\xe9"),
        ("text/html", b"<META CHARSET='windows-1252'>caf\xe9"),
        ("text/html", b"<meta http-equiv=Content-Type content=\"text/html; charset=gbk\">caf\xa8\xa6"),
        ("text/xml", b"<?xml version='1.0' encoding='latin1'?><a>caf\xe9</a>"),
        ("text/plain; charset=latin1", b"\xff\xfec\0a\0f\0\xe9\0"),
    ];
    let site = Site::serve(move |request, answer| {
        let (content_type, body) = pages[request.path[1..].parse::<usize>().unwrap()];
        answer.send(200, content_type, body)
    });
    for page in results(&allowing(&[&site.rule()]), [0, 1, 2, 3, 4].map(|n| get(site.url(&format!("/{n}")))))
    {
        assert_has(&page, "café");
    }
}

#[test]
fn a_long_page_comes_in_parts_that_fit_together_from_one_download() {
    let text: String = (0..2500).map(|n| format!("línea {n}\n")).collect();
    let site = Site::of("text/plain", text.clone());
    let test = allowing(&[&site.rule()]);
    let url = site.url("/");
    test.server.respond(move |request| {
        let last = request.results().pop().unwrap_or("offset=0.]".into());
        match last.rsplit_once("offset=").map(|(_, offset)| offset.trim_end_matches(".]").parse::<u32>()) {
            Some(offset) => Reply::call("web_fetch", json!({ "url": url, "offset": offset.unwrap() })),
            None => Reply::text("done"),
        }
    });
    test.run(&["-p", "go", "-y", "--set", "tool_result_max_chars=8000"]).success();
    let parts = test.last_request().results();
    let bodies =
        parts.iter().map(|part| part.split_once("\n\n").unwrap().1.split("\n[Characters").next().unwrap());
    assert_eq!(bodies.collect::<String>(), text);
    assert!(parts.len() > 1 && site.requests().len() == 1);
}

#[test]
fn endless_and_slow_answers_end_with_what_was_read() {
    let site = Site::serve(|request, answer| {
        if request.path == "/silent" {
            return answer.stall();
        }
        let mut body = answer.begin(200, "content-type: text/plain")?;
        body.write_all(b"The start.")?;
        if request.path == "/slow" {
            return body.peek(&mut [0]).map(drop);
        }
        loop {
            body.write_all(&[b'.'; 1 << 16])?;
        }
    });
    let briefly = |path, ms| Reply::call("web_fetch", json!({ "url": site.url(path), "timeout_ms": ms }));
    let calls = [get(site.url("/endless")), briefly("/slow", 2000), briefly("/silent", 100)];
    let [endless, slow, silent] = results(&allowing(&[&site.rule()]), calls);
    assert_has(&endless, "larger than 10 MB.]\n\nThe start.");
    assert_has(&slow, "the time ran out.]\n\nThe start.");
    assert_has(&silent, "timed out");
}

#[test]
fn an_interrupt_ends_a_fetch() {
    let site = Site::serve(|_, answer| answer.stall());
    let test = allowing(&[&site.rule()]);
    test.script([Reply::call("web_fetch", json!({ "url": site.url("/"), "timeout_ms": 300_000 }))]);
    let run = test.spawn(&["-p", "go"]);
    wait_until("the request arrives", || !site.requests().is_empty());
    run.interrupt();
    run.wait().exits(130);
}

#[test]
fn redirects_are_followed_but_not_for_ever_or_to_a_file() {
    let site = Site::serve(|request, answer| match request.path.as_str() {
        "/old" => answer.redirect("new"),
        "/loop" => answer.redirect("/loop"),
        "/file" => answer.redirect("file:///no/such/file"),
        _ => answer.send(200, "text/plain", "Arrived"),
    });
    let test = allowing(&[&site.rule()]);
    let [moved, circle, file] = results(&test, ["/old", "/loop", "/file"].map(|path| get(site.url(path))));
    assert_eq!(moved, format!("URL: {}\n\nArrived", site.url("/new")));
    assert_has(&circle, "after 10 redirects");
    assert_has(&file, "not a web address");
    assert_has(&result(&test, "web_fetch", json!({ "url": "file:///no/such/file" })), "use read_file");
}
