//! `nur install`.

use anyhow::{Result, ensure};
use nur_packs::{Error, Packs, Pin};
use nur_settings::Workspace;

use crate::output::print;
use crate::{exit::Misuse, output::note};

#[derive(Debug, clap::Args)]
pub(crate) struct Install {
    /// A folder, or a git URL with an optional #REVISION; without one, check and repair the packs
    source: Option<String>,
    /// Uninstall the pack of this name
    #[arg(long, value_name = "NAME", conflicts_with = "source")]
    remove: Option<String>,
}

impl Install {
    pub(super) fn run(self, workspace: &Workspace) -> Result<()> {
        let packs = Packs::new(workspace.home.path());
        if let Some(name) = self.remove {
            packs.remove(&name).map_err(blame)?;
            return print(&format!("Removed {name}."));
        }
        let Some(source) = self.source else { return repair(&packs) };
        let installed = packs.install(&source, &workspace.config.cwd).map_err(blame)?;
        installed.skipped.iter().for_each(|skipped| note(&format!("warning: {skipped}")));
        print(&format!("Installed {}: {}", title(&installed.pin), installed.skills.join(", ")))
    }
}

fn repair(packs: &Packs) -> Result<()> {
    let pins = packs.pins();
    if pins.is_empty() {
        return print("No packs are installed. Add one with `nur install SOURCE`.");
    }
    let mut failures = 0;
    for pin in pins {
        match pin.and_then(|pin| Ok((packs.repair(&pin)?, title(&pin)))) {
            Ok((files, title)) if files.is_empty() => print(&format!("{title}: intact"))?,
            Ok((files, title)) => print(&format!("{title}: repaired {}", files.join(", ")))?,
            Err(error) => {
                note(&format!("warning: {error}"));
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of the packs could not be repaired");
    Ok(())
}

fn title(pin: &Pin) -> String {
    match &pin.commit {
        Some(commit) => format!("{} at {commit:.12}", pin.name),
        None => pin.name.clone(),
    }
}

fn blame(error: Error) -> anyhow::Error {
    match error {
        Error::Source(message) => Misuse(message).into(),
        other => other.into(),
    }
}
