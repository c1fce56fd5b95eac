//! Hooks that are HTTP requests.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread::{self, JoinHandle},
};

use nur_hooks::{Action, Hook, Trigger::PreToolUse};

use crate::{Project, bash_call, hook};

/// A hook whose server answers once, and returns the request.
fn answering(status: &'static str, body: &'static str) -> (Hook, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            stream.read_line(&mut request).unwrap();
        }
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let length = length.parse().unwrap();
        stream.by_ref().take(length).read_to_string(&mut request).unwrap();
        let head = format!("HTTP/1.1 {status}\r\nlocation: /moved\r\ncontent-length: {}", body.len());
        write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        request
    });
    let headers = vec![("X-Team".into(), "blue".into())];
    (hook(PreToolUse, Action::Http { url, method: "put".into(), headers }), server)
}

#[tokio::test]
async fn the_event_is_the_body_and_the_response_is_the_verdict() {
    let (guard, server) = answering("200 OK", r#"{"decision": "ask", "reason": "it is Friday"}"#);
    let verdict = Project::new().run([guard], bash_call(PreToolUse, "deploy")).await;
    assert_eq!(verdict.ask.unwrap(), "hook `check`: it is Friday");
    let request = server.join().unwrap();
    for part in ["PUT /hook ", "x-team: blue", r#""tool_input":{"command":"deploy"}"#] {
        assert!(request.contains(part), "{request}");
    }
}

#[tokio::test]
async fn any_other_status_objects_and_no_redirect_is_followed() {
    for status in ["403 Forbidden", "307 Temporary Redirect"] {
        let (guard, _server) = answering(status, "no");
        let verdict = Project::new().run([guard], bash_call(PreToolUse, "ls")).await;
        assert_eq!(verdict.objection.unwrap(), format!("hook `check`, which answered {status}: no"));
    }
}
