//! What reading a long reply costs on each wire.

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running, Wire};
use serde_json::{Value, json};

use crate::shell::nur_binary;

const PIECE: &str = "word ";

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for wire in Wire::ALL {
        for deltas in [5_000, 50_000, 500_000] {
            let test = Context::new().wire(wire);
            test.script([stream(wire, deltas)]);
            let mut timed = test.program("bash");
            timed.env("TIMEFORMAT", "%U s user, %S s system").args(["-c", "time \"$0\" -p go"]).arg(&binary);
            let output = Running::start(&mut timed, None).wait();
            ensure!(
                output.stdout.trim() == PIECE.repeat(deltas).trim(),
                "the reply is not whole: {}",
                output.stderr
            );
            println!(
                "{}, {deltas} deltas: {}",
                wire.as_str(),
                output.stderr.lines().last().unwrap_or_default()
            );
        }
    }
    Ok(())
}

/// Made ahead of time, so that the server is never what is waited for.
fn stream(wire: Wire, deltas: usize) -> Reply {
    let chunk =
        |choice: Value| json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice] });
    let [first, each, last] = match wire {
        Wire::Responses => [
            json!({ "type": "response.created" }),
            json!({ "type": "response.output_text.delta", "item_id": "msg_1", "output_index": 0, "delta": PIECE }),
            json!({ "type": "response.completed" }),
        ],
        Wire::Chat => [
            chunk(json!({ "delta": { "role": "assistant" } })),
            chunk(json!({ "index": 0, "delta": { "content": PIECE }, "finish_reason": null })),
            chunk(json!({ "finish_reason": "stop" })),
        ],
        Wire::Messages => [
            json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
            json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": PIECE } }),
            json!({ "type": "message_stop" }),
        ],
    }
    .map(|event| format!("data: {event}\n\n"));
    Reply::raw(200, [first, each.repeat(deltas), last].concat())
}
