//! What a user downloads: archives, checksums, a signed manifest and an install script.

mod archive;
mod index;
mod key;
mod notices;

use std::{env, fs, path::PathBuf};

use anyhow::{Result, bail, ensure};

use crate::{
    release,
    shell::{nur_binary_from, root},
};

#[derive(Default, clap::Args)]
pub(crate) struct Dist {
    /// Where the files will be served; without it, the build has no update_url
    #[arg(long)]
    pub url: Option<String>,
    /// A minisign secret key, whose password, if any, is in NUR_DIST_PASSWORD; without it, a local one
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Only build this platform's archive, for the holder of this key's secret half to sign
    #[arg(long, value_name = "BASE64", conflicts_with_all = ["key", "no_build"])]
    pub public_key: Option<String>,
    /// Only sign the archives that are in the directory already
    #[arg(long)]
    pub no_build: bool,
    /// The directory to fill, in place of target/dist
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl Dist {
    pub(crate) fn run(self) -> Result<()> {
        let out = std::path::absolute(self.out.unwrap_or_else(|| root().join("target/dist")))?;
        let url = self.url.as_deref().map(|url| url.trim().trim_end_matches('/'));
        let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
        ensure!(url.is_none_or(is_web), "--url must start with https:// or http://");
        let version = release::version()?;
        fs::create_dir_all(&out)?;
        if let Some(public_key) = self.public_key {
            let public_key = key::parse_public(&public_key)?;
            return archive::make(&build(url, &public_key)?, &version, &out);
        }
        let key = self.key.map_or_else(key::local, |file| key::load(&file))?;
        if !self.no_build {
            archive::make(&build(url, &key.pk.to_base64())?, &version, &out)?;
        }
        index::write(&out, &version, url, &key)
    }
}

/// Only the binary's own crate reads these variables, so a change to them recompiles no other.
fn build(url: Option<&str>, public_key: &str) -> Result<PathBuf> {
    if env::var_os("NUR_BIN").is_some() {
        println!("NUR_BIN is packed as it is, with no address or key built in by this run.");
    } else if env::var_os("RUSTFLAGS").is_some() {
        bail!("unset RUSTFLAGS: it would replace a flag in .cargo/config.toml that the static binary needs");
    } else if url.is_none() {
        println!("No --url was given, so this build looks for updates only where `update_url` is set.");
    }
    let manifest_url = url.map(|url| format!("{url}/{}", index::MANIFEST)).unwrap_or_default();
    let variables = [("NUR_DIST_URL", manifest_url.as_str()), ("NUR_DIST_KEY", public_key)];
    // Only the last link differs for a static binary, so the flags go to that crate alone.
    let mut arguments = vec!["rustc", "--release", "--package=nur", "--bin=nur"];
    if cfg!(target_os = "linux") {
        arguments.extend(["--", "-Ctarget-feature=+crt-static", "-Crelocation-model=static"]);
    }
    nur_binary_from(&arguments, &variables)
}
