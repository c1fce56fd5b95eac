//! Which values are secret under one reading of the settings.

use std::path::Path;

use nur_config::{Config, Secret};
use nur_secrets::Secrets;

use crate::environment::Filtered;

/// `key` is that of the model in use. No file is read yet.
pub(crate) fn add(secrets: &Secrets, config: &Config, key: Option<&Secret>, variables: &Filtered) {
    for key in config.secrets().iter().chain(key) {
        secrets.add_key(key.expose());
    }
    // Reading the sign-in tells of its tokens.
    let for_tokens = secrets.clone();
    nur_endpoint::chatgpt_account(config, move |token| for_tokens.add_key(token)).is_signed_in();
    for (name, value) in variables.withheld.iter() {
        secrets.add_withheld_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for (name, value) in config.env.anthropic_headers() {
        secrets.add_withheld_variable(name, value.rsplit(' ').next().unwrap_or(value));
    }
    for (name, value) in variables.passed.iter() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for file in
        config.env.home().iter().flat_map(|home| nur_rule::BUILD_SETTINGS.iter().map(|name| home.join(name)))
    {
        secrets.add_settings_file(&file);
    }
    match &config.root {
        Some(root) => secrets.add_tree(root),
        None => secrets.add_file(&config.cwd.join(".env")),
    }
    for directory in &config.settings.sandbox.writable {
        if config.env.home().is_some_and(|home| is_home_or_cache(directory, home)) {
            secrets.add_file(&directory.join(".env"));
        } else {
            secrets.add_tree(directory);
        }
    }
}

/// Those are far larger than a project, and are not searched.
fn is_home_or_cache(directory: &Path, home: &Path) -> bool {
    let is_hidden = |below: &Path| below.as_os_str().as_encoded_bytes().starts_with(b".");
    home.starts_with(directory) || directory.strip_prefix(home).is_ok_and(is_hidden)
}
