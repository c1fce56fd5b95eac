//! Running the calls of one reply.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use nur_model::{CancellationToken, Message, Stop, ToolCall, ToolOutput, ToolResult};
use nur_protocol::{Event, Level};
use serde_json::{Map, Value};

use crate::{
    halt::Halt,
    repetition::Exchange,
    seams::{Call, Gate, History},
};

const MAX_PARALLEL_CALLS: usize = 16;
/// How long an interrupted call has to report what it did, before it is dropped.
const GRACE: Duration = Duration::from_secs(2);

struct Planned<'a> {
    source: &'a ToolCall,
    /// Or why it cannot run.
    call: Result<Call, String>,
    parallel: bool,
}

pub(crate) struct Calls<'a> {
    pub gate: &'a dyn Gate,
    pub history: &'a dyn History,
    pub emit: &'a (dyn Fn(Event) + Sync),
    pub cancel: &'a CancellationToken,
}

impl Calls<'_> {
    /// Neighbours that may run in parallel do. Results are appended in the model's order.
    pub(crate) async fn run(&self, calls: &[ToolCall], stop: Stop) -> Result<Vec<Exchange>, Halt> {
        let planned: Vec<_> = calls.iter().map(|source| self.plan(source, stop, calls.len() == 1)).collect();
        let mut step = Vec::with_capacity(calls.len());
        for batch in planned.chunk_by(|one, next| one.parallel && next.parallel) {
            let runs: Vec<_> = batch.iter().map(|planned| self.run_call(planned)).collect();
            let mut results = stream::iter(runs).buffered(MAX_PARALLEL_CALLS);
            while let Some(exchange) = results.next().await {
                self.history.append(exchange.result.clone())?;
                step.push(exchange);
            }
        }
        if self.cancel.is_cancelled() { Err(Halt::interrupted()) } else { Ok(step) }
    }

    fn plan<'c>(&self, source: &'c ToolCall, stop: Stop, alone: bool) -> Planned<'c> {
        let call = read_arguments(&source.arguments, stop).map(|arguments| Call {
            id: source.id.clone(),
            name: source.name.clone(),
            arguments: Value::Object(arguments),
        });
        let parallel = !alone && call.as_ref().is_ok_and(|call| self.gate.is_parallel(call));
        Planned { source, call, parallel }
    }

    async fn run_call(&self, Planned { source, call, .. }: &Planned<'_>) -> Exchange {
        let started = std::time::Instant::now();
        let output = match call {
            _ if self.cancel.is_cancelled() => ToolOutput::error("Not run: the user interrupted."),
            Ok(call) => self.run_unless_abandoned(call).await,
            Err(problem) => {
                let text =
                    format!("The model's call to {} had unusable arguments and was not run.", source.name);
                (self.emit)(Event::Notice { level: Level::Warning, text });
                ToolOutput::error(problem)
            }
        };
        Exchange {
            tool: source.name.clone(),
            arguments: call.as_ref().map_or(Value::Null, |call| call.arguments.clone()),
            result: Arc::new(Message::Tool(ToolResult::new(&source.id, output))),
            took: started.elapsed(),
        }
    }

    async fn run_unless_abandoned(&self, call: &Call) -> ToolOutput {
        let abandoned = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            output = self.gate.run(call, self.cancel) => output,
            () = abandoned => ToolOutput::error("Interrupted by the user; the outcome is unknown."),
        }
    }
}

fn read_arguments(text: &str, stop: Stop) -> Result<Map<String, Value>, String> {
    match serde_json::from_str(text) {
        Ok(arguments) => Ok(arguments),
        Err(_) if stop == Stop::Length => {
            Err("Not run: your reply hit the output limit before the arguments \
             were complete, so they are not valid JSON. Do the work in smaller pieces."
                .into())
        }
        // Some servers send nothing for a tool that takes no arguments.
        Err(_) if text.trim().is_empty() => Ok(Map::new()),
        Err(error) => Err(format!(
            "Not run: the arguments are not a valid JSON object ({error}). Send the call again, whole."
        )),
    }
}
