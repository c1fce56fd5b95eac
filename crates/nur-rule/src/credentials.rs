//! Names that an agent must not read unasked.

const SAMPLE_SUFFIXES: &[&str] = &["pub", "example", "sample", "template", "dist", "defaults", "schema"];
const KEY_NAMES: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const KEY_EXTENSIONS: &[&str] = &["pem", "key", "p12", "pfx", "ppk", "jks", "keystore", "env"];
const CREDENTIAL_NAMES: &[&str] = &[".envrc", ".netrc", ".git-credentials", ".pgpass", ".pypirc"];

/// Where programs and other agents keep credentials, by path from the home directory.
pub const HOME_CREDENTIALS: &[&str] = &[
    ".aider.conf.yml",
    ".aws",
    ".azure",
    ".bundle/config",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/backups",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codeium/windsurf/mcp_config.json",
    ".codex/.credentials.json",
    ".codex/auth.json",
    ".codex/config.toml",
    ".composer/auth.json",
    ".continue",
    ".copilot/config.json",
    ".cursor/mcp.json",
    ".databrickscfg",
    ".docker",
    ".fly/config.yml",
    ".gem/credentials",
    ".gemini/.env",
    ".gemini/oauth_creds.json",
    ".gemini/settings.json",
    ".git-credentials",
    ".gnupg",
    ".hex/hex.config",
    ".kaggle",
    ".kube",
    ".local/share/com.vercel.cli",
    ".local/share/crush",
    ".local/share/gem/credentials",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".local/share/uv/credentials",
    ".lurus/settings.json",
    ".m2/settings-security.xml",
    ".muse/auth.json",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".oci",
    ".password-store",
    ".pgpass",
    ".pi/agent/auth.json",
    ".pi/agent/models.json",
    ".pulumi/credentials.json",
    ".pypirc",
    ".qwen/oauth_creds.json",
    ".s3cfg",
    ".sbt/.credentials",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    ".vault-token",
    ".wrangler/config",
    "Library/Application Support/Claude/claude_desktop_config.json",
    "Library/Application Support/com.vercel.cli",
    "Library/Application Support/flux-cli",
    "Library/Keychains",
    "Library/Preferences/netlify",
];

/// The same, by path from `~/.config`.
pub const CONFIG_CREDENTIALS: &[&str] = &[
    ".wrangler/config",
    "Claude/claude_desktop_config.json",
    "composer/auth.json",
    "configstore/firebase-tools.json",
    "containers/auth.json",
    "crush",
    "cursor/auth.json",
    "doctl",
    "flux-cli",
    "gcloud",
    "gh",
    "git/credentials",
    "github-copilot",
    "glab-cli",
    "hcloud",
    "hub",
    "netlify",
    "opencode/opencode.json",
    "opencode/opencode.jsonc",
    "pnpm/auth.ini",
    "pypoetry/auth.toml",
    "rclone",
    "sops/age",
];

/// Settings that builds have to read and that may hold a token, by path from the home directory.
pub const BUILD_SETTINGS: &[&str] = &[
    ".bunfig.toml",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".nuget/NuGet/NuGet.Config",
    ".yarnrc",
    ".yarnrc.yml",
];

/// Whether a file of this name holds secrets wherever it is, as `.env` does and `.env.example` does not.
pub fn is_secret_name(name: &str) -> bool {
    // An editor's backup.
    let name = name.trim_end_matches('~');
    let is = |text: &str, known: &[&str]| known.iter().any(|known| known.eq_ignore_ascii_case(text));
    let starts = |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_variant = (starts(".env-") || starts(".env_"))
        && !name.split(['.', '-', '_']).any(|part| is(part, SAMPLE_SUFFIXES));
    let has_secret_name = starts(".env.")
        || is_variant
        || name.rsplit_once('.').is_some_and(|(_, extension)| is(extension, KEY_EXTENSIONS))
        || KEY_NAMES.iter().any(|key| starts(key))
        || is(name, CREDENTIAL_NAMES);
    has_secret_name && !name.split('.').any(|part| is(part, SAMPLE_SUFFIXES))
}
