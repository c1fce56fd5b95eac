//! Keys that come from somewhere other than the settings.

use std::{path::PathBuf, sync::Arc};

use nur_config::Config;
use nur_credentials::{ChatGpt, KeyCommand};
use nur_process::{Environment, Supervisor};
use nur_providers::Credentials;

/// Is told each key and token as it is obtained, so that it can be kept out of all output.
pub type OnSecret = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KeySource {
    Command { script: String, directory: PathBuf },
    ChatGpt,
}

impl KeySource {
    pub(crate) fn open(&self, config: &Config, on_secret: OnSecret) -> Arc<dyn Credentials> {
        let on_secret = move |secret: &str| on_secret(secret);
        match self {
            Self::Command { script, directory } => {
                // The command is the user's own, and may need the very variables that the model's may not see.
                let environment = config.env.iter().collect::<Environment>();
                Arc::new(KeyCommand::new(script, directory, environment, Supervisor::default(), on_secret))
            }
            Self::ChatGpt => Arc::new(chatgpt_account(config, on_secret)),
        }
    }
}

/// The data home's account. Only a stand-in for the sign-in makes it serve another address than OpenAI's.
pub fn chatgpt_account(config: &Config, on_secret: impl Fn(&str) + Send + Sync + 'static) -> ChatGpt {
    let account = ChatGpt::new(config.data_home.join("sign-in"), on_secret);
    let table = config.settings.providers.get("chatgpt");
    match table.and_then(|table| table.sign_in_url.as_ref().zip(table.base_url.as_ref())) {
        Some((issuer, api)) => account.at(issuer, api),
        None => account,
    }
}
