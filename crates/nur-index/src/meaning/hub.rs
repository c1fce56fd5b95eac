//! Models from Hugging Face, kept in the cache that its own clients use.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use reqwest::{Response, Url, header::LOCATION};

use super::{
    http::{Failure, Http, while_trying_to},
    local::{Encoder, FILES},
};
use crate::{Error, Model, Progress, Result};

const MAX_REDIRECTS: usize = 5;
/// Leaves out the small files that come before the weights.
const MIN_REPORTED_BYTES: u64 = 1_000_000;
/// Several times the largest model that is quick enough on a CPU.
const MAX_FILE_BYTES: u64 = 2_000_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Hub {
    /// `None` keeps to the cache.
    pub endpoint: Option<String>,
    pub cache: PathBuf,
}

impl Hub {
    /// Reads `HF_ENDPOINT`, `HF_HUB_OFFLINE`, `HF_HUB_CACHE`, `HF_HOME` and `XDG_CACHE_HOME`.
    pub fn from_variables<'a>(variable: impl Fn(&str) -> Option<&'a str>, user_home: &Path) -> Self {
        let folder = |name| variable(name).map(|path| nur_fs::absolute(path, user_home, Some(user_home)));
        let caches = folder("XDG_CACHE_HOME").unwrap_or_else(|| user_home.join(".cache"));
        let home = folder("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let is_on = |value: &str| ["1", "on", "yes", "true"].iter().any(|on| on.eq_ignore_ascii_case(value));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/');
        Self {
            endpoint: (!variable("HF_HUB_OFFLINE").is_some_and(is_on)).then(|| endpoint.into()),
            cache: folder("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
        }
    }

    /// The folder that has the model's files.
    fn fetch(&self, name: &str, report: &dyn Fn(Progress)) -> Result<PathBuf> {
        let repository = self.cache.join(format!("models--{}", name.replace('/', "--")));
        if let Some(snapshot) = cached(&repository) {
            return Ok(snapshot);
        }
        let offline = || Error::Model(format!("{name} is not in the cache, and HF_HUB_OFFLINE is set"));
        let url = format!("{}/{name}/resolve", self.endpoint.as_ref().ok_or_else(offline)?);
        Http::new()
            .and_then(|http| http.block_on(download(&http, &url, &repository, report)))
            .map_err(while_trying_to(&format!("download {name}")))
    }
}

impl Model {
    /// A model such as `sentence-transformers/all-MiniLM-L6-v2`, downloaded if the cache lacks it.
    /// It must be of the kind that [`Model::in_folder`] reads.
    pub fn from_hub(name: &str, hub: Hub) -> Self {
        let owned = name.to_owned();
        Self::new(name, move |report| Ok(Box::new(Encoder::load(&hub.fetch(&owned, report)?)?)))
    }
}

fn cached(repository: &Path) -> Option<PathBuf> {
    let snapshot =
        repository.join("snapshots").join(fs::read_to_string(repository.join("refs/main")).ok()?.trim());
    FILES.iter().all(|file| snapshot.join(file).is_file()).then_some(snapshot)
}

async fn download(
    http: &Http,
    url: &str,
    repository: &Path,
    report: &dyn Fn(Progress),
) -> std::result::Result<PathBuf, Failure> {
    // The first answer names the commit, and every file then comes from that one.
    let (_, commit) = get(http, &format!("{url}/main/{}", FILES[0])).await?;
    let commit = commit.unwrap_or_else(|| "main".into());
    let snapshot = repository.join("snapshots").join(&commit);
    fs::create_dir_all(&snapshot)?;
    let turn = File::open(&snapshot)?;
    turn.lock()?;
    for file in FILES.into_iter().filter(|file| !snapshot.join(file).is_file()) {
        let (response, _) = get(http, &format!("{url}/{commit}/{file}")).await?;
        let partial = snapshot.join(format!("{file}.incomplete"));
        save(response, &partial, report).await?;
        fs::rename(partial, snapshot.join(file))?;
    }
    fs::create_dir_all(repository.join("refs"))?;
    fs::write(repository.join("refs/main"), commit)?;
    Ok(snapshot)
}

/// Follows redirects, which carry no credential. Also returns the commit, if an answer names it.
async fn get(http: &Http, url: &str) -> std::result::Result<(Response, Option<String>), Failure> {
    let mut url = Url::parse(url)?;
    let mut commit = None;
    for _ in 0..=MAX_REDIRECTS {
        let response = http.client.get(url.clone()).send().await?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let is_hash = |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_ascii_hexdigit());
        commit = commit.or(header("x-repo-commit").filter(is_hash).map(String::from));
        match (response.status(), header(LOCATION.as_str())) {
            (status, Some(next)) if status.is_redirection() => url = url.join(next)?,
            (status, _) if status.is_success() => return Ok((response, commit)),
            (status, _) => return Err(format!("the server answered {status} for {}", url.path()).into()),
        }
    }
    Err("too many redirects".into())
}

async fn save(
    mut response: Response,
    path: &Path,
    report: &dyn Fn(Progress),
) -> std::result::Result<(), Failure> {
    let mut file = File::create(path)?;
    let mut done = 0;
    let total = response.content_length().unwrap_or_default();
    while let Some(bytes) = response.chunk().await? {
        done += bytes.len() as u64;
        if done.max(total) > MAX_FILE_BYTES {
            return Err("a file of the model is over 2 GB".into());
        }
        file.write_all(&bytes)?;
        if done >= MIN_REPORTED_BYTES {
            report(Progress::Downloading { done, total: total.max(done) });
        }
    }
    Ok(file.sync_all()?)
}
