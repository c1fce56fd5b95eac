//! `nur config`.

use anyhow::Result;
use nur_commands::settings::{bare, effective_settings, effective_value, outranked};
use nur_config::{Environment, SettingsFile, project_root};
use nur_context::Severity;
use nur_endpoint::Destination;
use nur_settings::{Inventory, Workspace, consent::skipped, warnings};
use serde_json::{Value, json};

use crate::output::print;
use crate::{
    exit::Misuse,
    flags::{Flags, Output, current_directory},
    output::note,
};

/// A longer setting does not push every origin to the right.
const MAX_COLUMN: usize = 56;

#[derive(Debug, clap::Args)]
pub(crate) struct Config {
    #[command(subcommand)]
    action: Option<Action>,
    /// Write the project's .nur/config.toml in place of yours
    #[arg(long, global = true)]
    project: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the settings in effect, each with where it came from
    Show,
    /// Print one value
    Get { key: String },
    /// Save a value; one rule or hook is added to those in the file
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a value from the file
    Unset { key: String },
    /// Check every settings file
    Check,
    /// Print the JSON Schema of config.toml
    Schema,
}

impl Config {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        match self.action.unwrap_or(Action::Show) {
            Action::Show => show(&load(flags)?, flags.output),
            Action::Get { key } => {
                let value = effective_value(&load(flags)?, &key)?;
                print(&if flags.output == Output::Text { bare(&value) } else { value.to_string() })
            }
            Action::Set { key, value } => write(flags, self.project, &key, Some(&value)),
            Action::Unset { key } => write(flags, self.project, &key, None),
            Action::Check => check(flags),
            Action::Schema => print(&format!("{:#}", nur_config::json_schema())),
        }
    }
}

pub(super) fn load(flags: &Flags) -> Result<nur_config::Config> {
    Ok(open(flags)?.config)
}

fn open(flags: &Flags) -> Result<Workspace> {
    let workspace = flags.workspace()?;
    let waiting = workspace.config.consents().into_iter().filter_map(skipped);
    let waiting = waiting.map(|skipped| format!("{skipped} `nur trust` allows them."));
    for warning in warnings(&workspace.config).into_iter().chain(waiting) {
        note(&format!("warning: {warning}"));
    }
    Ok(workspace)
}

fn show(config: &nur_config::Config, output: Output) -> Result<()> {
    let rows = effective_settings(config);
    if output != Output::Text {
        let object = |row: &nur_config::Row| json!({ "key": row.key, "value": row.value, "origin": row.origin.to_string() });
        return print(&rows.iter().map(object).collect::<Value>().to_string());
    }
    let lines: Vec<_> = rows.iter().map(|row| (row.assignment(), &row.origin)).collect();
    let width = lines
        .iter()
        .map(|(line, _)| line.chars().count())
        .filter(|width| *width <= MAX_COLUMN)
        .max()
        .unwrap_or_default();
    print(&lines.iter().map(|(line, origin)| format!("{line:width$}  # {origin}\n")).collect::<String>())
}

fn check(flags: &Flags) -> Result<()> {
    let workspace = open(flags)?;
    let config = &workspace.config;
    Destination::named_or_default(config)?;
    let inventory = Inventory::of(&workspace);
    let mut unsupported: Vec<_> = config.unsupported.iter().map(ToString::to_string).collect();
    for problem in &inventory.problems {
        match problem.severity {
            Severity::Unsupported => unsupported.push(problem.to_string()),
            Severity::Skipped | Severity::Incomplete => note(&format!("warning: {problem}")),
        }
    }
    let mut lines = vec!["The settings are valid. Files read:".to_owned()];
    lines.extend(config.files.iter().map(|file| format!("  {}", file.display())));
    lines.extend(inventory.summary());
    lines.extend((!unsupported.is_empty()).then(|| "Not taken:".into()));
    lines.extend(unsupported.iter().map(|item| format!("  {item}")));
    print(&lines.join("\n"))
}

/// Works while the settings are broken too, since this is how they are repaired.
pub(super) fn write(flags: &Flags, project: bool, key: &str, value: Option<&str>) -> Result<()> {
    let before = flags.workspace();
    if let (Ok(workspace), Some(value), "cwd" | "mode", false) = (&before, value, key.trim(), project) {
        // Such a value can be well formed and still stop every later start.
        let mut overrides = workspace.config.overrides.clone();
        overrides.set("not saved", key, value);
        workspace.config.reload_with(&overrides).map_err(|error| Misuse(error.to_string()))?;
    }
    let file = match &before {
        Ok(workspace) if !project => workspace.config.user_file(),
        Ok(workspace) => SettingsFile::project(workspace.config.workspace()),
        Err(_) => locate(flags, project)?,
    };
    let changed = match &before {
        Ok(workspace) if project => workspace.config.edit_project(&[(key, value)]),
        _ => file.edit(&[(key, value)]),
    };
    let path = file.path().display();
    note(&match (changed.map_err(nur_settings::Error::from)?, value) {
        (_, Some(_)) => format!("Saved `{key}` in {path}."),
        (true, None) => format!("Removed `{key}` from {path}."),
        (false, None) => format!("{path} does not set `{key}`."),
    });
    let caveat = match load(flags) {
        Ok(after) => match Destination::named_or_default(&after) {
            Ok(_) => value.and_then(|_| outranked(&after, key, file.path())),
            Err(error) => Some(error.to_string()),
        },
        Err(error) => Some(error.to_string()),
    };
    caveat.iter().for_each(|caveat| note(&format!("warning: {caveat}")));
    Ok(())
}

fn locate(flags: &Flags, project: bool) -> Result<SettingsFile> {
    let env: Environment = std::env::vars_os().collect();
    let here = current_directory()?;
    if !project {
        return Ok(SettingsFile::user(&env.data_home(&here).map_err(|error| Misuse(error.to_string()))?));
    }
    let cwd = flags.cwd.as_ref().map_or(here.clone(), |cwd| here.join(cwd)).canonicalize()?;
    let root = project_root(&cwd, env.home()).ok_or_else(|| Misuse("there is no project here".into()))?;
    Ok(SettingsFile::project(&root))
}
