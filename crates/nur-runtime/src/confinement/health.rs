//! What `nur doctor` says of the sandbox.

use nur_config::{Config, Mode};
use nur_providers::Finding;
use nur_sandbox::Backend;

use super::{TURN_OFF, policy};

const CHECK: &str = "sandbox";
const ALLOW_NAMESPACES: &str = "Allow user namespaces for nur: see docs/sandbox.md.";

/// Tries the back end, so it says what really holds.
pub(crate) fn findings(config: &Config) -> Vec<Finding> {
    let (settings, detected) = (&config.settings, Backend::detect(&policy::options(config)));
    if !settings.sandbox.enabled || settings.mode == Mode::Yolo {
        let (key, fix) = match settings.sandbox.enabled {
            true => ("mode", "Choose another mode than yolo."),
            false => ("sandbox.enabled", "Run `nur config set sandbox.enabled true`."),
        };
        return vec![Finding::advice(CHECK, format!("turned off by {}", config.origin(key)), fix)];
    }
    let backend = match detected {
        Ok(backend) => backend,
        Err(error) => {
            return vec![Finding::fault(CHECK, error.to_string(), format!("{ALLOW_NAMESPACES} {TURN_OFF}"))];
        }
    };
    let network = if settings.sandbox.network { "the network is open" } else { "connections ask" };
    let holds = format!("{backend}: writes stay in the project, credentials are hidden, {network}");
    let mut findings = vec![Finding::good(CHECK, holds)];
    let limits = backend.limits();
    if !limits.is_empty() {
        let fix = if backend == Backend::Seatbelt { "" } else { ALLOW_NAMESPACES };
        findings.push(Finding::advice(CHECK, limits.join(" "), fix));
    }
    findings
}
