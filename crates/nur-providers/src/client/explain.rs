//! A failure as one line for a person: the cause, and the fix.

use nur_catalog::{Quirk, is_loopback};
use nur_model::ModelError;

use super::Client;
use crate::failure::{Failure, Kind};

const MODELS_NAMED: usize = 8;

/// What the server or the network said.
pub(super) fn cause(failure: &Failure) -> String {
    let message = failure.message.trim_end_matches('.');
    match failure.status {
        Some(status) if message.is_empty() => format!("HTTP {status}"),
        Some(status) => format!("HTTP {status}: {message}"),
        None => message.into(),
    }
}

impl Client {
    /// Reads a failure in the light of who sent it, and takes the keys out of it.
    pub(super) fn refine<'a>(&'a self, failure: &mut Failure, keys: impl Iterator<Item = &'a String>) {
        for secret in keys.chain(self.options.headers.iter().map(|(_, value)| value)) {
            failure.redact(secret);
        }
        let is_throttle = failure.text.contains("insufficient_quota") && !failure.text.contains("free");
        if failure.kind == Kind::Quota && is_throttle && self.options.provider.has(Quirk::QuotaMeansThrottle)
        {
            failure.kind = Kind::RateLimit;
        }
    }

    pub(super) async fn explain(&self, failure: &Failure) -> ModelError {
        match self.describe_at(&self.dialect().path(), failure) {
            ModelError::UnknownModel(line) => {
                ModelError::UnknownModel(format!("{line}{}.", self.some_models().await))
            }
            other => other,
        }
    }

    pub(super) fn describe_at(&self, path: &str, failure: &Failure) -> ModelError {
        let address = self.address();
        let cause = cause(failure);
        let later = || {
            let wait = failure.delay.map(|delay| delay.as_secs()).filter(|seconds| *seconds > 0);
            let when = wait.map_or("later".into(), |seconds| format!("in {seconds} s"));
            format!("{address} could not answer ({cause}). Try again {when}.")
        };
        match failure.kind {
            Kind::Overflow { window } => ModelError::Overflow { message: cause, window },
            Kind::NoKey => ModelError::Authentication(failure.message.clone()),
            Kind::BadKey => ModelError::Authentication(self.describe_bad_key(&cause)),
            Kind::Unreachable if is_loopback(&address) => ModelError::Network(format!(
                "Could not connect to {address} ({cause}). Start the server, or correct `base_url`."
            )),
            Kind::Unreachable => ModelError::Network(format!(
                "Could not connect to {address} ({cause}). Check the network, any proxy, and `base_url`."
            )),
            Kind::Silence => ModelError::Network(format!(
                "{address} stopped answering ({cause}). If it is only slow, raise `idle_timeout_sec`."
            )),
            Kind::Dropped => ModelError::Network(later()),
            Kind::RateLimit => ModelError::RateLimit { message: later(), retry_after: failure.delay },
            Kind::Overloaded | Kind::Server | Kind::LostResponse => ModelError::Server(later()),
            Kind::BadReply => ModelError::Server(format!(
                "{address} gave no usable reply ({cause}). Try again, or choose another model with --model or /model."
            )),
            Kind::UnknownModel => ModelError::UnknownModel(format!(
                "{address} has no model `{}` ({cause}). Choose another with --model or /model",
                self.options.model
            )),
            Kind::WrongAddress => ModelError::WrongAddress(format!(
                "{address} does not serve /{path} ({cause}). Check `base_url`, which usually ends in /v1, and `api`."
            )),
            Kind::Quota if self.options.provider.has(Quirk::Subscription) => ModelError::Quota(format!(
                "The ChatGPT plan's allowance is spent ({cause}). See https://chatgpt.com/settings/usage, or choose \
                 another --provider."
            )),
            Kind::Quota => ModelError::Quota(format!(
                "{address} is out of credit or quota ({cause}). Add some, or choose another --provider."
            )),
            Kind::BadReasoning | Kind::Filtered | Kind::Refused | Kind::Blocked => {
                let field =
                    self.options.body.keys().find(|field| failure.text.contains(&field.to_lowercase()));
                let fix = match field {
                    Some(field) => format!("Check `{field}` in the provider's `body`."),
                    None => "Send another prompt, go back with /rewind, or change /model.".into(),
                };
                ModelError::Refused(format!("{address} refused the request ({cause}). {fix}"))
            }
        }
    }

    fn describe_bad_key(&self, cause: &str) -> String {
        let address = self.address();
        if let Some(credentials) = &self.options.credentials {
            return format!("{address} rejected a fresh key ({cause}). {}", credentials.fix());
        }
        let variable = self.options.provider.key_variables.first().unwrap_or(&"NUR_API_KEY");
        let problem = if self.options.key.is_some() { "rejected the API key" } else { "needs an API key" };
        format!("{address} {problem} ({cause}). Run `nur auth login`, or set {variable}.")
    }

    async fn some_models(&self) -> String {
        let models = self.models().await.unwrap_or_default();
        let names: Vec<_> = models.iter().take(MODELS_NAMED).map(|model| model.id.as_str()).collect();
        if names.is_empty() { String::new() } else { format!(", such as {}", names.join(", ")) }
    }
}
