use std::sync::Arc;

use nur_model::{Delta, Message, Part, Reply, Stop, ToolCall, ToolOutput, ToolResult, ToolSpec, UserKind};
use nur_text_calls::{Scanner, SkippedCall, extract_calls, extract_reasoning};
use serde_json::{Value, json};

const CALL: &str =
    r#"<tool_call>{"name": "bash", "arguments": {"command": "ls -a", "timeout": 5}}</tool_call>"#;

fn reply_of(text: &str) -> Reply {
    Reply { parts: vec![Part::Text { text: text.into(), raw: None }], ..Reply::default() }
}

fn read(mut reply: Reply, messages: &[Arc<Message>]) -> Reply {
    let properties = json!({ "command": { "type": "string" }, "timeout": { "type": "integer" } });
    let tools = [ToolSpec::new("bash", "", json!({ "type": "object", "properties": properties }))];
    extract_reasoning(&mut reply, None);
    extract_calls(&mut reply, &tools, messages).ok();
    reply
}

fn calls(text: &str) -> Vec<(String, Value)> {
    let reply = read(reply_of(text), &[]);
    reply
        .calls()
        .map(|call| (call.name.clone(), serde_json::from_str(&call.arguments).unwrap_or_default()))
        .collect()
}

/// The text and the reasoning that are shown when the text comes in these pieces.
fn shown(pieces: &[&str]) -> [String; 2] {
    let mut scanner = Scanner::new(true);
    let mut shown = [String::new(), String::new()];
    for delta in pieces.iter().flat_map(|piece| scanner.push(piece)) {
        match delta {
            Delta::Text(text) => shown[0].push_str(&text),
            Delta::Reasoning(text) => shown[1].push_str(&text),
            other => panic!("{other:?}"),
        }
    }
    shown
}

#[track_caller]
fn shown_at_every_cut(text: &str) -> [String; 2] {
    let whole = shown(&[text]);
    for (cut, _) in text.char_indices() {
        assert_eq!(shown(&[&text[..cut], &text[cut..]]), whole, "{text:?} at {cut}");
    }
    assert_eq!(shown(&text.split_inclusive(|_| true).collect::<Vec<_>>()), whole, "{text:?}");
    whole
}

#[test]
fn each_format_is_a_call_and_none_of_it_is_shown() {
    let arguments = r#"{"command": "ls -a", "timeout": 5}"#;
    let json = format!(r#"{{"name": "bash", "arguments": {arguments}}}"#);
    let function = "<function=bash>\n<parameter=command>\nls -a\n</parameter>\n<parameter=timeout>\n5\n</parameter>\n</function>";
    let invoke = r#"<invoke name="bash"><parameter name="command" string="true">ls -a</parameter><parameter name="timeout">5</parameter></invoke>"#;
    let anthropic = format!("<function_calls>\n{invoke}\n</function_calls>");
    let formats = [
        CALL.into(),
        format!("<tool_call>\n{json}\n</tool_call>\n"),
        format!("<tool_call>{json}"),
        format!("<tool_call>[{json}]</tool_call>"),
        format!("<tool_call>{}</tool_call>", json!({ "name": "bash", "arguments": arguments })),
        format!("<tools>{json}</tools>"),
        format!("<TOOLCALL>[{json}]</TOOLCALL>"),
        format!("[TOOL_REQUEST]{json}[END_TOOL_REQUEST]"),
        format!("[TOOL_CALLS] [{json}]"),
        format!("[TOOL_CALLS]bash[ARGS]{arguments}"),
        format!("[TOOL_CALLS]bash{arguments}"),
        format!("<|python_tag|>{}", json.replace("arguments", "parameters")),
        function.into(),
        format!("<tool_call>\n{function}\n</tool_call>"),
        format!("{function}\n</tool_call>"),
        format!("<function=bash>{arguments}</function>"),
        "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls -a</arg_value>\n<arg_key>timeout</arg_key><arg_value>5</arg_value></tool_call>".into(),
        format!("<minimax:tool_call>{invoke}</minimax:tool_call>"),
        anthropic.replace("</", "\0").replace('<', "<｜DSML｜").replace('\0', "</｜DSML｜"),
        anthropic,
        format!("<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{arguments}<|call|>"),
        format!("<|start|>assistant<|channel|>commentary to=functions.bash<|message|>{arguments}"),
        r#"<|tool_call>call:bash{command:<|"|>ls -a<|"|>,timeout:5}<tool_call|>"#.into(),
        format!("<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{arguments}<|tool_call_end|><|tool_calls_section_end|>"),
        format!("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"),
        format!("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n```json\n{arguments}\n```<｜tool▁call▁end｜>"),
    ];
    let expected = ("bash".to_owned(), json!({ "command": "ls -a", "timeout": 5 }));
    for format in &formats {
        for before in ["", "I'll look at `.` now: ", "<think>\nhm\n</think>\n\nSo.\n\n```\ncode\n```\n"] {
            let text = format!("{before}{format}");
            assert_eq!(calls(&text), std::slice::from_ref(&expected), "{text}");
            assert_eq!(shown_at_every_cut(&text)[0].trim_end(), read(reply_of(&text), &[]).text(), "{text}");
        }
    }
    assert_eq!(calls(&json), std::slice::from_ref(&expected));
    assert_eq!(calls(&format!("{CALL}\n{CALL}")), [expected.clone(), expected]);
}

#[test]
fn a_list_in_python_is_a_call_if_it_is_the_whole_reply_and_names_a_tool() {
    let expected = [
        ("bash".into(), json!({"command": "echo \"a)\"\nls", "timeout": 5})),
        ("bash".into(), json!({"command": "it's", "quiet": true})),
    ];
    assert_eq!(
        calls(r#"[bash(command='echo "a)"\nls', timeout=5), bash(command = 'it\'s', quiet=True)]"#),
        expected
    );
    for text in ["[len(x=1)]", "[bash(x)]", "Try [bash(command='ls')]", "[bash(command='ls)]"] {
        assert_eq!(calls(text), [], "{text}");
    }
}

#[test]
fn a_call_that_is_only_shown_does_not_run() {
    for text in [
        format!("{CALL}\nThat is how a call looks."),
        format!("Like this:\n```\n{CALL}\n```"),
        format!("Like this:\n```xml\n{CALL}"),
        format!("Like this:\n~~~\n```\n{CALL}"),
        format!("Like this:\n````\n```\n{CALL}"),
        format!("Like this: `{CALL}`"),
        format!("Like this: `{CALL}"),
        format!("The file says \"{CALL}"),
        format!("The file says:\n> {CALL}"),
        format!("The file says:\n> run this\n{CALL}"),
        format!("The file says:\n\n    {CALL}"),
        format!("<think>{CALL}</think>"),
        format!("<think>\n{CALL}"),
        format!("Hm. <think>{CALL}"),
        format!("I could use {CALL}\n</think>"),
        format!("<tool_call>{{\"name\": write, \"content\": {CALL}\n more"),
        "> <tool_call>\n<function=bash></function>".into(),
        "Use the <tool_call> tag.".into(),
        r#"{"name": "Ada", "arguments": {}}"#.into(),
        r#"<tools>{"name": "bash", "description": "Runs.", "parameters": {}}</tools>"#.into(),
    ] {
        assert_eq!(calls(&text), [], "{text}");
        shown_at_every_cut(&text);
    }
}

#[test]
fn a_call_that_text_follows_is_named() {
    let tools = [ToolSpec::new("bash", "", json!({}))];
    let skipped = |text: String| extract_calls(&mut reply_of(&text), &tools, &[]).err();
    assert_eq!(skipped(format!("{CALL}\nLet me know.")), Some(SkippedCall::NotLast { tool: "bash".into() }));
    assert_eq!(skipped(format!("```\n{CALL}\n```")), None);
}

#[test]
fn a_reply_that_was_cut_off_or_has_a_real_call_keeps_its_text() {
    let cut_off = Reply { stop: Stop::Length, ..reply_of(CALL) };
    assert_eq!(read(cut_off.clone(), &[]), cut_off);
    let mut with_call = reply_of(CALL);
    with_call.parts.push(Part::ToolCall(ToolCall::default()));
    assert_eq!(read(with_call.clone(), &[]), with_call);
}

#[test]
fn a_call_that_the_model_has_read_does_not_run() {
    let numbered = "1\t<tool_call>\n2\t{\"arguments\": {\"timeout\": 5,\n3\t\"command\": \"ls  -a\"}, \"name\": \"bash\"}";
    let other_format =
        "<function=bash><parameter=command>ls -a</parameter><parameter=timeout>5</parameter></function>";
    for (seen, runs) in
        [(CALL, false), (numbered, false), (other_format, false), ("bash: ls -a: command timeout", true)]
    {
        let result = Message::Tool(ToolResult::new("a", ToolOutput::text(seen)));
        for message in [result, Message::user(UserKind::Prompt, seen)] {
            assert_eq!(read(reply_of(CALL), &[message.into()]).calls().count(), usize::from(runs), "{seen}");
        }
    }
}

#[test]
fn broken_json_reaches_the_tool_as_broken_arguments() {
    let text = r#"<tool_call>{"name": "bash", "arguments": {"command": "echo "hi""}}</tool_call>"#;
    assert_eq!(calls(text), [("bash".to_owned(), Value::Null)]);
}

#[test]
fn tags_in_a_calls_arguments_stay_there() {
    let command = "cat <<E\n<think>\nx\n</think>\n<tool_call>\nE";
    let text = format!("<function=bash>\n<parameter=command>\n{command}\n</parameter>\n</function>");
    assert_eq!(calls(&text), [("bash".to_owned(), json!({ "command": command }))]);
}

#[test]
fn think_blocks_are_reasoning_at_every_cut() {
    for (text, answer, reasoning) in [
        ("<think>a < b</think>Done.", "Done.", "a < b"),
        ("\n <think>hm 世界</think>\n\nDone <b>.", "Done <b>.", "hm 世界"),
        ("[THINK]hm[/THINK]Done.", "Done.", "hm"),
        ("One.\n<think>hm</think>\nTwo.", "One.\nTwo.", "hm"),
        ("Write:\n<thinking>steps</thinking>", "Write:\n<thinking>steps</thinking>", ""),
        ("It ends with </think>\nDone.", "It ends with </think>\nDone.", ""),
        ("<think>never closed", "", "never closed"),
        ("<think></think>Done.", "Done.", ""),
        ("Strip <think> and </think> tags.", "Strip <think> and </think> tags.", ""),
        ("```\n<think>\nx\n</think>\n```\nDone.", "```\n<think>\nx\n</think>\n```\nDone.", ""),
        ("It ends with `</think>`\nDone.", "It ends with `</think>`\nDone.", ""),
    ] {
        assert_eq!(shown_at_every_cut(text), [answer, reasoning], "{text}");
        assert_eq!(read(reply_of(text), &[]).text(), answer, "{text}");
    }
    assert_eq!(read(reply_of("The template opened it.\n</think>\n\nDone."), &[]).text(), "Done.");
}

#[test]
fn any_mix_of_tags_is_read_the_same_however_it_is_cut() {
    let atoms = [
        "<think>",
        "</think>",
        CALL,
        "<tool_call>",
        "<function=",
        "[TOOL_CALLS]",
        "```",
        "`",
        "\n",
        " ",
        ">",
        "\"",
        "{",
        "é",
        "<",
        "◁",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let text: String = (0..random.usize(..8)).map(|_| random.choice(atoms).unwrap()).collect();
        shown_at_every_cut(&text);
        calls(&text);
    }
}
