use std::fs;

use nur_model::Message;
use nur_session::Error;
use serde_json::json;

use crate::{Fixture, prompt, texts};

#[test]
fn a_second_writer_is_told_who_holds_the_session_and_may_fork() {
    let fixture = Fixture::new();
    let mut first = fixture.start("/project", &["one"]);
    for refusal in
        [fixture.store.resume(first.id()).unwrap_err(), fixture.store.remove(first.id()).unwrap_err()]
    {
        assert!(matches!(refusal, Error::Locked { pid, .. } if pid == Some(std::process::id())), "{refusal}");
    }
    let mut fork = fixture.store.fork(first.id()).unwrap();
    first.append(prompt("left")).unwrap();
    fork.append(prompt("right")).unwrap();
    assert_eq!([texts(&first), texts(&fork)], [["one", "left"], ["one", "right"]]);
    assert_eq!(fork.head().forked_from.as_deref(), Some(first.id()));
}

#[test]
fn a_lost_or_broken_head_is_rebuilt() {
    let fixture = Fixture::new();
    let id = fixture.saved(&["\n  fix the \u{1b}[31m build\nand more"]);
    let path = fixture.path(&id, ".json");
    let before = fixture.store.list().unwrap();
    let bytes = fs::read(&path).unwrap();
    assert_eq!(before[0].title, "fix the  [31m build");
    fs::remove_file(&path).unwrap();
    assert_eq!(fixture.store.list().unwrap(), before);
    fs::write(&path, "{\"vers").unwrap();
    assert_eq!(fixture.store.list().unwrap(), before);
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_prefix_must_be_unique_and_cannot_leave_the_directory() {
    let fixture = Fixture::new();
    let ids: Vec<_> = (0..17).map(|_| fixture.saved(&["one"])).collect();
    assert_eq!(fixture.store.head(&format!(" {} ", ids[0][..13].to_uppercase())).unwrap().id, ids[0]);
    assert!(ids.iter().any(|id| matches!(fixture.store.head(&id[..1]), Err(Error::Ambiguous { .. }))));
    for prefix in ["", "zz", "../x", "*"] {
        assert!(matches!(fixture.store.remove(prefix), Err(Error::NotFound(_))), "{prefix}");
    }
}

#[test]
fn the_latest_session_of_a_directory_is_the_one_last_used() {
    let fixture = Fixture::new();
    let older = fixture.saved(&["older"]);
    let _newer = fixture.saved(&["newer"]);
    fixture.store.resume(&older).unwrap().append(prompt("back again")).unwrap();
    fixture.start("/elsewhere", &["newest"]);
    assert_eq!(fixture.store.latest_in("/project".as_ref()).unwrap().id, older);
    assert!(matches!(fixture.store.latest_in("/nowhere".as_ref()), Err(Error::NoneIn(_))));
}

#[test]
fn search_finds_what_was_said_even_if_compacted_away() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &["first line\nthe \"Élan\" parser (v2)\nlast line"]);
    journal.compact(vec![prompt("summary")]).unwrap();
    fixture.saved(&["something else"]);
    let hits = fixture.store.search("\"élan\" PARSER (").unwrap();
    assert_eq!(hits.iter().map(|hit| &hit.snippet).collect::<Vec<_>>(), ["the \"Élan\" parser (v2)"]);
    assert_eq!(fixture.store.search("content").unwrap(), []);
}

#[test]
fn removing_a_session_removes_all_its_files() {
    let fixture = Fixture::new();
    let id = fixture.saved(&["one"]);
    fixture.store.resume(&id).unwrap().compact(vec![prompt("summary")]).unwrap();
    fixture.store.remove(&id[..8]).unwrap();
    assert_eq!(fixture.file_count(), 0);
}

#[test]
fn a_nurcli_session_is_listed_and_resumes_as_a_fork() {
    let fixture = Fixture::new();
    let id = "0a1b2c3d-0000-4000-8000-000000000000";
    let file = json!({
        "id": id, "created_at": "2026-07-01T10:00:00.5+00:00", "updated_at": "2026-07-01T11:00:00Z",
        "model": "muse-spark-1.1", "cwd": "/project", "usage": {"total_tokens": 70},
        "messages": [{"role": "user", "content": "list the files", "ts": "2026-07-01T10:00:00Z"}],
        "input_items": [
            {"role": "user", "content": [{"type": "input_text", "text": "list the files"}]},
            {"type": "reasoning", "encrypted_content": "opaque"},
            {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c1", "output": "a.txt"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "One file."}]},
        ],
    });
    let saved = format!("\u{feff}{file:#}");
    fs::write(fixture.path(id, ".json"), &saved).unwrap();
    fs::write(fixture.path(id, ".status.json"), "{}").unwrap();

    let [head] = &fixture.store.list().unwrap()[..] else { panic!("one session") };
    assert!(head.is_nurcli() && head.title == "list the files");
    let journal = fixture.store.resume("0a1b").unwrap();
    assert_eq!(texts(&journal), ["list the files", "", "a.txt", "One file."]);
    assert!(matches!(&*journal.messages()[1], Message::Assistant(reply) if reply.calls().count() == 1));
    assert_eq!(journal.spend().usage.total_tokens, 70);
    assert_eq!(fixture.store.latest_in("/project".as_ref()).unwrap().id, journal.id());
    assert_eq!(fs::read_to_string(fixture.path(id, ".json")).unwrap(), saved);
}
