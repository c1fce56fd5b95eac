//! The stored format and the Markdown export, pinned whole.

use std::fs;

use nur_model::{Charge, Message, Part, Purpose, Reply, ToolCall, ToolOutput, ToolResult, Usage, UserKind};
use nur_session::{Format, Setup};

use crate::{Fixture, prompt};

/// Ids and times differ in each run, and offsets follow the lengths of times.
const UNSTABLE: [(&str, &str); 4] = [
    (r"[0-9a-f]{8}-[0-9a-f-]{27}", "ID"),
    (r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC)", "TIME"),
    (r#""(setup|compaction|context_start)":\d+"#, r#""$1":OFFSET"#),
    (r#""messages":\[[\d,]+\]"#, r#""messages":[OFFSETS]"#),
];

/// A closed session that holds each kind of record.
fn session(fixture: &Fixture) -> String {
    let mut journal = fixture.start("/project", &[]);
    journal.set_setup(Setup { system: "Be brief.".into(), tools: [].into() }.into()).unwrap();
    journal.append(prompt("List the files")).unwrap();
    let arguments = r#"{"command":"ls"}"#.into();
    let call = ToolCall { id: "call-1".into(), name: "bash".into(), arguments, raw: None };
    let parts = vec![Part::Text { text: "Looking.".into(), raw: None }, Part::ToolCall(call)];
    journal.append(Message::Assistant(Reply { parts, ..Reply::default() }).into()).unwrap();
    let usage = Usage { input_tokens: 10, output_tokens: 2, total_tokens: 12, ..Usage::default() };
    journal
        .add_request(Purpose::Turn, "small", &Charge { usage, cost_usd: Some(0.5), ..Charge::default() })
        .unwrap();
    journal.append(Message::Tool(ToolResult::new("call-1", ToolOutput::text("a.txt"))).into()).unwrap();
    journal.set_value("mode", &"auto").unwrap();
    journal.compact(vec![Message::user(UserKind::Summary, "One file was found.").into()]).unwrap();
    journal.append(prompt("Thank you")).unwrap();
    journal.id().into()
}

#[test]
fn the_files_and_the_export() {
    let fixture = Fixture::new();
    let id = session(&fixture);
    let mut markdown = Vec::new();
    fixture.store.export(&id, Format::Markdown, &mut markdown).unwrap();
    insta::with_settings!({ filters => UNSTABLE.to_vec() }, {
        insta::assert_snapshot!("journal", fs::read_to_string(fixture.path(&id, ".jsonl")).unwrap());
        insta::assert_snapshot!("head", fs::read_to_string(fixture.path(&id, ".json")).unwrap());
        insta::assert_snapshot!("markdown", String::from_utf8(markdown).unwrap());
    });
}
