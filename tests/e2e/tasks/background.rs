//! `nur task`, its tries, and the commands that follow one.

use std::{
    io::{Read, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use nur_testkit::{Context, Reply, Request, System, wait_until};
use serde_json::Value;

use super::{CHECK, done, fingerprint, fix, project, run};
use crate::sandbox::everywhere;

fn start(test: &Context, arguments: &[&str]) -> String {
    test.run(&[&["task"], arguments].concat()).success().stdout.trim().into()
}

fn listed(test: &Context) -> Vec<Value> {
    test.run(&["ps", "--output", "json"]).success().json().as_array().unwrap().clone()
}

fn states(test: &Context) -> Vec<String> {
    listed(test).iter().map(|task| task["state"].as_str().unwrap().into()).collect()
}

fn has_acted(request: &Request) -> bool {
    !request.results().is_empty()
}

fn is_first(request: &Request) -> bool {
    !request.body().to_string().contains("\"assistant\"")
}

/// Each conversation in turn gets the next of these as its one call.
fn one_call_each(test: &Context, calls: Vec<Reply>) -> Arc<AtomicUsize> {
    let begun = Arc::new(AtomicUsize::new(0));
    let counter = begun.clone();
    test.respond(move |request| {
        if is_first(request) { calls[counter.fetch_add(1, Ordering::SeqCst)].clone() } else { done() }
    });
    begun
}

#[test]
fn a_task_is_started_waited_for_looked_at_landed_and_undone() {
    everywhere(|setup| {
        let test = project();
        test.script([fix(), done()]);
        let nur = |arguments: &[&str]| run(setup, &test, arguments).success();
        let state = || nur(&["ps", "--output", "json"]).json()[0]["state"].clone();

        let id = nur(&["task", "Find the answer", "--until", CHECK]).stdout.trim().to_owned();
        test.write("notes", "later\n");

        let waited = nur(&["wait", &id[..6]]).stdout;
        assert!(waited.starts_with("Done.") && waited.contains("verified by"), "{waited}");
        assert_eq!(state(), "verified");
        nur(&["ps"]).says("DISK").says("Find the answer");
        assert!(nur(&["diff", &id]).stdout.contains("-41\n+42"));
        assert!(!nur(&["diff", &id, "--stat"]).stdout.contains("notes"));

        nur(&["land", &id]);
        assert_eq!((test.read("answer").as_str(), state()), ("42\n", Value::Null));
        nur(&["undo"]);
        assert_eq!((test.read("answer").as_str(), state()), ("41\n", "verified".into()));
        nur(&["drop", &id]);
        assert_eq!(state(), Value::Null);
    });
}

#[test]
fn a_request_that_cannot_work_is_refused_and_leaves_no_task() {
    let test = project();
    test.run(&["task", "work", "--tries", "2"]).exits(2).says("--until");
    test.run(&["task"]).exits(2).says("no prompt");
    test.run(&["task", "work", "--cwd", test.home.to_str().unwrap()]).exits(2).says("no project");
    test.run(&["land", "abc"]).exits(2).says("no task");
    assert!(states(&test).is_empty());
}

#[test]
fn the_next_try_starts_afresh_and_only_if_the_last_failed() {
    let test = project();
    let begun = one_call_each(
        &test,
        vec![Reply::bash("touch litter"), Reply::bash("test ! -e litter && echo 42 > answer")],
    );

    let id = start(&test, &["work", "--until", CHECK, "--tries", "3"]);
    let result = test.run(&["wait", &id, "--output", "json"]).success().json();

    assert_eq!((&result["verified"], begun.load(Ordering::SeqCst)), (&true.into(), 2));
    assert_eq!(states(&test), ["verified"]);
    test.run(&["diff", &format!("{id}.1"), "--stat"]).success().says("litter");
    test.run(&["land", &id]).success();
    assert_eq!((test.read("answer").as_str(), test.exists("litter")), ("42\n", false));
}

#[test]
fn tries_share_one_budget() {
    let test = project();
    test.respond(|_| done().usage(1000, 0));
    let id = start(&test, &["work", "--until", CHECK, "--tries", "3", "--set", "max_session_tokens=4000"]);
    test.run(&["wait", &id]).exits(4).says("budget");
    assert_eq!((test.requests().len(), states(&test)), (4, vec!["failed".into()]));
}

#[test]
fn the_first_verified_of_parallel_tries_stops_the_rest() {
    let test = project();
    one_call_each(&test, vec![Reply::bash("sleep 600"), fix()]);
    let id = start(&test, &["work", "--until", CHECK, "--tries", "2", "--parallel"]);

    test.run(&["wait", &id]).success();

    let codes = [1, 2].map(|number| test.run(&["wait", &format!("{id}.{number}")]).code);
    assert!(codes.contains(&0) && codes.contains(&130), "{codes:?}");
}

#[test]
fn stopping_a_task_ends_its_tries_and_keeps_its_work() {
    let test = project();
    let begun = one_call_each(&test, vec![Reply::bash("echo 40 > answer; sleep 600")]);
    let id = start(&test, &["work", "--until", CHECK, "--tries", "2"]);
    wait_until("the edit", || test.run(&["diff", &id]).stdout.contains("+40"));
    test.run(&["land", &id]).exits(2).says("still working");

    test.run(&["stop", &id]).success();

    assert_eq!((states(&test), begun.load(Ordering::SeqCst)), (vec!["stopped".into()], 1));
    test.run(&["land", &id]).success().says("not verified");
}

#[test]
fn after_a_conflict_the_task_redoes_its_work_on_the_present_tree() {
    let test = project();
    one_call_each(
        &test,
        vec![Reply::bash("sed -i s/one/ONE/ notes"), Reply::bash("sed -i s/one/ONE/ notes")],
    );
    let id = start(&test, &["work"]);
    test.run(&["wait", &id]).success();
    test.write("notes", "one more\n");
    test.run(&["land", &id]).exits(1);

    test.run(&["land", &id, "--redo"]).success();
    test.run(&["wait", &id]).success();

    assert!(test.last_request().body().to_string().contains("+ONE"));
    test.run(&["land", &id]).success();
    assert_eq!(test.read("notes"), "ONE more\n");
}

#[test]
fn rules_that_reach_past_the_copy_ask_again() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let _ = stream.read(&mut [0; 1024]);
            let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nfrom the host\n");
        }
    });
    everywhere(|setup| {
        let test = project();
        test.config("[permissions]\nallow = ['net:*', 'net:localhost']");
        let fetch = format!("curl -sf localhost:{port} | grep host");
        test.respond(|_| done());
        let id = run(setup, &test, &["task", "work", "--until", &fetch]).success().stdout.trim().to_owned();

        run(setup, &test, &["wait", &id]).exits(5).says("localhost");
        run(setup, &test, &["answer", &id, "always"]).success();

        run(setup, &test, &["wait", &id]).success().says(&format!("localhost:{port}"));
    });
}

#[test]
fn two_tasks_listen_on_one_port_and_each_reaches_its_own_server() {
    const SERVER: &str = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:28417", Listen => 5) or die;
        open F, ">up"; while ($c = $s->accept) { print $c "$ARGV[0]\n"; close $c }'"#;
    everywhere(|setup| {
        if setup.system != System::Full {
            return;
        }
        let test = project();
        let listening = Arc::new(AtomicUsize::new(0));
        test.respond(move |request| {
            let name = if request.body().to_string().contains("alpha") { "alpha" } else { "beta" };
            match request.results().len() {
                0 => Reply::call("bash", serde_json::json!({ "command": format!("{SERVER} {name}"), "background": true })),
                1 => Reply::bash("until test -e up; do sleep 0.02; done"),
                2 => {
                    listening.fetch_add(1, Ordering::SeqCst);
                    wait_until("both servers", || listening.load(Ordering::SeqCst) == 2);
                    Reply::bash(r#"perl -MIO::Socket::INET -e 'print readline IO::Socket::INET->new("127.0.0.1:28417")'"#)
                }
                _ => Reply::text(request.last_result()),
            }
        });
        let ids = ["alpha", "beta"].map(|name| run(setup, &test, &["task", name]).success().stdout);
        for (id, name) in ids.iter().zip(["alpha", "beta"]) {
            assert!(run(setup, &test, &["wait", id.trim()]).success().stdout.starts_with(name));
        }
    });
}

#[test]
fn several_tasks_leave_the_project_alone_and_land_one_after_another() {
    let test = project();
    test.respond(|request| {
        let name = request.user_texts().into_iter().find(|text| text.starts_with("file")).unwrap();
        if has_acted(request) {
            done()
        } else {
            Reply::bash(&format!("touch {name}; git add .; git commit -qm work"))
        }
    });
    let before = fingerprint(&test);
    let ids = ["file1", "file2", "file3"].map(|name| start(&test, &[name]));
    for id in &ids {
        test.run(&["wait", id]).success();
    }
    assert_eq!((fingerprint(&test), states(&test)), (before, vec!["done".to_owned(); 3]));
    for id in &ids {
        test.run(&["land", id]).success();
    }
    assert_eq!(test.sh("git status --short"), "?? file1\n?? file2\n?? file3\n");
}

#[test]
fn a_session_starts_a_task_with_a_slash_command() {
    let test = project();
    test.script([fix(), done()]);
    test.run(&["-p", &format!("/task --until '{CHECK}' Find the answer")]).success().says("Started task");
    test.run(&["wait"]).success().says("verified by");
    let id = listed(&test)[0]["id"].as_str().unwrap().to_owned();
    test.run(&["-p", &format!("/diff {id}")]).success().says("+42");
}
