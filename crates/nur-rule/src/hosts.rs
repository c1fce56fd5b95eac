//! Named groups of hosts, which a rule spells `net:@NAME`.

/// The group that holds all the others.
pub const ALL_PACKAGES: &str = "packages";

/// The public registries of one ecosystem, and the hosts that they send downloads to. None of them
/// is a general file host, such as a forge.
#[derive(Debug, PartialEq, Eq)]
pub struct HostGroup {
    pub name: &'static str,
    pub hosts: &'static [&'static str],
    /// Files at the top of a project that uses it. `*` at the start stands for any name.
    pub manifests: &'static [&'static str],
}

pub const HOST_GROUPS: &[HostGroup] = &[
    HostGroup {
        name: "npm",
        hosts: &[
            "registry.npmjs.org",
            "registry.npmjs.com",
            "registry.yarnpkg.com",
            "repo.yarnpkg.com",
            "jsr.io",
            "npm.jsr.io",
        ],
        manifests: &["package.json", "deno.json"],
    },
    HostGroup {
        name: "pypi",
        hosts: &["pypi.org", "pypi.python.org", "files.pythonhosted.org"],
        manifests: &["pyproject.toml", "requirements.txt", "setup.py", "Pipfile"],
    },
    HostGroup {
        name: "crates",
        hosts: &["crates.io", "index.crates.io", "static.crates.io"],
        manifests: &["Cargo.toml"],
    },
    HostGroup { name: "go", hosts: &["proxy.golang.org", "sum.golang.org"], manifests: &["go.mod"] },
    HostGroup {
        name: "maven",
        hosts: &[
            "repo.maven.apache.org",
            "repo1.maven.org",
            "plugins.gradle.org",
            "plugins-artifacts.gradle.org",
            "services.gradle.org",
            "maven.google.com",
        ],
        manifests: &[
            "pom.xml",
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
            "build.sbt",
        ],
    },
    HostGroup {
        name: "rubygems",
        hosts: &["rubygems.org", "index.rubygems.org"],
        manifests: &["Gemfile", "*.gemspec"],
    },
    HostGroup {
        name: "nuget",
        hosts: &["api.nuget.org", "globalcdn.nuget.org"],
        manifests: &["*.csproj", "*.fsproj", "*.sln"],
    },
    HostGroup {
        name: "packagist",
        hosts: &["packagist.org", "repo.packagist.org"],
        manifests: &["composer.json"],
    },
    HostGroup {
        name: "conda",
        hosts: &["conda.anaconda.org", "repo.anaconda.com"],
        manifests: &["environment.yml", "pixi.toml"],
    },
    HostGroup { name: "hex", hosts: &["repo.hex.pm", "builds.hex.pm"], manifests: &["mix.exs"] },
    HostGroup { name: "pub", hosts: &["pub.dev"], manifests: &["pubspec.yaml"] },
];

impl HostGroup {
    /// The group of a host, whose name is in lower case.
    pub fn of_host(host: &str) -> Option<&'static Self> {
        HOST_GROUPS.iter().find(|group| group.hosts.contains(&host))
    }

    /// The group that a project uses if it has a file of this name.
    pub fn of_manifest(file: &str) -> Option<&'static Self> {
        let matches = |name: &&str| name.strip_prefix('*').map_or(*name == file, |end| file.ends_with(end));
        HOST_GROUPS.iter().find(|group| group.manifests.iter().any(matches))
    }

    /// Whether `@NAME` in a rule stands for this group.
    pub fn is_named(&self, name: &str) -> bool {
        [self.name, ALL_PACKAGES].iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

pub(crate) fn group_names() -> String {
    let names = HOST_GROUPS.iter().map(|group| group.name).chain([ALL_PACKAGES]);
    names.map(|name| format!("@{name}")).collect::<Vec<_>>().join(", ")
}
