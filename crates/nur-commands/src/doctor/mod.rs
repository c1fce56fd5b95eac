//! The health check behind `nur doctor` and `/doctor`.

mod privacy;
mod sandbox;
mod web;

use std::{
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, mpsc},
};

use nur_config::{Config, McpTransport, Secret};
use nur_endpoint::{ChosenModel, ClientSpec, Destination};
use nur_model::markdown::table;
pub use nur_providers::{Finding, Health};
use nur_runtime::Scope;

use crate::arguments::Error;

/// Nothing is contacted unless `try_endpoint` is set, and then only the model. That report is for
/// pasting in public, so it names nothing private.
pub async fn examine(config: &Config, try_endpoint: bool) -> Vec<Finding> {
    let mut findings = vec![Finding::good("version", env!("CARGO_PKG_VERSION")), data_home(config)];
    findings.extend(settings(config));
    findings.push(project(config));
    findings.extend(programs(config));
    findings.extend(sandbox::findings(config).await);
    findings.extend(web::findings(config));
    let spec = Destination::of(config)
        .and_then(|destination| ClientSpec::from_settings(config, &destination, None, ""));
    let (sender, obtained_keys) = mpsc::channel();
    let on_secret = Arc::new(move |key: &str| drop(sender.send(Secret::new(key))));
    match spec.and_then(|spec| spec.without_waiting().connect(config, on_secret)) {
        Ok(chosen) => {
            findings.extend([model(&chosen), price(config, &chosen)]);
            // A file that was left out may name another endpoint.
            if try_endpoint && config.broken.is_empty() {
                findings.extend(chosen.client.probe(|served| chosen.window(&config.settings, served)).await);
            }
        }
        Err(error) => findings.push(Finding::fault("model", "none can be used", error.to_string())),
    }
    if try_endpoint {
        privacy::redact(config, obtained_keys.try_iter().collect(), &mut findings);
    }
    findings
}

pub(crate) async fn doctor(scope: &Scope, argument: &str) -> Result<(), Error> {
    let try_endpoint = match argument.trim_start_matches('-').to_lowercase().as_str() {
        "" => false,
        "endpoint" => true,
        _ => return Err(Error::Usage),
    };
    let row =
        |Finding { health, check, observed, fix }| [health.as_str().into(), check.into(), observed, fix];
    let findings = examine(&scope.settings().current().config, try_endpoint).await;
    scope.hub().report(table(["", "Check", "Found", "Fix"], findings.into_iter().map(row)));
    Ok(())
}

fn data_home(config: &Config) -> Finding {
    let check = "data home";
    let home = &config.data_home;
    if let Err(error) = tempfile::tempfile_in(home) {
        let observed = format!("{} cannot be written: {error}", home.display());
        return Finding::fault(check, observed, "Make it writable, or name another with NUR_HOME.");
    }
    let is_shared = |path: &Path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    match [home.clone(), config.auth_path()].into_iter().find(|path| is_shared(path)) {
        Some(path) => {
            let path = path.display();
            Finding::advice(check, format!("other users can read {path}"), format!("Run chmod go= {path}"))
        }
        None => Finding::good(check, home.display().to_string()),
    }
}

fn settings(config: &Config) -> Vec<Finding> {
    let files: Vec<_> = config.files.iter().map(|file| file.display().to_string()).collect();
    let files = if files.is_empty() { "the defaults".into() } else { files.join(", ") };
    let warnings = config
        .warnings
        .iter()
        .map(|each| Finding::advice("settings", each.origin.to_string(), &each.message));
    let broken =
        config.broken.iter().map(|each| Finding::fault("settings", each.origin.to_string(), &each.message));
    let waiting = nur_settings::consent::skipped(&config.own_consent).map(|note| {
        Finding::advice(
            "settings",
            note,
            "Read them with `nur trust show`, and accept them with `nur trust --own`.",
        )
    });
    [Finding::good("settings", files)].into_iter().chain(broken).chain(warnings).chain(waiting).collect()
}

fn project(config: &Config) -> Finding {
    let Some(root) = config.root.as_deref().map(Path::display) else {
        let observed = "the home directory and those above it are never a project, so every change asks";
        return Finding::advice("project", observed, "Start nur in a project's own directory.");
    };
    if config.consent.waiting.is_empty() {
        return Finding::good("project", root.to_string());
    }
    let observed = format!("{root} has settings that wait for your consent");
    Finding::advice("project", observed, "Read them with `nur trust show`, and accept them with `nur trust`.")
}

fn programs(config: &Config) -> Vec<Finding> {
    let find = |name: &str| which::which_in(name, config.env.get("PATH"), &config.cwd).ok();
    let needed = [
        ("bash", Health::Fault, "Install bash, which runs the model's commands."),
        ("git", Health::Advice, "Install git, so that the model can read history and commit."),
    ];
    let mut findings = Vec::from(needed.map(|(check, health, fix)| match find(check) {
        Some(path) => Finding::good(check, path.display().to_string()),
        None => Finding { health, check, observed: "not on the PATH".into(), fix: fix.into() },
    }));
    let servers = config.settings.mcp_servers.values().filter(|server| server.transport.is_some()).count();
    if servers > 0 {
        findings.push(Finding::good("mcp", format!("{servers} turned on; `nur mcp list` tries each")));
    }
    for (name, server) in &config.settings.mcp_servers {
        if let Some(McpTransport::Stdio { command, .. }) = &server.transport
            && find(command).is_none()
        {
            let fix = format!("Install it, or correct the command in {}.", server.origin);
            findings.push(Finding::advice(
                "mcp",
                format!("{name} needs {command}, which was not found"),
                fix,
            ));
        }
    }
    findings
}

fn model(chosen: &ChosenModel) -> Finding {
    let client = &chosen.client;
    let key = chosen.destination().describe_key();
    let model = chosen.name();
    let wire = client.options().wire.as_str();
    Finding::good("model", format!("{model} at {} ({wire} API), {key}", client.address()))
}

fn price(config: &Config, chosen: &ChosenModel) -> Finding {
    let Some(rates) = chosen.rates() else {
        if chosen.client.knows_cost() {
            return Finding::good("price", "the provider reports the cost of each request");
        }
        let health =
            if config.settings.max_session_cost_usd.is_some() { Health::Fault } else { Health::Advice };
        let fix = format!("Set `input` and `output` under [pricing.{:?}].", chosen.client.options().model);
        return Finding { health, check: "price", observed: "unknown".into(), fix };
    };
    Finding::good("price", format!("${} in and ${} out per million tokens", rates.input, rates.output))
}
