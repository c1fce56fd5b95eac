use super::{
    Provider,
    Quirk::{self, *},
    address::Source,
};
use crate::wire::Wire::{self, Messages, Responses};

type Text = &'static str;

pub(super) const CUSTOM: Provider = hosted("custom", "The server", "", &[]).quirks(&[Gateway]);

const META: Provider =
    hosted("meta", "Meta", "https://api.meta.ai/v1", &["META_API_KEY", "MODEL_API_KEY", "MUSE_API_KEY"])
        .wire(Responses)
        .quirks(&[AlwaysBearer, SharedCacheKey]);

/// The first row is the default.
#[rustfmt::skip]
pub static PROVIDERS: &[Provider] = &[
    Provider { id: "nur", ..META }.model("muse-spark-1.1"),
    META.model("muse-spark-1.3"),
    hosted("openai", "OpenAI", "https://api.openai.com/v1", &["OPENAI_API_KEY"])
        .wire(Responses).model("gpt-6.2-sol").source(Source::Variable("OPENAI_BASE_URL"))
        .quirks(&[CacheKey, MaxCompletionTokens, WebSocket]),
    hosted("chatgpt", "ChatGPT", "https://api.openai.com/v1", &[])
        .wire(Responses).model("gpt-6.2-sol").quirks(&[Subscription, Gateway, WebSocket]),
    hosted("anthropic", "Anthropic", "https://api.anthropic.com/v1", &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
        .wire(Messages).model("claude-sonnet-5-6").source(Source::Variable("ANTHROPIC_BASE_URL")),
    hosted("azure", "Azure OpenAI", "", &["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"])
        .wire(Responses).source(Source::Variable("AZURE_OPENAI_ENDPOINT"))
        .quirks(&[Azure, Gateway, MaxCompletionTokens, WebSocket]),
    hosted("xai", "xAI", "https://api.x.ai/v1", &["XAI_API_KEY"])
        .wire(Responses).model("grok-4.7").quirks(&[NeverEchoReasoning, NoDefaultEffort, MaxCompletionTokens, WebSocket]),
    hosted("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"])
        .model("anthropic/claude-sonnet-5.6").quirks(&[AlwaysBearer, Router, Gateway]),
    hosted("gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", &["GEMINI_API_KEY", "GOOGLE_API_KEY"])
        .model("gemini-pro-latest").quirks(&[SignedCalls]),
    hosted("deepseek", "DeepSeek", "https://api.deepseek.com", &["DEEPSEEK_API_KEY"])
        .model("deepseek-v4-pro").quirks(&[AlwaysEchoReasoning]),
    hosted("groq", "Groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"])
        .model("openai/gpt-oss-120b").quirks(&[MaxCompletionTokens, ValidatesCalls]),
    hosted("mistral", "Mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"])
        .model("mistral-large-latest").quirks(&[NineCharacterIds, NoStreamOptions, CacheKey]),
    hosted("moonshot", "Moonshot", "https://api.moonshot.ai/v1", &["MOONSHOT_API_KEY"])
        .model("kimi-k3.1-pro").quirks(&[AlwaysEchoReasoning]),
    hosted("bedrock", "Bedrock (Claude)", "", &["AWS_BEARER_TOKEN_BEDROCK"])
        .wire(Messages).model("anthropic.claude-sonnet-5-5").source(Source::Bedrock("anthropic"))
        .quirks(&[AlwaysBearer, Gateway]),
    hosted("bedrock-openai", "Bedrock (GPT)", "", &["AWS_BEARER_TOKEN_BEDROCK"])
        .wire(Responses).model("openai.gpt-6.2-sol").source(Source::Bedrock("openai"))
        .quirks(&[AlwaysBearer, Gateway, MaxCompletionTokens]),
    hosted("foundry", "Foundry (Claude)", "", &["ANTHROPIC_FOUNDRY_API_KEY"])
        .wire(Messages).model("claude-sonnet-5-5").source(Source::Foundry).quirks(&[Gateway]),
    Provider { key_command: Some("gcloud auth print-access-token"), ..hosted("vertex", "Vertex AI (Claude)", "", &[]) }
        .wire(Messages).model("claude-sonnet-5-5").source(Source::Vertex).quirks(&[AlwaysBearer, Vertex, Gateway]),
    hosted("baseten", "Baseten", "https://inference.baseten.co/v1", &["BASETEN_API_KEY"]).quirks(&[SessionAffinity]),
    hosted("cerebras", "Cerebras", "https://api.cerebras.ai/v1", &["CEREBRAS_API_KEY"])
        .model("gpt-oss-120b").quirks(&[MaxCompletionTokens, CacheKey, Gzip]),
    hosted("dashscope", "Alibaba Model Studio", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", &["DASHSCOPE_API_KEY"])
        .model("qwen4-max").quirks(&[PreserveThinking, QuotaMeansThrottle]),
    hosted("deepinfra", "DeepInfra", "https://api.deepinfra.com/v1/openai", &["DEEPINFRA_API_KEY"]),
    hosted("fireworks", "Fireworks", "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"]).quirks(&[SessionAffinity]),
    hosted("huggingface", "Hugging Face", "https://router.huggingface.co/v1", &["HUGGINGFACE_API_KEY", "HF_TOKEN"]),
    hosted("minimax", "MiniMax", "https://api.minimax.io/anthropic/v1", &["MINIMAX_API_KEY"])
        .wire(Messages).model("MiniMax-M3").quirks(&[ReasoningSplit]),
    hosted("nebius", "Nebius", "https://api.tokenfactory.nebius.com/v1", &["NEBIUS_API_KEY"]),
    hosted("novita", "Novita", "https://api.novita.ai/openai", &["NOVITA_API_KEY"]),
    hosted("nvidia", "NVIDIA", "https://integrate.api.nvidia.com/v1", &["NVIDIA_API_KEY"]),
    hosted("sambanova", "SambaNova", "https://api.sambanova.ai/v1", &["SAMBANOVA_API_KEY"]),
    hosted("together", "Together", "https://api.together.ai/v1", &["TOGETHER_API_KEY"]),
    hosted("vercel", "Vercel AI Gateway", "https://ai-gateway.vercel.sh/v1", &["AI_GATEWAY_API_KEY"])
        .wire(Messages).quirks(&[AlwaysBearer, Gateway]),
    hosted("zai", "Z.ai", "https://api.z.ai/api/paas/v4", &["ZAI_API_KEY"]).model("glm-5.4").quirks(&[ToolStream]),
    local("ollama", "Ollama", "http://localhost:11434/v1", &[]).source(Source::OllamaHost),
    local("llamacpp", "llama.cpp", "http://localhost:9931/v1", &[]),
    local("vllm", "vLLM", "http://localhost:8000/v1", &[]),
    local("lmstudio", "LM Studio", "http://localhost:1234/v1", &["LMSTUDIO_API_KEY"]),
];

const fn hosted(id: Text, name: Text, base_url: Text, key_variables: &'static [Text]) -> Provider {
    Provider {
        id,
        name,
        base_url,
        wire: Wire::Chat,
        key_variables,
        key_command: None,
        default_model: None,
        local: false,
        source: Source::Fixed,
        quirks: &[],
    }
}

const fn local(id: Text, name: Text, base_url: Text, key_variables: &'static [Text]) -> Provider {
    Provider { local: true, ..hosted(id, name, base_url, key_variables) }
}

impl Provider {
    const fn wire(self, wire: Wire) -> Self {
        Self { wire, ..self }
    }

    const fn model(self, model: Text) -> Self {
        Self { default_model: Some(model), ..self }
    }

    const fn source(self, source: Source) -> Self {
        Self { source, ..self }
    }

    const fn quirks(self, quirks: &'static [Quirk]) -> Self {
        Self { quirks, ..self }
    }
}
