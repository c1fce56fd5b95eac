//! `nur permissions`.

use anyhow::Result;
use nur_commands::permissions::check;
use nur_settings::{Workspace, warnings};
use serde_json::json;

use crate::output::print;
use crate::{exit::Misuse, flags::Output, output::note};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Permissions {
    /// Print allow, ask or deny for a call, then the rule and file that decided
    Check {
        /// A tool such as bash or read_file, or net, or unsandboxed
        tool: String,
        /// The command, path, URL or host; quote a command that has flags
        subject: Vec<String>,
    },
}

impl Permissions {
    pub(super) fn run(self, Workspace { config, .. }: &Workspace, output: Output) -> Result<()> {
        let Self::Check { tool, subject } = self;
        warnings(config).iter().for_each(|warning| note(&format!("warning: {warning}")));
        let verdict = check(config, &tool, &subject.join(" ")).map_err(|halt| Misuse(halt.message))?;
        if output == Output::Text {
            return print(&format!("{} {}", verdict.decision, verdict.reason));
        }
        let object = json!({
            "decision": verdict.decision.to_string(),
            "reason": verdict.reason,
            "rule": verdict.rule.as_ref().map(ToString::to_string),
            "source": verdict.rule.as_ref().map(|rule| rule.source()),
            "would_allow": verdict.offers,
        });
        print(&object.to_string())
    }
}
