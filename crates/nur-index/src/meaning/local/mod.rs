//! A sentence encoder that runs in this process.

mod bert;
mod matrix;
mod vocabulary;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use self::{bert::Bert, vocabulary::Vocabulary};
use crate::{Embedder, Error, Model, Result, at, parallel};

pub(super) const FILES: [&str; 3] = ["config.json", "vocab.txt", "model.safetensors"];
/// The length that these models are trained on. The start of a chunk says what it is.
const MAX_TOKENS: usize = 128;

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
        let encode = |text: &String| self.bert.encode(&self.vocabulary.tokens(text, limit));
        // The other half of the cores is left for the person's own work.
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let shares: Vec<_> = texts.chunks(texts.len().div_ceil(threads).max(1)).collect();
        Ok(parallel::map(&shares, |share| Vec::from_iter(share.iter().map(encode))).concat())
    }
}
