//! The variables that lead programs to their temporary directory, caches and proxy.

use std::{fs, path::Path};

use crate::{Backend, Error, Options, Policy, credentials, error::Doing, shared::Shared};

const PROXY_VARIABLES: &[&str] = &[
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// They turn off requests that no task needs, each of which would be a question or a refusal.
/// The user's own value of one stands.
const QUIET: &[(&str, &str)] = &[
    ("CHECKPOINT_DISABLE", "1"),
    ("DO_NOT_TRACK", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
];

pub(crate) fn variables(
    shared: &Shared,
    policy: &Policy,
    temp: &Path,
) -> Result<Vec<(String, String)>, Error> {
    let options = &shared.options;
    let temp = temp.to_string_lossy();
    let mut env = shared.caches.env.clone();
    let mut set = |names: &[&str], value: &str| {
        env.extend(names.iter().map(|name| ((*name).to_owned(), value.to_owned())));
    };
    set(&["TMPDIR", "TMUX_TMPDIR"], &temp);
    // It names the user's own server, which is out of reach.
    if options.var("TMUX").is_some() {
        set(&["TMUX"], "");
    }
    set(PROXY_VARIABLES, &format!("http://127.0.0.1:{}", shared.traffic.proxy_port));
    set(&["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,::1,0.0.0.0");
    set(&["NODE_USE_ENV_PROXY"], "1");
    for (name, value) in QUIET.iter().filter(|(name, _)| options.var(name).is_none()) {
        set(&[name], value);
    }
    if let Some(settings) = credentials::public_npmrc(options) {
        if let Some(registry) = registry_for_bun(&settings, options, &policy.project) {
            set(&["BUN_CONFIG_REGISTRY"], registry);
        }
        let path = shared.scratch.path().join("npmrc");
        fs::write(&path, settings).doing_to("write", &path)?;
        set(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], &path.to_string_lossy());
    }
    // .NET would look for the user's build servers, which are outside the sandbox.
    set(&["MSBUILDDISABLENODEREUSE"], "1");
    set(&["UseSharedCompilation"], "false");
    set(&["JAVA_TOOL_OPTIONS"], &java_options(shared, &temp));
    if policy.read_only {
        // Git LFS writes a copy of a file even to tell whether it has changed.
        let count = git_settings(options);
        set(&[&format!("GIT_CONFIG_KEY_{count}")], "lfs.storage");
        set(&[&format!("GIT_CONFIG_VALUE_{count}")], &format!("{temp}/lfs"));
        set(&["GIT_CONFIG_COUNT"], &(count + 1).to_string());
    }
    Ok(env)
}

/// Bun reads the user's `npmrc` only at its own path, which is hidden, and would turn to the public
/// registry. Its variable outranks every file, so it is set only where no other names a registry.
fn registry_for_bun<'a>(npmrc: &'a str, options: &Options, project: &Path) -> Option<&'a str> {
    fn registry(text: &str) -> Option<&str> {
        let mut settings = text.lines().filter_map(|line| line.split_once('='));
        settings.rfind(|(key, _)| key.trim() == "registry").map(|(_, url)| url.trim().trim_matches('"'))
    }
    let url = registry(npmrc)?;
    let variables = ["BUN_CONFIG_REGISTRY", "NPM_CONFIG_REGISTRY", "npm_config_registry"];
    let files = [project.join(".npmrc"), project.join("bunfig.toml"), options.home.join(".bunfig.toml")];
    let is_named = variables.iter().any(|name| options.var(name).is_some())
        || files
            .iter()
            .filter_map(|file| fs::read_to_string(file).ok())
            .any(|text| registry(&text).is_some() || text.contains("[install.registry]"));
    (!is_named).then_some(url)
}

fn git_settings(options: &Options) -> usize {
    options.var("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// The JVM reads none of the usual variables, and this one alone reaches those that a build starts.
fn java_options(shared: &Shared, temp: &str) -> String {
    let port = shared.traffic.proxy_port.to_string();
    let daemons = format!("{temp}/gradle");
    let mut properties = vec![
        ("http.proxyHost", "127.0.0.1"),
        ("http.proxyPort", &port),
        ("https.proxyHost", "127.0.0.1"),
        ("https.proxyPort", &port),
        ("aether.connector.http.useSystemProperties", "true"),
        // The user's daemons are outside the sandbox, and must not be handed a build.
        ("org.gradle.daemon.registry.base", &daemons),
    ];
    properties.extend(shared.caches.properties.iter().map(|(name, value)| (*name, value.as_str())));
    if !shared.backend.has_namespaces() {
        properties.push(("java.io.tmpdir", temp));
    }
    if shared.backend == Backend::Seatbelt {
        // A profile's `localhost` does not match an IPv4 address inside an IPv6 one.
        properties.push(("java.net.preferIPv4Stack", "true"));
    }
    let quoted = |(name, value): (&str, &str)| {
        let quote = if value.contains('"') {
            "'"
        } else if value.contains([' ', '\'']) {
            "\""
        } else {
            ""
        };
        format!("-D{name}={quote}{value}{quote}")
    };
    let own = shared.options.var("JAVA_TOOL_OPTIONS").map(String::from);
    own.into_iter().chain(properties.into_iter().map(quoted)).collect::<Vec<_>>().join(" ")
}
