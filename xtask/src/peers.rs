//! The other agents that nur is timed beside.

pub(crate) const CODEX: &str = "@openai/codex@0.177.4";

/// Codex's `config.toml` for a scripted model, with all that would call out turned off. It ends inside
/// the provider's table, and takes the key from `MOCK_KEY`.
pub(crate) fn codex_settings(url: &str, sandbox: &str) -> String {
    format!(
        "model = 'gpt-5.5'\nmodel_provider = 'mock'\napproval_policy = 'never'\nsandbox_mode = '{sandbox}'\n\
         check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
         otel.metrics_exporter = 'none'\nfeatures.plugins = false\nfeatures.daemon_updates = false\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{url}'\nenv_key = 'MOCK_KEY'"
    )
}
