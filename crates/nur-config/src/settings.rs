//! Every setting, declared once: its type, default, what a file may say, how layers combine, and
//! what a project may do with it. The readers, the trust check and the reference all come from here.

mod key;

use std::{collections::BTreeMap, path::PathBuf};

use self::key::table;
pub(crate) use self::key::{Key, key, keys, table_keys, top_level};
use crate::{
    Api, CacheLifetime, Check, EditorMode, Effort, Fallback, Hook, McpServer, Mode, Price, Product, Provider,
    Rule, SearchBackend, Secret,
    schema::{
        Append, ByName, Replace,
        Shape::{self, Bool, Choice, Integer, List, Number, Path, Template, Text, Url},
        Trust,
    },
};

/// The window, in tokens, of a model that nothing else tells of.
pub const DEFAULT_WINDOW: u64 = 128_000;

/// The keys that together say where requests go, and with what.
pub(crate) const ENDPOINT_KEYS: [&str; 6] =
    ["provider", "base_url", "api", "api_key", "model", "utility_model"];

const COUNT: Shape = Integer(0, u32::MAX as u64);

table! {
    /// The settings in effect.
    Settings {
        /// The provider's id, from the catalog or `[providers]`. Unset, it follows `base_url` or the
        /// key that is at hand.
        provider: Option<String> = None, Shape::Id, Replace, Trust::Consent;
        /// The model's id, or an alias. Unset, it is the provider's default.
        model: Option<String> = None, Text, Replace, Trust::Consent;
        /// The API's base URL. Unset, it is the provider's.
        base_url: Option<String> = None, Url, Replace, Trust::Consent;
        /// The wire API. Unset, it is the provider's, or `chat` for an unknown host.
        api: Option<Api> = None, Choice(Api::NAMES), Replace, Trust::Consent;
        /// A key for the endpoint that the same file names.
        api_key: Option<Secret> = None, Template, Replace, Trust::Consent;
        /// The model that writes summaries for compaction. Unset, it is `model`.
        utility_model: Option<String> = None, Text, Replace, Trust::Consent;
        /// The provider of `utility_model`. Unset, it is the one in use.
        utility_provider: Option<String> = None, Shape::Id, Replace, Trust::Consent;
        /// Models that take over, in order, while the one in use is failing.
        fallback: Vec<Fallback> = Vec::new(), Fallback::SHAPE, Append, Trust::Consent;
        /// How deeply the model reasons.
        reasoning_effort: Effort = Effort::High, Choice(Effort::NAMES), Replace, Trust::Consent;
        /// The sampling temperature. Unset, none is sent.
        temperature: Option<f64> = None, Number(0.0, 2.0), Replace, Trust::Consent;
        /// The most tokens in one reply, reasoning included. Unset, it depends on the provider and model.
        max_output_tokens: Option<u64> = None, Integer(1, 2_000_000), Replace, Trust::Consent;
        /// `auto` keeps the prompt's cache warm, or asks for the long lifetime, when that is cheaper.
        cache_lifetime: CacheLifetime = CacheLifetime::Auto, Choice(CacheLifetime::NAMES), Replace, Trust::Consent;
        /// How long a rate limit or an outage is waited out. 0 tries nothing again.
        retry_for_sec: u64 = 3600, COUNT, Replace, Trust::Consent;
        /// Whether replies are streamed.
        stream: bool = true, Bool, Replace, Trust::Consent;
        /// A reply that is silent for this many seconds is asked for again. Unset, it depends on the
        /// provider.
        idle_timeout_sec: Option<u64> = None, Integer(1, 86_400), Replace, Trust::Consent;
        /// The window in tokens, unless the server or catalog reports less. Unset and unknown, it
        /// is 128,000.
        context_window: Option<u64> = None, Integer(1000, 2_000_000), Replace, Trust::Window;
        /// The most requests to the model for one prompt; 0 is no limit. Unset, it is 1,000 in `auto`, `on-failure` and `yolo`, and 40 in the other modes.
        max_turns: Option<u32> = None, Integer(0, u32::MAX as u64), Replace, Trust::Turns;
        /// A prompt asks before it passes this many dollars, or two million tokens for each where the price is unknown; 0 is no limit. Unset, it is 25, unless you have set `max_turns` or a budget.
        max_prompt_cost_usd: Option<f64> = None, Number(0.0, f64::MAX), Replace, Trust::PromptCost;
        /// No request starts once the session has cost this many dollars.
        max_session_cost_usd: Option<f64> = None, Number(0.0, f64::MAX), Replace, Trust::Lower;
        /// No request starts once the session has used this many tokens.
        max_session_tokens: Option<u64> = None, Integer(0, u64::MAX), Replace, Trust::Lower;
        /// Whether the footer shows the cost.
        display_cost: bool = true, Bool, Replace, Trust::Always;
        /// The keys that edit a prompt in the terminal UI.
        editor_mode: EditorMode = EditorMode::Emacs, Choice(EditorMode::NAMES), Replace, Trust::Always;
        /// Whether the terminal's title shows the session's state.
        terminal_title: bool = true, Bool, Replace, Trust::Always;
        /// Whether the terminal is asked for a desktop notification when you are elsewhere.
        terminal_notifications: bool = true, Bool, Replace, Trust::Always;
        /// What runs without asking.
        mode: Mode = Mode::Manual, Choice(Mode::NAMES), Replace, Trust::Mode;
        /// Refuses the `yolo` mode, and the `auto` modes with the sandbox off.
        disable_dangerous_trust: bool = false, Bool, Replace, Trust::Latch;
        /// If set, the only tools that are offered or run.
        allowed_tools: Option<Vec<String>> = None, List(&Text), Replace, Trust::Subset;
        /// A longer tool result keeps its head and tail, and is saved whole. 0 means no limit.
        tool_result_max_chars: usize = 12_000, COUNT, Replace, Trust::OutputLimit;
        /// How many recent prompts compaction keeps word for word.
        compact_keep_user_turns: usize = 4, COUNT, Replace, Trust::Consent;
        /// Compaction shortens older tool results to this. 0 leaves them whole.
        compact_tool_body_max_chars: usize = 800, COUNT, Replace, Trust::Consent;
        /// Leaves recall, memory and the list of skills out of the prompt.
        poor_mode: bool = false, Bool, Replace, Trust::Consent;
        /// Repairs installed skill packs in the background, once a day at most.
        ecosystem_auto_ensure: bool = true, Bool, Replace, Trust::Consent;
        /// The lint to run after the model has changed files. `true` finds the project's own.
        auto_lint: Check = Check::Off, Shape::Switch, Replace, Trust::Consent;
        /// The tests to run after the model has changed files. `true` finds the project's own.
        auto_test: Check = Check::Off, Shape::Switch, Replace, Trust::Consent;
        /// `true` adds search by meaning, and `false` builds no index. Unset, search is by keyword.
        indexing: Option<bool> = None, Bool, Replace, Trust::Only(false);
        /// Text added to the system prompt, about the code.
        developer_instructions: Option<String> = None, Shape::Prose, Replace, Trust::Consent;
        /// Text added to the system prompt, about the user's preferences.
        user_instructions: Option<String> = None, Shape::Prose, Replace, Trust::Consent;
        /// The directory to work in. It must exist.
        cwd: Option<PathBuf> = None, Path, Replace, Trust::Consent;
        /// Whether any hook runs. In another product's file, it covers only that product's hooks.
        hooks_enabled: bool = true, Bool, Replace, Trust::Consent;
        /// The other products whose settings files are read.
        read_settings_of: Vec<Product> = Product::ALL.to_vec(),
            List(&Choice(Product::NAMES)), Replace, Trust::Never;
        /// Where `nur update` finds its manifest. Unset, it is the one built in, if any.
        update_url: Option<String> = None, Url, Replace, Trust::Never;
        /// Short names for models.
        model_aliases: BTreeMap<String, String> = BTreeMap::new(), Text, ByName, Trust::Consent;
        /// Providers of your own, and changes to those in the catalog.
        providers: BTreeMap<String, Provider> = BTreeMap::new(), Provider::SHAPE, ByName, Trust::Consent;
        /// Prices by model, in dollars per million tokens.
        pricing: BTreeMap<String, Price> = BTreeMap::new(), Price::SHAPE, ByName, Trust::Consent;
        /// MCP servers. A later one replaces its namesake whole.
        mcp_servers: BTreeMap<String, McpServer> = BTreeMap::new(), McpServer::SHAPE, ByName, Trust::Consent;
        /// Commands, scripts and requests that run on events.
        hooks: Vec<Hook> = Vec::new(), Hook::SHAPE, Append, Trust::Consent;
    }
    tables {
        permissions: Permissions,
        sandbox: Sandbox,
        shell_environment: ShellEnvironment,
        output_limits: OutputLimits,
        web_search: WebSearch,
        browser: Browser,
        embeddings: Embeddings,
        skills: Skills,
    }
}

table! {
    /// `[permissions]`. Approvals that the user saved are part of `allow`.
    Permissions in permissions {
        /// Calls that run without asking, as `tool` or `tool:glob`.
        allow: Vec<Rule> = Vec::new(), Shape::Rule, Append, Trust::Consent;
        /// Calls that always ask.
        ask: Vec<Rule> = Vec::new(), Shape::Rule, Append, Trust::Always;
        /// Calls that never run.
        deny: Vec<Rule> = Vec::new(), Shape::Rule, Append, Trust::Always;
        /// Commands that run without asking, each as its exact text.
        allowed_commands: Vec<Rule> = Vec::new(), Text, Append, Trust::Consent;
        /// Commands that never run, each as its first words.
        denied_commands: Vec<Rule> = Vec::new(), Text, Append, Trust::Always;
        /// Runs sandboxed commands without asking in `manual`, `accept-edits` and `auto-edit`.
        bash_auto_approve: bool = false, Bool, Replace, Trust::Only(false);
    }
}

table! {
    /// `[sandbox]`. Paths are absolute.
    Sandbox in sandbox {
        /// Whether commands run in the sandbox.
        enabled: bool = true, Bool, Replace, Trust::Only(true);
        /// Lets commands reach every host without asking.
        network: bool = false, Bool, Replace, Trust::Only(false);
        /// More paths that commands may write to.
        writable: Vec<PathBuf> = Vec::new(), Path, Append, Trust::Consent;
        /// More paths that commands cannot see.
        hidden: Vec<PathBuf> = Vec::new(), Path, Append, Trust::Always;
        /// Patterns of commands that ask at once to run outside the sandbox. Unset, they are
        /// `git push`, `pull` and `fetch`, a signed commit, `gh` and `docker`.
        outside: Option<Vec<String>> = None, List(&Text), Replace, Trust::Consent;
    }
}

table! {
    /// `[shell_environment]`: the variables that children get.
    ShellEnvironment in shell_environment {
        /// Keeps the variables that match `*KEY*`, `*TOKEN*` and `*SECRET*`.
        ignore_default_excludes: bool = false, Bool, Replace, Trust::Consent;
        /// More patterns of variables to drop, in any letter case.
        exclude_patterns: Vec<String> = Vec::new(), List(&Text), Replace, Trust::Consent;
        /// Variables to set, after the filter.
        set_vars: BTreeMap<String, String> = BTreeMap::new(), Template, ByName, Trust::Consent;
        /// Variables to set for commands and hooks, and not for MCP servers.
        command_vars: BTreeMap<String, String> = BTreeMap::new(), Template, ByName, Trust::Consent;
        /// Whether commands get what your shell's start-up files set up.
        startup_files: bool = true, Bool, Replace, Trust::Only(false);
    }
}

table! {
    /// `[output_limits]`, in characters. An unset class has `tool_result_max_chars`; 0 is no limit.
    OutputLimits in output_limits {
        /// The limit on what is read from a file.
        read: Option<usize> = Some(40_000), COUNT, Replace, Trust::OutputLimit;
        /// The limit on a subagent's answer.
        subagent: Option<usize> = Some(80_000), COUNT, Replace, Trust::OutputLimit;
        /// The limit on a command's output.
        shell: Option<usize> = None, COUNT, Replace, Trust::OutputLimit;
        /// The limit on a web page or search.
        web: Option<usize> = None, COUNT, Replace, Trust::OutputLimit;
        /// The limit on a search of the code.
        search: Option<usize> = None, COUNT, Replace, Trust::OutputLimit;
        /// The limit on a list of files.
        list: Option<usize> = None, COUNT, Replace, Trust::OutputLimit;
        /// The limit on any other result.
        other: Option<usize> = None, COUNT, Replace, Trust::OutputLimit;
    }
}

table! {
    /// `[web_search]`.
    WebSearch in web_search {
        /// The search service. Unset, it is SearXNG if `url` is set, else DuckDuckGo.
        backend: Option<SearchBackend> = None, Choice(SearchBackend::NAMES), Replace, Trust::Consent;
        /// The service's address, which SearXNG needs.
        url: Option<String> = None, Url, Replace, Trust::Consent;
        /// The key for Brave or Tavily.
        api_key: Option<Secret> = None, Template, Replace, Trust::Consent;
    }
}

table! {
    /// `[browser]`.
    Browser in browser {
        /// The Chromium program. Unset, it is found on `PATH`.
        executable: Option<String> = None, Template, Replace, Trust::Consent;
        /// The debugging address of a running browser, to use in place of a fresh profile.
        attach: Option<String> = None, Template, Replace, Trust::Consent;
        /// Whether a browser that nur starts has no window.
        headless: bool = true, Bool, Replace, Trust::Consent;
    }
}

table! {
    /// `[embeddings]`: what `indexing = true` uses.
    Embeddings in embeddings {
        /// An OpenAI-compatible endpoint that is sent the code. Unset, a local model is used.
        base_url: Option<String> = None, Url, Replace, Trust::Consent;
        /// The endpoint's model, or the local one's name or folder.
        model: Option<String> = None, Text, Replace, Trust::Consent;
        /// The endpoint's key.
        api_key: Option<Secret> = None, Template, Replace, Trust::Consent;
    }
}

table! {
    /// `[skills]`.
    Skills in skills {
        /// Skills that are not offered. `/skills activate` and `/skills deactivate` override it.
        inactive: Vec<String> = Vec::new(), Text, Append, Trust::Consent;
    }
}

/// What `max_prompt_cost_usd` is when it applies and is unset.
pub const DEFAULT_PROMPT_COST_USD: f64 = 25.0;

impl Settings {
    /// `max_turns`, or its default in `mode`. 0 is no limit.
    pub fn turn_limit(&self, mode: Mode) -> u32 {
        self.max_turns.unwrap_or(if matches!(mode, Mode::Auto | Mode::OnFailure | Mode::Yolo) {
            1000
        } else {
            40
        })
    }

    /// The model that `name` stands for: its alias's target, else itself.
    pub fn resolve_alias<'a>(&'a self, name: &'a str) -> &'a str {
        self.model_aliases.get(name).map_or(name, String::as_str)
    }

    /// Whether `disable_dangerous_trust` refuses `mode`, as one that runs anything unasked and unconfined.
    pub fn refuses(&self, mode: Mode) -> bool {
        let is_unconfined_auto = matches!(mode, Mode::Auto | Mode::OnFailure) && !self.sandbox.enabled;
        self.disable_dangerous_trust && (mode == Mode::Yolo || is_unconfined_auto)
    }

    /// The hooks that may run.
    pub fn active_hooks(&self) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(|hook| self.hooks_enabled && hook.enabled)
    }
}
