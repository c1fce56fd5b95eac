//! Layered, typed settings, each with its origin, and what a project may do with them.
//!
//! [`load`] reads the user's files, the project's files, variables and flags, in that order, from
//! nur's own TOML and from the files of Claude Code, Codex, Lurus and Flux-CLI. It is given the
//! directory and the variables, writes nothing, and needs no runtime.
//!
//! - **One table of keys.** Each setting is one row that gives its type, default, range, how layers
//!   combine and what a project may do with it. Errors, trust, the JSON Schema and the reference all
//!   come from that row, so they cannot drift apart.
//! - **A project tightens at once and loosens with [`Consent`]**, which is tied to the values and to
//!   the scripts that they run. What waits is absent from [`Settings`], so no caller can use it by
//!   mistake.
//! - **Another product's file never fails the load.** A bad item costs only itself, and is named in
//!   [`Config::warnings`]. What nur has no use for is in [`Config::unsupported`].
//! - **A key goes to its own endpoint alone**, and is a [`Secret`] that does not print.
//!
//! ```
//! use nur_config::{Environment, Mode, Overrides};
//!
//! let home = tempfile::tempdir()?;
//! let env: Environment = [("HOME", home.path())].into_iter().collect();
//! let mut flags = Overrides::default();
//! flags.set("--mode", "mode", "Plan");
//!
//! let config = nur_config::load(home.path(), &env, &flags)?;
//! assert_eq!(config.settings.mode, Mode::Plan);
//! assert_eq!(config.origin("mode").to_string(), "--mode");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod admit;
mod apply;
mod choices;
mod config;
mod decisions;
mod environment;
mod files;
mod hook;
mod imports;
mod keys;
mod load;
mod mask;
mod mcp;
mod origin;
mod overrides;
mod read;
mod redact;
mod reference;
mod schema;
mod settings;
mod show;
mod sources;
mod state;
mod summary;
mod trust;
mod values;
mod write;

pub use choices::{
    Api, CacheLifetime, EditorMode, Effort, HookContract, HookEvent, Mode, Product, SearchBackend,
};
pub use config::Config;
pub use environment::{Environment, literal, project_root};
pub use hook::{Hook, HookAction};
pub use keys::{ApiKey, SavedKey, Target};
pub use load::{load, load_what_works};
pub use mask::inline;
pub use mcp::{McpGrant, McpOAuth, McpServer, McpTransport};
pub use nur_rule::PROJECT_SETTINGS;
pub use nur_rule::PathGlob;
pub use origin::{Diagnostic, Error, Origin};
pub use overrides::{CopyOf, Overrides};
pub use redact::{host_of, mask_url};
pub use reference::{json_schema, markdown_reference};
pub use settings::{
    Browser, DEFAULT_PROMPT_COST_USD, DEFAULT_WINDOW, Embeddings, OutputLimits, Permissions, Sandbox,
    Settings, ShellEnvironment, Skills, WebSearch,
};
pub use show::Row;
pub use sources::CLAUDE_MANAGED_FOLDER;
pub use summary::Taken;
pub use trust::{Consent, Term, Whose};
pub use values::{Check, Fallback, Price, Provider, Rule, Secret};
pub use write::SettingsFile;
