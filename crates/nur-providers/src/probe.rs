//! Tries what an agent needs of an endpoint, and says what to change.

use std::sync::Arc;

use nur_model::{
    Delta, Message, Model, ModelError, Purpose, Reply, Request, ToolOutput, ToolResult, ToolSpec, UserKind,
};
use serde_json::json;

use crate::{Client, Finding};

/// Below this, the instructions and a few files fill the window.
const MIN_WINDOW: u64 = 32_000;
const TOOL: &str = "get_code";

impl Client {
    /// Makes up to three small requests, to check streaming, a tool round trip and the window.
    /// `window_in_use` gives the window that the caller would work with, given the server's.
    pub async fn probe(&self, window_in_use: impl FnOnce(Option<u64>) -> u64) -> Vec<Finding> {
        let streaming = match self.check_streaming().await {
            Ok(finding) => finding,
            Err(error) => {
                return vec![Finding::fault("endpoint", "the model did not answer", error.to_string())];
            }
        };
        let failed = |error: ModelError| Finding::fault("tools", error.to_string(), self.how_to_get_tools());
        let tools = self.check_tools().await.unwrap_or_else(failed);
        let served = self.served_window().await;
        vec![streaming, tools, self.check_window(served, window_in_use(served))]
    }

    async fn ask(&self, tools: &[ToolSpec], messages: &[Arc<Message>]) -> Result<(Reply, usize), ModelError> {
        let request =
            Request { system: "Follow the request exactly.", tools, messages, purpose: Purpose::Turn };
        let mut pieces = 0;
        let mut count = |delta| pieces += usize::from(matches!(delta, Delta::Text(_) | Delta::Reasoning(_)));
        let reply = self.reply(request, &mut count).await?;
        Ok((reply, pieces))
    }

    async fn check_streaming(&self) -> Result<Finding, ModelError> {
        let prompt = Message::user(UserKind::Prompt, "Count from one to ten in words, and say nothing else.");
        let (_, pieces) = self.ask(&[], &[prompt.into()]).await?;
        let observed = match (self.options.stream, pieces) {
            (false, _) => "the model answers; streaming is turned off".into(),
            (true, 0) => "the model answers, but with no text".into(),
            (true, 1) => "the model answers; the reply came in one piece".into(),
            (true, _) => format!("the model answers; the reply came in {pieces} pieces"),
        };
        Ok(Finding::good("streaming", observed))
    }

    async fn check_tools(&self) -> Result<Finding, ModelError> {
        let schema =
            json!({ "type": "object", "properties": { "door": { "type": "string" } }, "required": ["door"] });
        let tools = [ToolSpec::new(TOOL, "Returns the code that opens a door.", schema)];
        let prompt = format!("Call {TOOL} for the door \"north\", then tell me the code.");
        let mut messages = vec![Arc::new(Message::user(UserKind::Prompt, prompt))];
        let (reply, _) = self.ask(&tools, &messages).await?;
        let results: Vec<_> =
            reply.calls().map(|call| ToolResult::new(&call.id, ToolOutput::text("4817"))).collect();
        if results.is_empty() {
            return Ok(Finding::fault("tools", "the model did not call the tool", self.how_to_get_tools()));
        }
        messages.push(Message::Assistant(reply).into());
        messages.extend(results.into_iter().map(|result| Message::Tool(result).into()));
        self.ask(&tools, &messages).await?;
        Ok(Finding::good("tools", "the model called a tool, and the server took its result"))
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
