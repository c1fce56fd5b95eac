//! Where the usual programs keep what must not be read.

use std::{fs, path::PathBuf};

use nur_rule::{CONFIG_CREDENTIALS, HOME_CREDENTIALS};

use crate::Options;

/// Variables that move a file or a directory of credentials.
const NAMED_BY: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
];

pub(crate) fn paths(options: &Options) -> Vec<PathBuf> {
    let configs = [options.home.join(".config"), options.dir_or_home("XDG_CONFIG_HOME", ".config")];
    let cargo = options.dir_or_home("CARGO_HOME", ".cargo");
    let mut paths = vec![cargo.join("credentials"), cargo.join("credentials.toml"), npmrc(options)];
    paths.extend(HOME_CREDENTIALS.iter().map(|name| options.home.join(name)));
    paths.extend(configs.iter().flat_map(|dir| CONFIG_CREDENTIALS.iter().map(|name| dir.join(name))));
    paths.extend(NAMED_BY.iter().filter_map(|name| options.dir(name)));
    for (variable, usual) in [("CLAUDE_CONFIG_DIR", ".claude/"), ("CODEX_HOME", ".codex/")] {
        if let Some(dir) = options.dir(variable) {
            let names = HOME_CREDENTIALS.iter().filter_map(|name| name.strip_prefix(usual));
            paths.extend(names.chain([".claude.json"]).map(|name| dir.join(name)));
        }
    }
    paths
}

/// The user's npm settings without their tokens, since that file also names their registry.
pub(crate) fn public_npmrc(options: &Options) -> Option<String> {
    fs::read_to_string(npmrc(options)).ok().map(|text| without_tokens(&text))
}

fn npmrc(options: &Options) -> PathBuf {
    options
        .dir("npm_config_userconfig")
        .unwrap_or_else(|| options.dir_or_home("NPM_CONFIG_USERCONFIG", ".npmrc"))
}

fn without_tokens(npmrc: &str) -> String {
    let is_public = |line: &&str| {
        let Some((key, value)) = line.split_once('=') else { return false };
        let key = key.trim_start_matches('\u{feff}').trim().to_ascii_lowercase();
        let has_login = value.contains("://") && value.contains('@');
        let is_secret = key.starts_with(['/', '_', '#', ';']) || key.starts_with("key");
        !(has_login || is_secret || key.ends_with("proxy"))
    };
    npmrc.lines().filter(is_public).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn npm_settings_keep_the_registry_and_lose_every_token() {
        let npmrc = "\u{feff}_auth=a\r\nregistry=https://r.test/\r\n//r.test/:_authToken=b\n _password = c\n\
                     ; _authToken=d\n@x:registry=https://u:e@r.test/\n@y:registry=https://y.test/\n";
        assert_eq!(super::without_tokens(npmrc), "registry=https://r.test/\n@y:registry=https://y.test/\n");
    }
}
