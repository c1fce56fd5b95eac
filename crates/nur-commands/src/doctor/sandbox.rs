//! What `nur doctor` says of the sandbox.

use nur_config::{Config, Mode};
use nur_confine::TURN_OFF;
use nur_providers::Finding;
use nur_sandbox::Backend;

const CHECK: &str = "sandbox";
const ALLOW_NAMESPACES: &str = "Allow user namespaces for nur: see docs/sandbox.md.";

/// Runs a command, so it says what really holds.
pub(crate) async fn findings(config: &Config) -> Vec<Finding> {
    let settings = &config.settings;
    if !settings.sandbox.enabled || settings.mode == Mode::Yolo {
        let (key, fix) = if settings.sandbox.enabled {
            ("mode", "Choose another mode than yolo.")
        } else {
            ("sandbox.enabled", "Run `nur config set sandbox.enabled true`.")
        };
        return vec![Finding::advice(CHECK, format!("turned off by {}", config.origin(key)), fix)];
    }
    let backend = match Backend::detect(&nur_confine::options(config)) {
        Ok(backend) => backend,
        Err(error) => {
            return vec![Finding::fault(CHECK, error.to_string(), format!("{ALLOW_NAMESPACES} {TURN_OFF}"))];
        }
    };
    if let Err(error) = nur_confine::run_trial(config, backend).await {
        return vec![Finding::fault(CHECK, format!("{backend}: {error}"), TURN_OFF)];
    }
    let network = if settings.sandbox.network { "the network is open" } else { "connections ask" };
    let holds = format!("{backend}: writes stay in the project, credentials are hidden, {network}");
    let mut findings = vec![Finding::good(CHECK, holds)];
    let limits = backend.limits();
    if !limits.is_empty() {
        let fix = match backend {
            Backend::Landlock { .. } => ALLOW_NAMESPACES,
            Backend::Isolated { .. } => "On WSL, `networkingMode=nat` in .wslconfig frees it.",
            Backend::Namespaces { .. } | Backend::Seatbelt => "",
        };
        findings.push(Finding::advice(CHECK, limits.join(" "), fix));
    }
    findings
}
