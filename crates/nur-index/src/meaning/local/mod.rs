//! A sentence encoder that runs in this process.

mod activation;
mod bert;
#[cfg(target_arch = "x86_64")]
mod integers;
mod lanes;
mod linear;
mod matrix;
mod vocabulary;

use std::{
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    thread,
};

use self::{bert::Bert, vocabulary::Vocabulary};
use crate::{Embedder, Error, Model, Result, at, parallel};

pub(super) const FILES: [&str; 3] = ["config.json", "vocab.txt", "model.safetensors"];
/// The start of a chunk says what it is. With no word twice, more than this finds no more answers.
const MAX_TOKENS: usize = 48;
/// More would push their states out of the processor's cache.
const TEXTS_AT_ONCE: usize = 4;

impl Model {
    /// An uncased BERT sentence encoder, as `config.json`, `vocab.txt` and `model.safetensors` (32-bit floats).
    pub fn in_folder(folder: PathBuf) -> Self {
        Self::new(folder.display().to_string(), move |_| Ok(Box::new(Encoder::load(&folder)?)))
    }
}

pub(super) struct Encoder {
    vocabulary: Vocabulary,
    bert: Bert,
}

impl Encoder {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let [config, words, weights] =
            FILES.map(|name| folder.join(name)).map(|path| fs::read(&path).map_err(at(&path)));
        let unusable = |why| Error::Model(format!("{} is not a usable BERT model: {why}", folder.display()));
        let bert = Bert::load(&config?, &weights?).map_err(unusable)?;
        let vocabulary =
            Vocabulary::new(&String::from_utf8_lossy(&words?), bert.vocabulary_size()).map_err(unusable)?;
        Ok(Self { vocabulary, bert })
    }
}

impl Embedder for Encoder {
    fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let limit = MAX_TOKENS.min(self.bert.max_tokens());
        let encode = |share: &&[String]| {
            let tokens: Vec<_> = share.iter().map(|text| self.vocabulary.tokens(text, limit)).collect();
            tokens.chunks(TEXTS_AT_ONCE).flat_map(|texts| self.bert.encode(texts)).collect::<Vec<_>>()
        };
        // Half of a larger machine is left for the person's own work.
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = cores.div_ceil(2).max(2).min(cores);
        let shares: Vec<_> = texts.chunks(texts.len().div_ceil(threads).max(1)).collect();
        Ok(parallel::map(&shares, encode).concat())
    }
}
