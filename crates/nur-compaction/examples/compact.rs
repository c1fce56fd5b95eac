//! Feeds a long task through a small window, with a stand-in for the model.

use std::sync::Arc;

use nur_compaction::{Cause, Gauge, Job, Options};
use nur_model::{
    Delta, Message, Model, ModelError, Part, Reply, Request, ToolCall, ToolOutput, ToolResult, UserKind,
    async_trait,
};

struct Terse;

#[async_trait]
impl Model for Terse {
    async fn reply(&self, _: Request<'_>, _: &mut (dyn FnMut(Delta) + Send)) -> Result<Reply, ModelError> {
        Ok(reply(Part::Text { text: "Some files were read.".into(), raw: None }))
    }
}

fn reply(part: Part) -> Reply {
    Reply { parts: vec![part], ..Reply::default() }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let system = "You are a coding agent.";
    let tools = &[];
    let options = Options { window: 8_000, keep_user_turns: 4, tool_body_max_chars: 800 };
    let mut messages = vec![Arc::new(Message::user(UserKind::Prompt, "Read every file."))];
    let mut gauge = Gauge::new(system, tools, 0);

    for step in 1..=30 {
        let call = ToolCall {
            id: format!("call_{step}"),
            name: "read_file".into(),
            arguments: "{}".into(),
            raw: None,
        };
        let result = ToolResult::new(&call.id, ToolOutput::text("a line of code\n".repeat(300)));
        messages
            .extend([Message::Assistant(reply(Part::ToolCall(call))), Message::Tool(result)].map(Arc::new));

        let reading = gauge.read(&messages);
        if !reading.is_under_pressure(options.window) {
            continue;
        }
        let cause = Cause::Pressure;
        let save_whole = &|_: &str| None;
        let job = Job { options, cause, reading, system, tools, messages: &messages, tasks: &[], save_whole };
        let Some(plan) = job.plan()? else { continue };
        let compacted = plan.carry_out(&Terse).await?;
        messages = compacted.messages;
        gauge = Gauge::new(system, tools, messages.len());
        println!(
            "step {step}: {:?}, {} to {} tokens",
            compacted.method,
            reading.tokens,
            gauge.read(&messages).tokens
        );
    }
    Ok(())
}
