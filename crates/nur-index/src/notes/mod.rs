//! A file of notes that people may edit, and recall from it.

mod format;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    Error, Model, Result, at, fingerprint,
    keywords::{self, Builder, Keywords},
    meaning::Meaning,
    ranking,
    store::{self, Store},
};

const MAX_NOTE_CHARS: usize = 10_000;
/// A note that scores less than this share of the best is beside the point.
const NEAR_THE_BEST: f32 = 0.5;
/// Enough to load a model from disk and embed a few new notes.
const EMBEDDING_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// When it was made, unless someone wrote otherwise.
    pub heading: String,
    pub text: String,
    /// `None` for a note that holds everywhere.
    pub project: Option<String>,
}

#[derive(Clone)]
pub struct NotesOptions {
    pub file: PathBuf,
    /// A folder for the index of this file alone.
    pub store: PathBuf,
    /// Notes of any other project are out of sight.
    pub project: PathBuf,
    /// Adds recall by meaning.
    pub model: Option<Model>,
}

/// The notes of one project, and the global ones. Every call reads the file as it is then.
pub struct Notes {
    file: PathBuf,
    store: Store,
    project: String,
    meaning: Option<Meaning>,
}

impl Notes {
    /// Touches no file yet.
    pub fn new(NotesOptions { file, store, project, model }: NotesOptions) -> Self {
        Self {
            file,
            project: format::project_name(&project),
            meaning: model.map(|model| Meaning::new(model, &store)),
            store: Store { folder: store, extension: "words".into() },
        }
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Note>> {
        Ok(self.read()?.into_iter().filter(|note| self.is_in_sight(note)).collect())
    }

    /// Returns false, and adds nothing, if the same note is there already.
    pub fn add(&self, text: &str, global: bool) -> Result<bool> {
        let text = text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        if !(1..=MAX_NOTE_CHARS).contains(&text.chars().count()) {
            return Err(Error::Note(format!("a note has from 1 to {MAX_NOTE_CHARS} characters")));
        }
        let _turn = self.lock()?;
        if self.list()?.iter().any(|note| note.text == text && (note.project.is_none() || !global)) {
            return Ok(false);
        }
        let heading = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string();
        let section =
            format::render(&Note { heading, text, project: (!global).then(|| self.project.clone()) });
        let append = || {
            let mut file = File::options().append(true).create(true).open(&self.file)?;
            let gap = if file.metadata()?.len() == 0 { "" } else { "\n" };
            file.write_all(format!("{gap}{section}").as_bytes())
        };
        append().map(|()| true).map_err(at(&self.file))
    }

    /// Deletes the note that has this number in [`list`](Self::list), counting from 1.
    pub fn forget(&self, number: usize) -> Result<Note> {
        self.rewrite(number, |_| String::new())
    }

    /// Lets every project see the note that has this number.
    pub fn make_global(&self, number: usize) -> Result<Note> {
        self.rewrite(number, format::without_scope)
    }

    /// The notes that bear on `query`, best first.
    pub fn recall(&self, query: &str, limit: usize) -> Result<Vec<Note>> {
        let notes = self.read()?;
        let eligible: Vec<_> = notes.iter().map(|note| self.is_in_sight(note)).collect();
        if !eligible.contains(&true) {
            return Ok(Vec::new());
        }
        let mut scores = keywords::scores(&[&self.keywords(&notes)?], &eligible, query);
        if let Some(similarities) = self.similarities(&notes, query) {
            ranking::fuse_related(&mut scores, &similarities);
        }
        let best = ranking::best(&scores, limit);
        let relevant = best.iter().filter(|&&note| scores[note] >= scores[best[0]] * NEAR_THE_BEST);
        Ok(relevant.map(|&note| notes[note].clone()).collect())
    }

    fn is_in_sight(&self, note: &Note) -> bool {
        note.project.as_ref().is_none_or(|project| Path::new(project) == Path::new(&self.project))
    }

    fn read(&self) -> Result<Vec<Note>> {
        let bytes = match fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(at(&self.file))?,
        };
        Ok(format::parse(&String::from_utf8_lossy(&bytes)).into_iter().map(|(note, _)| note).collect())
    }

    /// The stored index if it is of these very notes, else a new one in its place.
    fn keywords(&self, notes: &[Note]) -> Result<Keywords> {
        let version = fingerprint(notes.iter().flat_map(|note| [&note.text, "\0"]).collect::<String>());
        for (path, (of, keywords)) in self.store.load::<(u64, Keywords)>()? {
            if of == version {
                return Ok(keywords);
            }
            store::discard(&path);
        }
        let mut builder = Builder::default();
        notes.iter().for_each(|note| builder.add([(note.text.as_str(), 1)]));
        let keywords = builder.finish();
        self.store.save(&(version, &keywords)).map(|_| keywords)
    }

    /// `None` until the model and the vectors are ready.
    fn similarities(&self, notes: &[Note], query: &str) -> Option<Vec<Option<f32>>> {
        let meaning = self.meaning.as_ref()?;
        let key = |note: &Note| self.is_in_sight(note).then(|| fingerprint(&note.text));
        let wanted = notes.iter().filter_map(|note| Some((key(note)?, note.text.clone())));
        if meaning.fill(wanted, |text| Box::new(|| Some(text))) {
            meaning.wait(EMBEDDING_TIMEOUT);
        }
        Some(meaning.similarities(&meaning.embed_query(query).ok()?, notes.iter().map(key)))
    }

    /// Replaces one note's part of the file, and leaves every other byte as it is.
    fn rewrite(&self, number: usize, change: impl FnOnce(&str) -> String) -> Result<Note> {
        let missing = || Error::Note(format!("there is no note {number}"));
        let _turn = self.lock()?;
        let mut text = match fs::read_to_string(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(missing()),
            read => read.map_err(at(&self.file))?,
        };
        let mut in_sight = format::parse(&text).into_iter().filter(|(note, _)| self.is_in_sight(note));
        let (note, span) = number.checked_sub(1).and_then(|index| in_sight.nth(index)).ok_or_else(missing)?;
        text.replace_range(span.clone(), &change(&text[span]));
        replace(&self.file, &text).map(|()| note).map_err(at(&self.file))
    }

    /// Writers take turns by the folder, since the file itself gets replaced.
    fn lock(&self) -> Result<File> {
        let folder = self.file.with_file_name(".");
        File::open(&folder).and_then(|turn| turn.lock().map(|()| turn)).map_err(at(&folder))
    }
}

/// At once, through a link, and with the same mode.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    nur_fs::Replacement::of(&path.canonicalize()?).keep_mode().durable().write(text)
}
