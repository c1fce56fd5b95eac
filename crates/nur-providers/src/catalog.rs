//! The providers that nur knows by name.

/// The API that an endpoint speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Responses,
    Chat,
    Messages,
}

impl Wire {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|wire| wire.as_str().eq_ignore_ascii_case(name.trim()))
    }

    pub(crate) fn path(self) -> &'static str {
        if self == Self::Chat { "chat/completions" } else { self.as_str() }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Provider {
    pub id: &'static str,
    pub name: &'static str,
    /// Empty where each customer has an address of their own.
    pub base_url: &'static str,
    pub wire: Wire,
    /// The variables that may hold its key, best first.
    pub key_variables: &'static [&'static str],
    /// Without one, the user picks from the server's list.
    pub default_model: Option<&'static str>,
    /// Runs on the user's own hardware, so it costs nothing and needs no key.
    pub local: bool,
    pub(crate) quirks: &'static [Quirk],
}

/// A way in which a host departs from the wire's usual form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quirk {
    /// The key goes in `api-key`.
    ApiKeyHeader,
    /// The key is a bearer token on the Messages wire too.
    AlwaysBearer,
    /// Takes `prompt_cache_key` on Chat Completions too.
    CacheKey,
    /// Wants one cache key for an application, not one for each session.
    SharedCacheKey,
    /// Every assistant message needs `reasoning_content`, even an empty one.
    AlwaysEchoReasoning,
    NeverEchoReasoning,
    /// The first call of a reply needs a thought signature, even if another model made it.
    SignedCalls,
    NineCharacterIds,
    NoStreamOptions,
    /// Most of its models reason at one depth, and refuse an effort.
    NoDefaultEffort,
    /// OpenRouter's own fields for reasoning, routing and caching.
    Router,
}

use Quirk::*;

const META: Provider =
    hosted("meta", "Meta", "https://api.meta.ai/v1", &["META_API_KEY", "MODEL_API_KEY", "MUSE_API_KEY"])
        .wire(Wire::Responses)
        .model("muse-spark-1.1")
        .quirks(&[AlwaysBearer, SharedCacheKey]);

/// The first row is the default.
#[rustfmt::skip]
pub static PROVIDERS: &[Provider] = &[
    Provider { id: "nur", ..META },
    META,
    hosted("openai", "OpenAI", "https://api.openai.com/v1", &["OPENAI_API_KEY"])
        .wire(Wire::Responses).model("gpt-6.2-sol").quirks(&[CacheKey]),
    hosted("anthropic", "Anthropic", "https://api.anthropic.com/v1", &["ANTHROPIC_API_KEY"])
        .wire(Wire::Messages).model("claude-sonnet-5-5"),
    hosted("azure", "Azure OpenAI", "", &["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"])
        .wire(Wire::Responses).quirks(&[ApiKeyHeader]),
    hosted("xai", "xAI", "https://api.x.ai/v1", &["XAI_API_KEY"])
        .wire(Wire::Responses).model("grok-4.7").quirks(&[NeverEchoReasoning, NoDefaultEffort]),
    hosted("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"])
        .model("anthropic/claude-sonnet-5.5").quirks(&[AlwaysBearer, Router]),
    hosted("gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", &["GEMINI_API_KEY", "GOOGLE_API_KEY"])
        .model("gemini-pro-latest").quirks(&[SignedCalls]),
    hosted("deepseek", "DeepSeek", "https://api.deepseek.com", &["DEEPSEEK_API_KEY"])
        .model("deepseek-v4-pro").quirks(&[AlwaysEchoReasoning]),
    hosted("groq", "Groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"])
        .model("openai/gpt-oss-120b").quirks(&[NeverEchoReasoning, NoDefaultEffort]),
    hosted("mistral", "Mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"])
        .model("mistral-large-latest").quirks(&[NineCharacterIds, NoStreamOptions, NoDefaultEffort]),
    hosted("moonshot", "Moonshot", "https://api.moonshot.ai/v1", &["MOONSHOT_API_KEY"])
        .model("kimi-k3").quirks(&[AlwaysEchoReasoning, NoDefaultEffort]),
    compatible("baseten", "Baseten", "https://inference.baseten.co/v1", &["BASETEN_API_KEY"]),
    compatible("cerebras", "Cerebras", "https://api.cerebras.ai/v1", &["CEREBRAS_API_KEY"]).model("gpt-oss-120b"),
    compatible("dashscope", "Alibaba Model Studio", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", &["DASHSCOPE_API_KEY"])
        .model("qwen4-max"),
    compatible("deepinfra", "DeepInfra", "https://api.deepinfra.com/v1/openai", &["DEEPINFRA_API_KEY"]),
    compatible("fireworks", "Fireworks", "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"]),
    // Not HF_TOKEN, which many people set only to download models.
    compatible("huggingface", "Hugging Face", "https://router.huggingface.co/v1", &["HUGGINGFACE_API_KEY"]),
    compatible("minimax", "MiniMax", "https://api.minimax.io/v1", &["MINIMAX_API_KEY"]).model("MiniMax-M3"),
    compatible("nebius", "Nebius", "https://api.tokenfactory.nebius.com/v1", &["NEBIUS_API_KEY"]),
    compatible("novita", "Novita", "https://api.novita.ai/openai", &["NOVITA_API_KEY"]),
    compatible("nvidia", "NVIDIA", "https://integrate.api.nvidia.com/v1", &["NVIDIA_API_KEY"]),
    compatible("sambanova", "SambaNova", "https://api.sambanova.ai/v1", &["SAMBANOVA_API_KEY"]),
    compatible("together", "Together", "https://api.together.xyz/v1", &["TOGETHER_API_KEY"]),
    compatible("vercel", "Vercel AI Gateway", "https://ai-gateway.vercel.sh/v1", &["AI_GATEWAY_API_KEY"]),
    compatible("zai", "Z.ai", "https://api.z.ai/api/paas/v4", &["ZAI_API_KEY"]).model("glm-5.4"),
    local("ollama", "Ollama", "http://localhost:11434/v1", &[]),
    local("llamacpp", "llama.cpp", "http://localhost:9931/v1", &[]),
    local("vllm", "vLLM", "http://localhost:8000/v1", &[]),
    local("lmstudio", "LM Studio", "http://localhost:1234/v1", &["LMSTUDIO_API_KEY"]),
];

type Text = &'static str;

const fn hosted(id: Text, name: Text, base_url: Text, key_variables: &'static [Text]) -> Provider {
    let wire = Wire::Chat;
    Provider { id, name, base_url, wire, key_variables, default_model: None, local: false, quirks: &[] }
}

const fn compatible(id: Text, name: Text, base_url: Text, key_variables: &'static [Text]) -> Provider {
    hosted(id, name, base_url, key_variables).quirks(&[NoDefaultEffort])
}

const fn local(id: Text, name: Text, base_url: Text, key_variables: &'static [Text]) -> Provider {
    Provider { local: true, ..hosted(id, name, base_url, key_variables) }
}

impl Provider {
    /// The row for an endpoint that the catalog does not have.
    pub const CUSTOM: &'static Self = &hosted("custom", "The server", "", &[]);

    pub fn find(id: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|row| row.id.eq_ignore_ascii_case(id.trim()))
    }

    /// The row that has this base URL, however its end and the loopback host are spelled.
    pub fn at(base_url: &str) -> Option<&'static Self> {
        let plain = |url: &str| {
            let url = url.trim().to_lowercase().replace("//127.0.0.1:", "//localhost:");
            url.trim_end_matches('/').trim_end_matches("/v1").to_owned()
        };
        let wanted = plain(base_url);
        if wanted.split('/').nth(2).is_some_and(|host| host.ends_with(".openai.azure.com")) {
            return Self::find("azure");
        }
        PROVIDERS.iter().find(|row| !row.base_url.is_empty() && plain(row.base_url) == wanted)
    }

    /// The id, but the same for two rows that are one service.
    pub fn vendor(&self) -> &'static str {
        if self.id == "nur" { "meta" } else { self.id }
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    const fn wire(self, wire: Wire) -> Self {
        Self { wire, ..self }
    }

    const fn model(self, model: Text) -> Self {
        Self { default_model: Some(model), ..self }
    }

    const fn quirks(self, quirks: &'static [Quirk]) -> Self {
        Self { quirks, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_finds_its_row() {
        for (url, id) in [
            ("https://api.meta.ai/v1", Some("nur")),
            (" HTTPS://api.anthropic.com/ ", Some("anthropic")),
            ("https://api.deepseek.com/v1", Some("deepseek")),
            ("http://127.0.0.1:11434/v1/", Some("ollama")),
            ("https://mine.openai.azure.com/openai/v1", Some("azure")),
            ("https://api.openai.com.example.com/v1", None),
            ("https://example.com/x.openai.azure.com", None),
            ("", None),
        ] {
            assert_eq!(Provider::at(url).map(|row| row.id), id, "{url}");
        }
    }
}
