//! Replaces a program with its newest signed release.
//!
//! Trust comes from one minisign key, never from the server. The key signs a manifest, which holds
//! the version and each archive's size and SHA-256. So a mirror, a redirect or plain HTTP can
//! withhold an update, but can neither alter one nor bring back an older version.
//!
//! The new program is written beside the old one, and must run and report the promised version.
//! Only then does one rename put it in place, so a failure or a kill at any point leaves a whole,
//! working program.
//!
//! See `examples/update_program.rs`.

mod daily;
mod download;
mod error;
mod installer;
mod manifest;
mod swap;

use std::{cmp::Ordering, path::PathBuf};

pub use daily::Daily;
use download::Downloader;
pub use error::Error;
pub use installer::Installer;
use manifest::Manifest;
pub use semver::Version;
use swap::Installed;

#[derive(Clone, Debug)]
pub struct Updater {
    /// The file to replace. Given `--version`, it prints a line that ends in its version.
    pub program: PathBuf,
    /// The signature is at the same address, with `.minisig` added to the path.
    pub manifest_url: String,
    /// A minisign public key, in Base64.
    pub public_key: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    UpToDate(Version),
    Updated { from: Version, to: Version },
}

impl Updater {
    /// Dropping the future leaves either the old program or the new one.
    pub async fn update(&self) -> Result<Outcome, Error> {
        let installed = Installed::lock(&self.program)?;
        // The file's version and not the caller's, since another process may have updated it.
        let from = installed.version().await?;
        let downloader = Downloader::new(&self.manifest_url)?;
        let (text, signature) = downloader.manifest().await?;
        let manifest = Manifest::verify(&text, &signature, &self.public_key)?;
        let to = manifest.version.clone();
        match to.cmp_precedence(&from) {
            Ordering::Less => Err(Error::Older { offered: to, installed: from }),
            Ordering::Equal => Ok(Outcome::UpToDate(from)),
            Ordering::Greater => {
                let archive = downloader.archive(manifest.archive()?, installed.scratch_file()?).await?;
                installed.replace(archive, &to).await?;
                Ok(Outcome::Updated { from, to })
            }
        }
    }
}
