//! A new version of every crate.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use semver::Version;
use toml_edit::{DocumentMut, Item};

use crate::shell::{cargo, metadata, root, run};

const LICENSES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

#[derive(clap::Args)]
pub(crate) struct Release {
    /// The version to set; without it, the present one
    version: Option<Version>,
    /// Do not build each package to check it
    #[arg(long, conflicts_with = "publish")]
    no_verify: bool,
    /// Upload the libraries to crates.io; the version must be committed
    #[arg(long)]
    publish: bool,
}

pub(crate) struct Package {
    pub name: String,
    version: String,
    target_directory: PathBuf,
}

impl Package {
    pub(crate) fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    pub(crate) fn archive(&self) -> PathBuf {
        self.target_directory.join(format!("package/{}.crate", self.stem()))
    }
}

impl Release {
    pub(crate) fn run(self) -> Result<()> {
        let version = self.version.map_or_else(version, |version| Ok(version.to_string()))?;
        let changelog = fs::read_to_string(root().join("CHANGELOG.md"))?;
        check_changelog(&changelog, &version)?;
        let path = root().join("Cargo.toml");
        fs::write(&path, with_version(&fs::read_to_string(&path)?, &version)?)?;
        run(&mut cargo(&["update", "--workspace"]))?;

        let mut packages = packages()?;
        if self.publish {
            // On crates.io, the name `nur` is another project's.
            packages.retain(|package| package.name != "nur");
            return run(cargo(&["publish"]).args(selection(&packages)));
        }
        package(&packages, if self.no_verify { &["--no-verify"] } else { &[] })?;
        println!("Packaged {} crates at {version} in target/package. Nothing was published.", packages.len());
        Ok(())
    }
}

/// The workspace's version.
pub(crate) fn version() -> Result<String> {
    let nur = packages()?.into_iter().find(|package| package.name == "nur");
    Ok(nur.context("the workspace has no nur")?.version)
}

/// The crates that are for publishing.
pub(crate) fn packages() -> Result<Vec<Package>> {
    let metadata = metadata(&["--no-deps"])?;
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    let all = metadata["packages"].as_array().into_iter().flatten();
    Ok((all.filter(|package| package["publish"].is_null()))
        .map(|package| Package {
            name: text(&package["name"]),
            version: text(&package["version"]),
            target_directory: text(&metadata["target_directory"]).into(),
        })
        .collect())
}

/// Cargo takes them in dependency order, and resolves each against those before it.
pub(crate) fn package(packages: &[Package], args: &[&str]) -> Result<()> {
    for license in LICENSES {
        for package in packages {
            let link = root().join("crates").join(&package.name).join(license);
            ensure!(
                link.exists(),
                "{0} lacks a licence; add it with `ln -s ../../{license} crates/{0}/`",
                package.name
            );
        }
    }
    run(cargo(&["package", "--allow-dirty"]).args(args).args(selection(packages)))
}

fn selection(packages: &[Package]) -> impl Iterator<Item = &str> {
    packages.iter().flat_map(|package| ["--package", &package.name])
}

fn check_changelog(changelog: &str, version: &str) -> Result<()> {
    let mut lines = changelog.lines().map(str::trim).skip_while(|line| !line.starts_with("## "));
    let newest = lines.next().and_then(|heading| heading.split_whitespace().nth(1));
    ensure!(newest == Some(version), "the first section of CHANGELOG.md must be `## {version}`");
    let mut section = lines.take_while(|line| !line.starts_with("## "));
    ensure!(section.any(|line| line.starts_with("- ")), "CHANGELOG.md lists no change under {version}");
    Ok(())
}

/// Sets the workspace's version, and the one that its crates ask of each other.
fn with_version(manifest: &str, version: &str) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    let set = |item: &mut Item| {
        if let Some(value) = item.as_value_mut() {
            let decor = value.decor().clone();
            *value = version.into();
            *value.decor_mut() = decor;
        }
    };
    set(&mut manifest["workspace"]["package"]["version"]);
    let dependencies = manifest["workspace"]["dependencies"].as_table_mut().context("no dependencies")?;
    for (_, dependency) in dependencies.iter_mut() {
        if dependency.get("path").is_some() && dependency.get("version").is_some() {
            set(&mut dependency["version"]);
        }
    }
    Ok(manifest.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_changelog_must_open_with_the_changes_of_this_version() {
        for (changelog, is_ready) in [
            ("# Changelog\r\n\r\n## 1.2.0 (today)\r\n\r\n- New\r\n", true),
            ("## Unreleased\n- New\n## 1.2.0\n- Old\n", false),
            ("## 1.2.0\n\n## 1.1.0\n- Old\n", false),
            ("## 1.2.0-rc.1\n- New\n", false),
            ("", false),
        ] {
            assert_eq!(check_changelog(changelog, "1.2.0").is_ok(), is_ready, "{changelog}");
        }
    }

    #[test]
    fn only_the_versions_of_our_own_crates_change() {
        let manifest = |ours: &str| {
            format!(
                "[workspace.package]\nversion = \"{ours}\" # ours\n[workspace.dependencies]\n\
                 a = {{ path = \"a\", version = \"{ours}\" }}\nb = {{ path = \"b\" }}\n\
                 c = {{ version = \"0.1.0\" }}\nd = \"0.1.0\"\n"
            )
        };
        assert_eq!(with_version(&manifest("0.1.0"), "0.2.0").unwrap(), manifest("0.2.0"));
    }
}
