use nur_model::{
    ChangeKind, Details, FileDiff, Hunk, Message, Part, Reply, ToolCall, ToolOutput, ToolResult,
};
use nur_session::Format;
use serde_json::json;

use crate::Fixture;

const MARKUP: &str = "<script>alert(1)</script>\"'\u{1b}[2J";

/// A session with `MARKUP` in every place that text can be.
fn exported(format: Format) -> String {
    let fixture = Fixture::new();
    let mut journal = fixture.start(MARKUP, &[MARKUP]);
    let call = |id: &str| {
        let arguments = json!({"command": MARKUP, MARKUP: 1}).to_string();
        Part::ToolCall(ToolCall { id: id.into(), name: MARKUP.into(), arguments, raw: None })
    };
    let text =
        format!("{MARKUP}\n\n**bold** {MARKUP} [a](javascript:alert(1)) ![b](https://example.com/b.png)");
    let thought = Part::Reasoning { text: MARKUP.into(), raw: None };
    let parts = vec![thought, Part::Text { text, raw: None }, call("edit"), call("unanswered")];
    let hunk = Hunk {
        before_line: 1,
        after_line: 1,
        before: "same\nold\n".into(),
        after: format!("same\n{MARKUP}\n"),
    };
    let files = vec![FileDiff { path: MARKUP.into(), kind: ChangeKind::Modified, hunks: vec![hunk] }];
    let output = ToolOutput::text(format!("```\n{MARKUP}")).with_details(Details::Diff { files });
    journal.append(Message::Assistant(Reply { parts, ..Reply::default() }).into()).unwrap();
    journal.append(Message::Tool(ToolResult::new("edit", output)).into()).unwrap();
    journal.compact(Vec::new()).unwrap();

    let mut out = Vec::new();
    fixture.store.export(journal.id(), format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn all_text_in_the_html_stays_text() {
    let html = exported(Format::Html);
    for absent in ["<script", "href=\"javascript", "<img", "\u{1b}"] {
        assert!(!html.contains(absent), "{absent} in {html}");
    }
    for present in
        ["<strong>bold</strong>", "<del>-old", "<ins>+&lt;script&gt;", "outcome is unknown", "compacted"]
    {
        assert!(html.contains(present), "no {present} in {html}");
    }
}

#[test]
fn output_cannot_break_out_of_its_markdown_fence() {
    let markdown = exported(Format::Markdown);
    assert!(
        markdown.contains("````text\n```\n<script>") && markdown.contains("\n same\n-old\n+<script>"),
        "{markdown}"
    );
    assert!(!markdown.contains('\u{1b}'));
}
