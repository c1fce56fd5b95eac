//! Tries what an agent needs of an endpoint, and says what to change.

use std::sync::Arc;

use nur_model::{
    Delta, Message, Model, ModelError, Omission, Part, Purpose, Reply, Request, ToolOutput, ToolResult,
    ToolSpec, UserKind,
};
use serde_json::json;

use super::Client;
use crate::{dialect::Feature, finding::Finding};

/// Below this, the instructions and a few files fill the window.
const MIN_WINDOW: u64 = 32_000;
const TOOL: &str = "get_code";
const SYSTEM: &str = "Follow the request exactly.";
/// About 5,000 tokens, which is more than the least that any provider caches.
const PADDING_LINES: usize = 400;

impl Client {
    /// Makes up to three requests, to check streaming, a tool round trip, the replay of reasoning,
    /// the cache and the window. `window_in_use` gives the window that the caller would work with,
    /// given the server's.
    pub async fn probe(&self, window_in_use: impl FnOnce(Option<u64>) -> u64) -> Vec<Finding> {
        let mut findings = match self.check_streaming().await {
            Ok(finding) => vec![finding],
            Err(error) => {
                return vec![Finding::fault("endpoint", "the model did not answer", error.to_string())];
            }
        };
        let served = self.served_window().await;
        let window = window_in_use(served);
        let failed =
            |error: ModelError| vec![Finding::fault("tools", error.to_string(), self.how_to_get_tools())];
        findings.extend(self.check_round_trip(window >= MIN_WINDOW).await.unwrap_or_else(failed));
        findings.push(self.check_window(served, window));
        findings
    }

    async fn ask(
        &self,
        system: &str,
        tools: &[ToolSpec],
        messages: &[Arc<Message>],
    ) -> Result<(Reply, usize), ModelError> {
        let request = Request { system, tools, messages, purpose: Purpose::Turn };
        let mut pieces = 0;
        let mut count = |delta| pieces += usize::from(matches!(delta, Delta::Text(_) | Delta::Reasoning(_)));
        let reply = self.reply(request, &mut count).await?;
        Ok((reply, pieces))
    }

    async fn check_streaming(&self) -> Result<Finding, ModelError> {
        let prompt = Message::user(UserKind::Prompt, "Count from one to ten in words, and say nothing else.");
        let (_, pieces) = self.ask(SYSTEM, &[], &[prompt.into()]).await?;
        let observed = match (self.dialect().streams(), pieces) {
            (false, _) => "the model answers; streaming is turned off".into(),
            (true, 0) => "the model answers, but with no text".into(),
            (true, 1) => "the model answers; the reply came in one piece".into(),
            (true, _) => format!("the model answers; the reply came in {pieces} pieces"),
        };
        Ok(Finding::good("streaming", observed))
    }

    async fn check_round_trip(&self, has_room_for_cache: bool) -> Result<Vec<Finding>, ModelError> {
        let mut system = SYSTEM.to_owned();
        if has_room_for_cache {
            system.extend(
                (0..PADDING_LINES)
                    .map(|line| format!("\nLine {line} only makes this prompt long enough to cache.")),
            );
        }
        let schema =
            json!({ "type": "object", "properties": { "door": { "type": "string" } }, "required": ["door"] });
        let tools = [ToolSpec::new(TOOL, "Returns the code that opens a door.", schema)];
        let prompt = format!("Call {TOOL} for the door \"north\", then tell me the code.");
        let mut messages = vec![Arc::new(Message::user(UserKind::Prompt, prompt))];
        let (first, _) = self.ask(&system, &tools, &messages).await?;
        let results: Vec<_> =
            first.calls().map(|call| ToolResult::new(&call.id, ToolOutput::text("4817"))).collect();
        if results.is_empty() {
            return Ok(vec![Finding::fault(
                "tools",
                "the model did not call the tool",
                self.how_to_get_tools(),
            )]);
        }
        messages.push(Message::Assistant(first.clone()).into());
        messages.extend(results.into_iter().map(|result| Message::Tool(result).into()));
        let (second, _) = self.ask(&system, &tools, &messages).await?;
        let tools = Finding::good("tools", "the model called a tool, and the server took its result");
        let cache = has_room_for_cache.then(|| self.check_cache(&second));
        Ok([tools, self.check_reasoning(&first, &second)].into_iter().chain(cache).collect())
    }

    fn check_reasoning(&self, first: &Reply, second: &Reply) -> Finding {
        if !first.parts.iter().any(|part| matches!(part, Part::Reasoning { .. })) {
            return Finding::good("reasoning", "the reply had none to send back");
        }
        if second.omitted.contains(&Omission::Reasoning) || !self.dialect().takes(Feature::ReasoningEcho) {
            let fix =
                "The model will lose its reasoning between steps. At a gateway, try its maker's own `api`.";
            return Finding::advice("reasoning", "the server does not take the model's reasoning back", fix);
        }
        Finding::good("reasoning", "the server took the model's reasoning back")
    }

    fn check_cache(&self, second: &Reply) -> Finding {
        let usage = &second.usage;
        let observed =
            format!("{} of {} repeated tokens came from the cache", usage.cached_tokens, usage.input_tokens);
        if usage.cached_tokens > 0 || self.options.provider.local {
            return Finding::good("caching", observed);
        }
        let fix = "Each step may pay for the whole conversation. A gateway has to pass on cache markers and cached \
                   token counts; for Claude, try `api = \"messages\"`.";
        Finding::advice("caching", observed, fix)
    }

    fn how_to_get_tools(&self) -> &'static str {
        match self.options.provider.id {
            "vllm" => "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser.",
            "llamacpp" => "Start llama-server with --jinja, and use a model that was trained to call tools.",
            "custom" => {
                "Use a model that was trained to call tools. llama.cpp needs --jinja, and vLLM needs \
                 --enable-auto-tool-choice and --tool-call-parser."
            }
            _ => "Use a model that was trained to call tools.",
        }
    }

    fn check_window(&self, served: Option<u64>, window: u64) -> Finding {
        let observed = match served {
            Some(served) => format!("the server has {served} tokens; nur uses {window}"),
            None => format!("the server does not tell; nur uses {window} tokens"),
        };
        let fix = match self.options.provider.id {
            _ if served.is_none_or(|served| served >= MIN_WINDOW) => {
                return Finding::good("window", observed);
            }
            "ollama" => "Start Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more.",
            "vllm" => "Start vLLM with --max-model-len 64000 or more.",
            "llamacpp" => "Start llama-server with -c 64000 or more.",
            _ => "Give the model 64000 tokens or more (llama.cpp: -c; Ollama: OLLAMA_CONTEXT_LENGTH).",
        };
        Finding::advice("window", observed, fix)
    }
}
