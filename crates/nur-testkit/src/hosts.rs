//! What single hosts demand of a request, beyond the rules of its wire.

use serde_json::Value;

use crate::{
    request::{self, Request, Wire, list},
    strict::{Verdict, require},
};

/// A host for the server to play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Azure,
    Bedrock,
    Cerebras,
    /// The Responses API with a token from Sign in with ChatGPT.
    ChatGpt,
    DashScope,
    Fireworks,
    Foundry,
    Groq,
    /// A Chat Completions gateway in front of Claude, such as LiteLLM.
    ClaudeGateway,
    MiniMax,
    Mistral,
    Moonshot,
    OpenRouter,
    Vercel,
    Vertex,
    Zai,
}

/// Each field that only one of these hosts takes.
const OWN_FIELDS: [(&str, Host); 6] = [
    ("anthropic_version", Host::Vertex),
    ("disable_tool_validation", Host::Groq),
    ("plugins", Host::OpenRouter),
    ("preserve_thinking", Host::DashScope),
    ("reasoning_split", Host::MiniMax),
    ("tool_stream", Host::Zai),
];

impl Host {
    /// A request that the host would take, but bill in full or cut short, fails too.
    pub(crate) fn check(self, request: &Request, body: &Value) -> Verdict {
        for (field, owner) in OWN_FIELDS {
            require!(owner == self || body[field].is_null(), "unknown field `{field}`");
        }
        let is_bearer = request.header("authorization").is_some() && request.header("x-api-key").is_none();
        let is_at = |end: &str| request.path.ends_with(end);
        let messages = list(&body["messages"]);
        match self {
            Self::Azure => {
                require!(is_at("/openai/v1/responses"), "Resource not found");
            }
            Self::Bedrock if request.wire == Wire::Responses => {
                require!(is_at("/openai/v1/responses") && is_bearer, "wrong path or authorization");
            }
            Self::Bedrock => {
                require!(is_at("/anthropic/v1/messages") && is_bearer, "wrong path or authorization");
                marks_blocks(body)?;
            }
            Self::Cerebras => {
                require!(body["max_completion_tokens"].is_u64(), "no max_completion_tokens");
                require!(body["prompt_cache_key"].is_string(), "no prompt_cache_key");
            }
            Self::ChatGpt => chatgpt(body)?,
            Self::DashScope => {
                require!(body["preserve_thinking"] == true, "earlier reasoning is discarded");
            }
            Self::Fireworks => {
                require!(request.header("x-session-affinity").is_some(), "no session affinity");
                require!(body["max_tokens"].is_u64(), "no max_tokens");
            }
            Self::Foundry => {
                require!(is_at("/anthropic/v1/messages") && request.key().is_some(), "wrong path or no key");
            }
            Self::Groq => {
                require!(body["max_completion_tokens"].is_u64(), "the reply stops at 2,048 tokens");
                let echoes = messages.iter().any(|message| message.get("reasoning_content").is_some());
                require!(!echoes, "property 'reasoning_content' is unsupported");
            }
            Self::ClaudeGateway => {
                require!(body["max_tokens"].is_u64(), "no max_tokens");
                marks_blocks(body)?;
            }
            Self::MiniMax if request.wire == Wire::Chat => {
                require!(body["reasoning_split"] == true, "reasoning comes in the answer");
            }
            Self::MiniMax => {
                require!(is_at("/anthropic/v1/messages"), "wrong path");
                marks_blocks(body)?;
            }
            Self::Mistral => {
                require!(
                    body["stream_options"].is_null() && body["max_tokens"].is_u64(),
                    "Extra inputs are not permitted"
                );
                require!(body["prompt_cache_key"].is_string(), "no prompt_cache_key");
            }
            Self::Moonshot => {
                require!(
                    request::tools(body).all(|tool| is_typed(&tool["parameters"])),
                    "a schema's type is not defined"
                );
            }
            Self::OpenRouter => {
                require!(body["max_tokens"].is_null(), "a limit shuts out the hosts that allow less");
            }
            Self::Vercel => marks_blocks(body)?,
            Self::Vertex => {
                require!(
                    is_at(":streamRawPredict") == (body["stream"] == true) && is_bearer,
                    "wrong path or authorization"
                );
                require!(
                    body["model"].is_null() && body["anthropic_version"].is_string(),
                    "model or no anthropic_version"
                );
                marks_blocks(body)?;
            }
            Self::Zai => {
                require!(body["tool_stream"] == true, "a long call leaves the connection idle");
                require!(body["thinking"]["clear_thinking"] == false, "earlier reasoning is discarded");
            }
        }
        Ok(())
    }
}

fn marks_blocks(body: &Value) -> Verdict {
    require!(body["cache_control"].is_null(), "cache_control: Extra inputs are not permitted");
    let last = list(&body["messages"]).last().and_then(|message| list(&message["content"]).last());
    require!(last.is_some_and(|block| block["cache_control"].is_object()), "the conversation is not cached");
    Ok(())
}

fn chatgpt(body: &Value) -> Verdict {
    require!(body["stream"] == true && body["store"] == false, "only a stream that is not stored");
    for field in ["max_output_tokens", "temperature", "prompt_cache_options"] {
        require!(body[field].is_null(), "subscription_sharing_unsupported_capability: {field}");
    }
    require!(
        list(&body["tools"]).iter().all(|tool| tool["type"] == "namespace"),
        "tools must be in a namespace"
    );
    let mut calls = list(&body["input"]).iter().filter(|item| item["type"] == "function_call");
    require!(calls.all(|call| call["namespace"].is_string()), "a call has no namespace");
    Ok(())
}

fn is_typed(schema: &Value) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(|named| named.values());
    let mut inner = properties.chain(list(&schema["anyOf"])).chain(schema.get("items"));
    schema["type"].is_string() != schema["anyOf"].is_array() && inner.all(is_typed)
}
