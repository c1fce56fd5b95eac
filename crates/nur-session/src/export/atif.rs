//! Harbor's Agent Trajectory Interchange Format, which refuses a field that it does not know.

use std::{collections::HashMap, io::Write};

use jiff::Timestamp;
use nur_model::{Content, Message, Part, Reply, ToolResult, Usage, UserKind};
use serde_json::{Value, json};

use crate::{
    error::Error,
    head::Head,
    record::{Record, Setup, Subagent},
    store::Store,
};

const SCHEMA: &str = "ATIF-v1.8";

/// One agent's steps.
#[derive(Default)]
struct Trajectory {
    steps: Vec<Value>,
    /// The step that made each call.
    calls: HashMap<String, usize>,
    model: Option<String>,
}

#[derive(Default)]
struct Run {
    main: Trajectory,
    tools: Option<Value>,
    subagents: Vec<(Subagent, Trajectory)>,
    /// The subagents whose calls have no result yet, by call. Some servers use an id many times.
    working: HashMap<String, usize>,
    /// The costs of requests whose replies are still to come.
    costs: Vec<(Usage, Option<f64>)>,
}

pub(super) fn write(store: &Store, head: &Head, out: &mut dyn Write) -> Result<(), Error> {
    let mut run = Run::default();
    for record in store.records(&head.id)? {
        run.add(record?);
    }
    let text =
        serde_json::to_string_pretty(&run.finish(head)).map_err(|error| Error::Export(error.into()))?;
    // JSON leaves these raw, and a terminal would obey them.
    let escape = |c: char| format!("\\u{:04x}", u32::from(c));
    let text = ('\u{7f}'..='\u{9f}')
        .fold(text, |text, c| if text.contains(c) { text.replace(c, &escape(c)) } else { text });
    writeln!(out, "{text}").and_then(|()| out.flush()).map_err(Error::Export)
}

impl Run {
    fn add(&mut self, record: Record) {
        match record {
            Record::Setup(setup) => {
                self.main.push(None, json!({"source": "system", "message": setup.system}));
                self.tools = Some(tool_definitions(&setup));
            }
            Record::Request { usage, cost_usd, .. } => self.costs.push((usage, cost_usd)),
            Record::Message { at, message } => {
                let cost = self.take_cost(&message);
                let subagent = if let Message::Tool(result) = &*message {
                    self.working.remove(&result.call_id)
                } else {
                    None
                };
                self.main.add(Some(at), &message, cost, subagent);
            }
            Record::Staged { message, subagent: Some(subagent), at } => {
                let cost = self.take_cost(&message);
                let index = *self.working.entry(subagent.call_id.clone()).or_insert_with(|| {
                    self.subagents.push((subagent, Trajectory::default()));
                    self.subagents.len() - 1
                });
                self.subagents[index].1.add(at, &message, cost, None);
            }
            Record::Staged { message, .. } if matches!(&*message, Message::User(user) if user.kind == UserKind::Summary) =>
            {
                self.main.add(None, &message, None, None);
            }
            _ => {}
        }
    }

    fn take_cost(&mut self, message: &Message) -> Option<f64> {
        let Message::Assistant(reply) = message else { return None };
        self.costs.remove(self.costs.iter().rposition(|(usage, _)| *usage == reply.usage)?).1
    }

    fn finish(mut self, head: &Head) -> Value {
        for (call_id, index) in self.working {
            let text = vec![Content::text("Interrupted; the outcome is unknown.")];
            self.main
                .observe(&ToolResult { call_id, content: text, is_error: true, details: None }, Some(index));
        }
        let subagents = self.subagents.into_iter().enumerate();
        let subagents = subagents.map(|(index, (subagent, steps))| {
            steps.finish(&format!("nur/{}", subagent.kind), &subagent_id(index))
        });
        let steps = self.main.steps.len().max(1);
        let mut trajectory = self.main.finish("nur", &head.id);
        trajectory["session_id"] = json!(head.id);
        trajectory["agent"]["tool_definitions"] = self.tools.into();
        trajectory["subagent_trajectories"] = subagents.collect();
        trajectory["final_metrics"] = json!({
            "total_prompt_tokens": head.usage.input_tokens,
            "total_completion_tokens": head.usage.output_tokens,
            "total_cached_tokens": head.usage.cached_tokens,
            "total_cost_usd": head.cost_usd,
            "total_steps": steps,
        });
        trajectory
    }
}

impl Trajectory {
    fn add(
        &mut self,
        at: Option<Timestamp>,
        message: &Message,
        cost_usd: Option<f64>,
        subagent: Option<usize>,
    ) {
        match message {
            Message::User(user) => {
                let source =
                    if matches!(user.kind, UserKind::Prompt | UserKind::Steer) { "user" } else { "system" };
                self.push(at, json!({"source": source, "message": text_of(&user.content)}));
            }
            Message::Assistant(reply) => {
                self.calls.extend(reply.calls().map(|call| (call.id.clone(), self.steps.len())));
                self.model.get_or_insert_with(|| reply.origin.model.clone());
                self.push(at, agent_step(reply, cost_usd));
            }
            Message::Tool(result) => self.observe(result, subagent),
        }
    }

    fn push(&mut self, at: Option<Timestamp>, mut step: Value) {
        step["step_id"] = json!(self.steps.len() + 1);
        step["timestamp"] = json!(at.map(|at| format!("{at:.3}")));
        self.steps.push(step);
    }

    fn observe(&mut self, result: &ToolResult, subagent: Option<usize>) {
        let Some(step) = self.calls.get(&result.call_id) else { return };
        let observed = json!({
            "source_call_id": result.call_id,
            "content": text_of(&result.content),
            "subagent_trajectory_ref": subagent.map(|index| json!([{"trajectory_id": subagent_id(index)}])),
            "extra": {"is_error": result.is_error},
        });
        match &mut self.steps[*step]["observation"]["results"] {
            Value::Array(results) => results.push(observed),
            none => *none = json!([observed]),
        }
    }

    fn finish(mut self, name: &str, id: &str) -> Value {
        // The format wants at least one.
        if self.steps.is_empty() {
            self.push(None, json!({"source": "system", "message": ""}));
        }
        let agent = json!({"name": name, "version": env!("CARGO_PKG_VERSION"), "model_name": self.model});
        let mut trajectory = json!({"schema_version": SCHEMA, "trajectory_id": id, "agent": agent});
        trajectory["steps"] = Value::Array(self.steps);
        trajectory
    }
}

fn subagent_id(index: usize) -> String {
    format!("subagent-{}", index + 1)
}

fn agent_step(reply: &Reply, cost_usd: Option<f64>) -> Value {
    let reasoning = reply.parts.iter().filter_map(|part| match part {
        Part::Reasoning { text, .. } if !text.is_empty() => Some(text.as_str()),
        _ => None,
    });
    let calls = reply.calls().map(|call| {
        let arguments = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
        let arguments = arguments.unwrap_or_else(|| json!({"unparsed": call.arguments}));
        json!({"tool_call_id": call.id, "function_name": call.name, "arguments": arguments})
    });
    json!({
        "source": "agent",
        "model_name": reply.origin.model,
        "message": reply.text(),
        "reasoning_content": Some(reasoning.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty()),
        "tool_calls": Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty()),
        "metrics": {
            "prompt_tokens": reply.usage.input_tokens,
            "completion_tokens": reply.usage.output_tokens,
            "cached_tokens": reply.usage.cached_tokens,
            "cost_usd": cost_usd,
        },
    })
}

fn tool_definitions(setup: &Setup) -> Value {
    setup.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}

/// The format keeps images in files of their own, which one document cannot.
fn text_of(content: &[Content]) -> String {
    content.iter().map(|piece| piece.as_text().unwrap_or("[An image.]")).collect::<Vec<_>>().join("\n")
}
