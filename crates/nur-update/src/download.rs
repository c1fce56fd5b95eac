//! Fetching, with a cap on every body.

use std::{
    fs::File,
    io::{Seek, Write},
    time::Duration,
};

use ring::digest::{Context, SHA256};
use url::Url;

use crate::{Error, manifest::Archive};

const MAX_MANIFEST_BYTES: u64 = 1 << 20;
const MAX_REDIRECTS: usize = 5;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Downloader {
    client: reqwest::Client,
    manifest: Url,
}

impl Downloader {
    pub(crate) fn new(manifest_url: &str) -> Result<Self, Error> {
        let manifest = Url::parse(manifest_url).map_err(|error| Error::Manifest(error.to_string()))?;
        // Release hosts redirect to their storage, and the signature vouches for what comes back.
        let client = nur_http::builder()
            .redirect(reqwest::redirect::Policy::limited(MAX_REDIRECTS))
            .referer(false)
            .connect_timeout(IDLE_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT)
            .build()
            .map_err(|error| failure(&manifest, error))?;
        Ok(Self { client, manifest })
    }

    /// The manifest and its signature.
    pub(crate) async fn manifest(&self) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let mut signature_url = self.manifest.clone();
        signature_url.set_path(&format!("{}.minisig", self.manifest.path()));
        let mut text = Vec::new();
        let mut signature = Vec::new();
        self.fetch(&self.manifest, MAX_MANIFEST_BYTES, &mut text).await?;
        self.fetch(&signature_url, MAX_MANIFEST_BYTES, &mut signature).await?;
        Ok((text, signature))
    }

    /// Fills `file`, and returns it rewound if it is what the manifest promised.
    pub(crate) async fn archive(&self, archive: &Archive, mut file: File) -> Result<File, Error> {
        let url = self.manifest.join(&archive.file).map_err(|error| Error::Manifest(error.to_string()))?;
        if !self.fetch(&url, archive.size, &mut file).await?.eq_ignore_ascii_case(&archive.sha256) {
            return Err(Error::Checksum(archive.file.clone()));
        }
        file.rewind().map_err(|error| failure(&url, error))?;
        Ok(file)
    }

    /// Returns the body's SHA-256, in hexadecimal.
    async fn fetch(&self, url: &Url, max_bytes: u64, body: &mut impl Write) -> Result<String, Error> {
        let broken = |error| failure(url, nur_http::root_cause(&error));
        let mut response = self.client.get(url.clone()).send().await.map_err(broken)?;
        if !response.status().is_success() {
            return Err(failure(url, format!("the server answered {}", response.status())));
        }
        let mut hash = Context::new(&SHA256);
        let mut size = 0;
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            size += chunk.len() as u64;
            if size > max_bytes {
                return Err(failure(url, format!("it is larger than {max_bytes} bytes")));
            }
            hash.update(&chunk);
            body.write_all(&chunk).map_err(|error| failure(url, error))?;
        }
        Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

/// Leaves out the address's password and query, which may be secrets.
fn failure(url: &Url, cause: impl ToString) -> Error {
    let what = format!("{}{}", url.origin().ascii_serialization(), url.path());
    Error::Fetch { what, cause: cause.to_string() }
}
