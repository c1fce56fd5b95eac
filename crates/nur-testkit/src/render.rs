//! A scripted reply in each wire's words.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::{
    reply::{Reply, ScriptedCall},
    request::Wire,
};

/// A reply in both forms: as a stream, and as one document.
pub(crate) struct Rendered {
    pub(crate) events: Vec<Value>,
    /// The events that say that the reply is finished.
    pub(crate) closing: Vec<Value>,
    pub(crate) whole: Value,
}

pub(crate) fn render(wire: Wire, reply: &Reply, model: &str, id: &str) -> Rendered {
    match wire {
        Wire::Responses => responses(reply, model, id),
        Wire::Chat => chat(reply, model, id),
        Wire::Messages => messages(reply, model, id),
    }
}

pub(crate) fn signature(wire: Wire, model: &str, reasoning: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (wire, model, reasoning).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// The text in nearly equal pieces.
fn pieces(text: &str, count: usize) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let count = count.max(1).min(chars.len());
    (0..count)
        .map(|n| chars[chars.len() * n / count..chars.len() * (n + 1) / count].iter().collect())
        .collect()
}

fn responses(reply: &Reply, model: &str, id: &str) -> Rendered {
    let mut items = Vec::new();
    if !reply.reasoning.is_empty() {
        let item = json!({
            "type": "reasoning", "id": format!("rs_{id}"),
            "summary": [{ "type": "summary_text", "text": reply.reasoning }],
            "encrypted_content": signature(Wire::Responses, model, &reply.reasoning),
        });
        items.push((item, "reasoning_summary_text", pieces(&reply.reasoning, 2)));
    }
    if !reply.text.is_empty() {
        let item = json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
            "content": [{ "type": "output_text", "text": reply.text, "annotations": [] }],
            "phase": if reply.calls.is_empty() { "final_answer" } else { "commentary" },
        });
        items.push((item, "output_text", pieces(&reply.text, reply.deltas)));
    }
    for ScriptedCall { id, name, arguments } in &reply.calls {
        let item = json!({
            "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name,
            "arguments": arguments, "status": "completed",
        });
        items.push((item, "function_call_arguments", pieces(arguments, 2)));
    }
    let mut events = vec![json!({ "type": "response.created", "response": { "id": format!("resp_{id}") } })];
    for (index, (item, kind, deltas)) in items.iter().enumerate() {
        let head = json!({ "type": item["type"], "id": item["id"] });
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": head }));
        let kind = format!("response.{kind}.delta");
        events.extend(
            deltas.iter().map(|delta| json!({ "type": kind, "output_index": index, "delta": delta })),
        );
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    let (input, output) = reply.usage.unwrap_or_default();
    let status = if reply.truncated { "incomplete" } else { "completed" };
    let whole = json!({
        "id": format!("resp_{id}"), "object": "response", "model": model, "status": status,
        "incomplete_details": reply.truncated.then(|| json!({ "reason": "max_output_tokens" })),
        "output": items.iter().map(|(item, ..)| item).collect::<Vec<_>>(),
        "usage": {
            "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
            "input_tokens_details": { "cached_tokens": reply.cached_tokens },
        },
    });
    Rendered {
        events,
        closing: vec![json!({ "type": format!("response.{status}"), "response": whole })],
        whole,
    }
}

fn chat(reply: &Reply, model: &str, id: &str) -> Rendered {
    let id = format!("chatcmpl-{id}");
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        json!({ "id": id, "object": "chat.completion.chunk", "model": model, "choices": [choice] })
    };
    let call = |call: &ScriptedCall, index: usize, arguments: &str| {
        let function = json!({ "name": call.name, "arguments": arguments });
        json!({ "index": index, "id": call.id, "type": "function", "function": function })
    };
    let mut deltas = vec![json!({ "role": "assistant" })];
    deltas.extend(pieces(&reply.reasoning, 2).iter().map(|piece| json!({ "reasoning_content": piece })));
    deltas.extend(pieces(&reply.text, reply.deltas).iter().map(|piece| json!({ "content": piece })));
    for (index, each) in reply.calls.iter().enumerate() {
        deltas.push(json!({ "tool_calls": [call(each, index, "")] }));
        for piece in pieces(&each.arguments, 2) {
            deltas.push(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] }));
        }
    }
    let finish = stop_reason(reply, ["length", "tool_calls", "stop"]);
    let (input, output) = reply.usage.unwrap_or_default();
    let usage = json!({
        "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
        "prompt_tokens_details": {
            "cached_tokens": reply.cached_tokens, "cache_write_tokens": reply.cache_writes.iter().sum::<u64>(),
        },
    });
    let calls: Vec<_> =
        reply.calls.iter().enumerate().map(|(n, each)| call(each, n, &each.arguments)).collect();
    let message = json!({
        "role": "assistant", "content": reply.text, "reasoning_content": reply.reasoning, "tool_calls": calls,
    });
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    Rendered {
        events: deltas.into_iter().map(|delta| chunk(delta, None)).collect(),
        closing: vec![chunk(json!({}), Some(finish)), json!({ "id": id, "choices": [], "usage": usage })],
        whole: json!({ "id": id, "object": "chat.completion", "model": model, "choices": [choice], "usage": usage }),
    }
}

fn messages(reply: &Reply, model: &str, id: &str) -> Rendered {
    let deltas = |kind: &str, key: &str, pieces: Vec<String>| -> Vec<Value> {
        pieces.iter().map(|piece| json!({ "type": kind, key: piece })).collect()
    };
    // Each block as it starts, its deltas, and as it ends.
    let mut blocks = Vec::new();
    if !reply.reasoning.is_empty() {
        let signature = signature(Wire::Messages, model, &reply.reasoning);
        let mut deltas = deltas("thinking_delta", "thinking", pieces(&reply.reasoning, 2));
        deltas.push(json!({ "type": "signature_delta", "signature": signature }));
        let block =
            |text: &str, mark: &str| json!({ "type": "thinking", "thinking": text, "signature": mark });
        blocks.push((block("", ""), deltas, block(&reply.reasoning, &signature)));
    }
    if !reply.text.is_empty() {
        let block = |text: &str| json!({ "type": "text", "text": text });
        blocks.push((
            block(""),
            deltas("text_delta", "text", pieces(&reply.text, reply.deltas)),
            block(&reply.text),
        ));
    }
    for ScriptedCall { id, name, arguments } in &reply.calls {
        let block = |input: Value| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
        let deltas = deltas("input_json_delta", "partial_json", pieces(arguments, 2));
        blocks.push((block(json!({})), deltas, block(serde_json::from_str(arguments).unwrap_or(json!({})))));
    }
    let (input, output) = reply.usage.unwrap_or_default();
    let [short, long] = reply.cache_writes;
    let message = |content: Vec<&Value>, stop: Option<&str>, output: u64| {
        json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
            "content": content, "stop_reason": stop,
            "usage": {
                "input_tokens": input.saturating_sub(reply.cached_tokens + short + long),
                "cache_creation_input_tokens": short + long,
                "cache_creation": { "ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long },
                "cache_read_input_tokens": reply.cached_tokens, "output_tokens": output,
            },
        })
    };
    let mut events = vec![json!({ "type": "message_start", "message": message(Vec::new(), None, 1) })];
    for (index, (start, deltas, _)) in blocks.iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas.iter().map(|d| json!({ "type": "content_block_delta", "index": index, "delta": d })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop = stop_reason(reply, ["max_tokens", "tool_use", "end_turn"]);
    let closing = vec![
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": output } }),
        json!({ "type": "message_stop" }),
    ];
    Rendered {
        events,
        closing,
        whole: message(blocks.iter().map(|block| &block.2).collect(), Some(stop), output),
    }
}

fn stop_reason(reply: &Reply, [truncated, calls, done]: [&'static str; 3]) -> &'static str {
    if reply.truncated {
        truncated
    } else if reply.calls.is_empty() {
        done
    } else {
        calls
    }
}
