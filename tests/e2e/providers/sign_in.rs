//! Signing in, against a stand-in for the vendors.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use nur_testkit::{Context, Host, Issuer, Reply, Server, wait_until};

use super::{ask, unconfigured};

fn with_issuer(provider: &str) -> (Context, Issuer) {
    let test = unconfigured().env("BROWSER", "true");
    let issuer = Issuer::start();
    test.config(&format!(
        "[providers.{provider}]\nbase_url = '{}'\nsign_in_url = '{}'\n",
        test.url(),
        issuer.url()
    ));
    (test, issuer)
}

/// The page's address in what nur has printed.
fn page(issuer: &Issuer, printed: impl Fn() -> String) -> String {
    let find = || {
        printed()
            .split_whitespace()
            .find(|word| word.starts_with(&issuer.url()) && word.contains("S256"))
            .map(String::from)
    };
    wait_until("the sign-in's page", || find().is_some());
    find().unwrap()
}

fn visit(address: &str) {
    let (host, path) = address.trim_start_matches("http://").split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET /{path} HTTP/1.1\r\nhost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut String::new()).unwrap();
}

fn sign_in(test: &Context, issuer: &Issuer, args: &[&str]) {
    let login = test.spawn(&[&["auth", "login", "--provider"], args].concat());
    visit(&issuer.approve(&page(issuer, || login.stderr())));
    login.wait().success();
}

#[test]
fn a_chatgpt_plan_answers_and_processes_that_share_it_renew_its_token_once() {
    let (test, issuer) = with_issuer("chatgpt");
    test.run(&["-p", "go", "--provider", "chatgpt"]).exits(2).says("nur auth login --provider chatgpt");
    sign_in(&test, &issuer, &["chatgpt"]);
    test.run(&["auth", "status"]).success().says("ChatGPT");
    test.play(Host::ChatGpt);
    let expired = issuer.access_token();
    test.respond(move |request| match request.results().len() {
        _ if request.key() == Some(&expired) => Reply::error(401, "expired"),
        0 => Reply::bash("cat ~/.nur/sign-in/chatgpt.json"),
        _ => Reply::text("done"),
    });

    let runs: Vec<_> = (0..4).map(|_| test.spawn(&["-p", "go", "-y", "--output", "ndjson"])).collect();

    for run in runs {
        let output = run.wait().success();
        assert!(!output.to_string().contains("-token-"), "{output}");
    }
    assert_eq!((issuer.renewals(), test.last_request().key()), (1, Some(issuer.access_token().as_str())));
    test.run(&["auth", "logout"]).success().says("Signed out of ChatGPT");
    ask(&test).exits(2);
}

#[test]
fn a_sign_ins_token_goes_to_no_other_address() {
    let (test, issuer) = with_issuer("chatgpt");
    sign_in(&test, &issuer, &["chatgpt"]);
    let other = Server::start();
    test.run(&["-p", "go", "--provider", "chatgpt", "--set", &format!("base_url={}", other.url())]).exits(2);
    let test = test.env("OPENAI_BASE_URL", other.url());
    ask(&test).success();
    assert!(other.requests().is_empty());
}

#[test]
fn over_ssh_the_callback_is_pasted() {
    let (test, issuer) = with_issuer("chatgpt");
    let terminal = test.terminal(&["auth", "login", "chatgpt"]);
    let callback = issuer.approve(&page(&issuer, || terminal.output()));
    terminal.send("not an address\r").wait_for("that is not the address");
    terminal.send(&format!("{callback}\r")).wait_for("Signed in to ChatGPT as user@example.com");
}

#[test]
fn login_in_a_session_signs_in_and_picks_a_model() {
    let (test, issuer) = with_issuer("chatgpt");
    let opener = test.write("~/open", "#!/bin/sh\necho \"$1\" > \"$HOME/page\"\n");
    test.sh("chmod +x ~/open; touch ~/page");
    let test = test.env("BROWSER", opener);
    let terminal = test.terminal(&[]);
    terminal.wait_for("Which provider").send("chatgpt\r").wait_for("paste");

    visit(&issuer.approve(&page(&issuer, || test.read("~/page"))));

    terminal.wait_for("Which model?").choose("mock-large").wait_for_done("Using mock-large");
    assert_eq!(test.last_request().key(), Some(issuer.access_token().as_str()));
}

#[test]
fn openrouters_sign_in_saves_a_key_and_a_piped_one_still_does() {
    let (test, issuer) = with_issuer("openrouter");
    sign_in(&test, &issuer, &["openrouter", "--browser"]);
    ask(&test).success();
    assert_eq!(test.last_request().key(), Some(Issuer::OPENROUTER_KEY));

    test.run_with_input(&["auth", "login", "openrouter"], "piped\n").success();
    ask(&test).success();
    assert_eq!(test.last_request().key(), Some("piped"));
}
