//! The signed description of a release.

use std::{collections::BTreeMap, env::consts};

use minisign_verify::{PublicKey, Signature};
use semver::Version;
use serde::Deserialize;

use crate::Error;

const SCHEMA_VERSION: u64 = 1;

pub(crate) struct Manifest {
    pub version: Version,
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
pub(crate) struct Archive {
    /// Relative to the manifest.
    pub file: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(Deserialize)]
struct Header {
    schema_version: u64,
}

#[derive(Deserialize)]
struct Body {
    version: String,
    archives: BTreeMap<String, Archive>,
}

impl Manifest {
    /// Nothing of `text` is parsed until its signature holds.
    pub(crate) fn verify(text: &[u8], signature: &[u8], public_key: &str) -> Result<Self, Error> {
        Signature::decode(&String::from_utf8_lossy(signature))
            .and_then(|signature| PublicKey::from_base64(public_key)?.verify(text, &signature, false))
            .map_err(|error| Error::Signature(error.to_string()))?;
        let Header { schema_version } = serde_json::from_slice(text).map_err(unusable)?;
        if schema_version > SCHEMA_VERSION {
            return Err(unusable("its format is newer than this program; run the install script again"));
        }
        let Body { version, archives } = serde_json::from_slice(text).map_err(unusable)?;
        Ok(Self { version: version.parse().map_err(unusable)?, archives })
    }

    /// The one for this machine.
    pub(crate) fn archive(&self) -> Result<&Archive, Error> {
        let platform = format!("{}-{}", consts::ARCH, consts::OS);
        let missing = || unusable(format!("{} has no build for {platform}", self.version));
        self.archives.get(&platform).ok_or_else(missing)
    }
}

fn unusable(cause: impl ToString) -> Error {
    Error::Manifest(cause.to_string())
}
