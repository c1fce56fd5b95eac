//! A failure as one line for a person: the cause, and the fix.

use nur_model::ModelError;

use crate::{
    Client,
    failure::{Failure, Kind},
    is_loopback,
};

const MODELS_NAMED: usize = 8;
/// Anything shorter is a placeholder, and masking it would garble the message.
const MIN_SECRET: usize = 6;

impl Client {
    /// What the server or the network said, without the key, which some servers repeat.
    pub(crate) fn cause(&self, failure: &Failure) -> String {
        let mut message = failure.message.trim_end_matches('.').to_owned();
        let secrets = self.options.key.iter().chain(self.options.headers.iter().map(|(_, value)| value));
        for secret in secrets.map(|secret| secret.trim()).filter(|secret| secret.len() >= MIN_SECRET) {
            message = message.replace(secret, "[key]");
        }
        match failure.status {
            Some(status) if message.is_empty() => format!("HTTP {status}"),
            Some(status) => format!("HTTP {status}: {message}"),
            None => message,
        }
    }

    pub(crate) async fn explain(&self, failure: &Failure) -> ModelError {
        if failure.kind == Kind::UnknownModel {
            let (model, address) = (&self.options.model, self.endpoint.address());
            let (cause, choices) = (self.cause(failure), self.some_models().await);
            return ModelError::Failed(format!(
                "{address} has no model `{model}` ({cause}). Choose another with --model or /model{choices}."
            ));
        }
        match failure.kind {
            Kind::Overflow { window } => ModelError::Overflow { message: self.cause(failure), window },
            _ => ModelError::Failed(self.describe(failure)),
        }
    }

    pub(crate) fn describe(&self, failure: &Failure) -> String {
        self.describe_at(self.options.wire.path(), failure)
    }

    pub(crate) fn describe_at(&self, path: &str, failure: &Failure) -> String {
        let (address, cause) = (self.endpoint.address(), self.cause(failure));
        match failure.kind {
            Kind::BadKey => {
                let variable = self.options.provider.key_variables.first().unwrap_or(&"NUR_API_KEY");
                let problem =
                    if self.options.key.is_some() { "rejected the API key" } else { "needs an API key" };
                format!("{address} {problem} ({cause}). Run `nur auth login`, or set {variable}.")
            }
            Kind::Unreachable if is_loopback(&address) => {
                format!("Could not connect to {address} ({cause}). Start the server, or correct `base_url`.")
            }
            Kind::Unreachable => {
                format!(
                    "Could not connect to {address} ({cause}). Check the network, any proxy, and `base_url`."
                )
            }
            Kind::WrongAddress => format!(
                "{address} does not serve /{path} ({cause}). Check `base_url`, which usually ends in /v1, and `api`."
            ),
            Kind::OutOfMoney => {
                format!(
                    "{address} is out of credit or quota ({cause}). Add some, or choose another --provider."
                )
            }
            Kind::Silence => {
                format!(
                    "{address} stopped answering ({cause}). If it is only slow, raise `idle_timeout_sec`."
                )
            }
            Kind::Passing => {
                let wait = failure.delay.map(|delay| delay.as_secs()).filter(|seconds| *seconds > 0);
                let when = wait.map_or("later".into(), |seconds| format!("in {seconds} s"));
                format!("{address} could not answer ({cause}). Try again {when}.")
            }
            _ => format!("{address} refused the request ({cause})."),
        }
    }

    async fn some_models(&self) -> String {
        let models = self.models().await.unwrap_or_default();
        let names: Vec<_> = models.iter().take(MODELS_NAMED).map(|model| model.id.as_str()).collect();
        if names.is_empty() { String::new() } else { format!(", such as {}", names.join(", ")) }
    }
}
