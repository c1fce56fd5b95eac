//! Where each tool keeps its downloads, and how it is told of another place.

use std::{fs, path::PathBuf};

use self::Pointer::{InCacheHome, Property, Variable};
use super::mirror::{EACH_FILE, Seed};
use crate::Options;

pub(super) struct Cache {
    pub(super) name: &'static str,
    pub(super) pointer: Pointer,
    pub(super) default: fn(&Options) -> PathBuf,
    /// Files of a project, and words of a command, that show the tool is in use.
    pub(super) signs: &'static [&'static str],
    /// What a mirror starts with. `*` at the end of a part stands for any rest of its name.
    pub(super) parts: &'static [(&'static str, Seed)],
}

#[derive(Clone, Copy)]
pub(super) enum Pointer {
    Variable(&'static str),
    /// A system property of the JVM.
    Property(&'static str),
    /// The tool follows `XDG_CACHE_HOME`, below which the cache has its name.
    InCacheHome,
}

pub(super) const PNPM: &str = "pnpm";
pub(super) const XDG: &str = "xdg";
const MAVEN: &[&str] = &["pom.xml", "mvn", "mvnw"];
const RUBY: &[&str] = &["Gemfile.lock", "bundle", "gem", "rake", "ruby"];
const YARN: &[&str] = &["yarn.lock", "yarn", "yarnpkg"];
const GO: &[&str] = &["go.mod", "go"];
const PYTHON: &[&str] = &["pyproject.toml", "requirements.txt", "setup.py", "pip", "pip3", "uv", "uvx"];

pub(super) const CACHES: &[Cache] = &[
    Cache {
        name: XDG,
        pointer: Variable("XDG_CACHE_HOME"),
        default: |o| o.home.join(".cache"),
        signs: &[],
        parts: &[],
    },
    Cache {
        name: "cargo",
        pointer: Variable("CARGO_HOME"),
        default: |o| o.home.join(".cargo"),
        signs: &["Cargo.toml", "cargo"],
        parts: &[
            ("config", Seed::Link(0)),
            ("config.toml", Seed::Link(0)),
            ("registry/index", Seed::Copy),
            ("registry/cache", EACH_FILE),
            ("registry/src", Seed::Link(2)),
            ("git/db", Seed::Copy),
        ],
    },
    Cache { name: "go", pointer: Variable("GOPATH"), default: |o| o.home.join("go"), signs: &[], parts: &[] },
    Cache {
        name: "go-mod",
        pointer: Variable("GOMODCACHE"),
        default: |o| o.dir_or_home("GOPATH", "go").join("pkg/mod"),
        signs: GO,
        parts: &[("cache/download", EACH_FILE)],
    },
    Cache {
        name: "go-build",
        pointer: Variable("GOCACHE"),
        default: |o| in_cache_home(o, "go-build"),
        signs: GO,
        parts: &[("*", EACH_FILE)],
    },
    Cache {
        name: "npm",
        pointer: Variable("npm_config_cache"),
        default: |o| o.dir_or_home("NPM_CONFIG_CACHE", ".npm"),
        signs: &["package-lock.json", "npm", "npx"],
        parts: &[("_cacache/content-v*", EACH_FILE), ("_cacache/index-v*", Seed::Copy)],
    },
    Cache {
        name: PNPM,
        pointer: Variable("npm_config_store_dir"),
        default: pnpm_store,
        signs: &["pnpm-lock.yaml", "pnpm"],
        parts: &[("v*", EACH_FILE)],
    },
    Cache {
        name: "pip",
        pointer: Variable("PIP_CACHE_DIR"),
        default: |o| in_cache_home(o, "pip"),
        signs: PYTHON,
        parts: &[("http*", EACH_FILE), ("wheels", EACH_FILE)],
    },
    Cache {
        name: "uv",
        pointer: Variable("UV_CACHE_DIR"),
        default: |o| o.dir_or_home("XDG_CACHE_HOME", ".cache").join("uv"),
        signs: PYTHON,
        parts: &[("archive-v*", EACH_FILE), ("simple-v*", EACH_FILE), ("wheels-v*", EACH_FILE)],
    },
    Cache {
        name: "gradle",
        pointer: Variable("GRADLE_USER_HOME"),
        default: |o| o.home.join(".gradle"),
        signs: &["gradlew", "gradle", "build.gradle", "build.gradle.kts"],
        parts: &[
            ("gradle.properties", Seed::Link(0)),
            ("init.*", Seed::Link(0)),
            ("jdks", Seed::Link(1)),
            ("wrapper/dists", Seed::Link(3)),
            ("caches/modules-2/files-*", EACH_FILE),
            ("caches/modules-2/metadata-*", Seed::Copy),
        ],
    },
    Cache {
        name: "maven",
        pointer: Variable("MAVEN_USER_HOME"),
        default: |o| o.home.join(".m2"),
        signs: MAVEN,
        parts: &[("wrapper/dists", Seed::Link(3))],
    },
    Cache {
        name: "maven-repository",
        pointer: Property("maven.repo.local"),
        default: maven_repository,
        signs: MAVEN,
        parts: &[("*", EACH_FILE)],
    },
    Cache {
        name: "gem",
        pointer: Variable("GEM_HOME"),
        default: |o| o.home.join(".gem"),
        signs: RUBY,
        parts: &[
            ("bin", Seed::Link(1)),
            ("bundler/gems", Seed::Link(1)),
            ("extensions", Seed::Link(3)),
            ("gems", Seed::Link(1)),
            ("specifications", Seed::Link(1)),
        ],
    },
    Cache {
        name: "gem-specs",
        pointer: Variable("GEM_SPEC_CACHE"),
        default: |o| o.home.join(".gem/specs"),
        signs: &[],
        parts: &[],
    },
    Cache {
        name: "bundler",
        pointer: Variable("BUNDLE_USER_CACHE"),
        default: |o| o.home.join(".bundle/cache"),
        signs: &[],
        parts: &[],
    },
    Cache {
        name: "nuget",
        pointer: Variable("NUGET_PACKAGES"),
        default: |o| o.home.join(".nuget/packages"),
        signs: &["dotnet"],
        parts: &[("*", Seed::Link(1))],
    },
    Cache {
        name: "nuget-http",
        pointer: Variable("NUGET_HTTP_CACHE_PATH"),
        default: |o| o.home.join(".local/share/NuGet/http-cache"),
        signs: &[],
        parts: &[],
    },
    Cache {
        name: "dotnet",
        pointer: Variable("DOTNET_CLI_HOME"),
        default: |o| o.home.clone(),
        signs: &["dotnet"],
        parts: &[(".nuget/NuGet", Seed::Link(1))],
    },
    Cache {
        name: "bun",
        pointer: Variable("BUN_INSTALL_CACHE_DIR"),
        default: bun_cache,
        signs: &["bun.lock", "bun.lockb", "bun", "bunx"],
        parts: &[("*", Seed::Link(0))],
    },
    Cache {
        name: "yarn",
        pointer: InCacheHome,
        default: |o| in_cache_home(o, "yarn"),
        signs: YARN,
        parts: &[("v*", Seed::Link(1))],
    },
    Cache {
        name: "yarn-berry",
        pointer: Variable("YARN_GLOBAL_FOLDER"),
        default: |o| o.home.join(".yarn/berry"),
        signs: YARN,
        parts: &[("cache", Seed::Link(1))],
    },
    Cache {
        name: "node",
        pointer: InCacheHome,
        default: |o| in_cache_home(o, "node"),
        signs: &["package.json"],
        parts: &[("corepack/v*", Seed::Link(2))],
    },
    Cache {
        name: "ms-playwright",
        pointer: InCacheHome,
        default: |o| in_cache_home(o, "ms-playwright"),
        signs: &["package.json", "playwright", "pytest"],
        parts: &[("*", Seed::Link(0))],
    },
    Cache {
        name: "pre-commit",
        pointer: Variable("PRE_COMMIT_HOME"),
        default: |o| o.dir_or_home("XDG_CACHE_HOME", ".cache").join("pre-commit"),
        signs: &[".pre-commit-config.yaml", "pre-commit"],
        parts: &[("db.db", Seed::Copy)],
    },
];

fn in_cache_home(options: &Options, name: &str) -> PathBuf {
    let default = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    options.dir_or_home("XDG_CACHE_HOME", default).join(name)
}

fn bun_cache(options: &Options) -> PathBuf {
    let default = || options.dir("XDG_CACHE_HOME").unwrap_or_else(|| options.home.clone()).join(".bun");
    options.dir("BUN_INSTALL").unwrap_or_else(default).join("install/cache")
}

fn pnpm_store(options: &Options) -> PathBuf {
    let default = if cfg!(target_os = "macos") { "Library" } else { ".local/share" };
    let home = options.dir("PNPM_HOME");
    home.unwrap_or_else(|| options.dir_or_home("XDG_DATA_HOME", default).join("pnpm")).join("store")
}

fn maven_repository(options: &Options) -> PathBuf {
    let flag = options
        .var("MAVEN_OPTS")
        .and_then(|flags| flags.split(' ').find_map(|it| it.strip_prefix("-Dmaven.repo.local=")));
    let settings = fs::read_to_string(options.home.join(".m2/settings.xml")).unwrap_or_default();
    // Maven's own sample has one in a comment.
    let mut uncommented = settings.split("-->").filter_map(|text| text.split("<!--").next());
    let setting =
        uncommented.find_map(|text| Some(text.split_once("<localRepository>")?.1.split_once('<')?.0));
    let named =
        flag.or(setting).map(|path| path.trim().replace("${user.home}", &options.home.to_string_lossy()));
    named
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .unwrap_or_else(|| options.home.join(".m2/repository"))
}
