//! Suggestions for the `/command` or `@mention` at the caret.

use nur_editor::Editor;
use nur_protocol::{CommandInfo, Mention, TypedMention};
use nur_text::{Line, Style};

use super::files::Finder;
use crate::{
    background::Replies,
    directories::Directories,
    menu::{Entry, Fuzzy, Menu},
    terminal::{Frame, Key},
};

pub(super) struct Completion {
    pub(super) commands: Vec<CommandInfo>,
    pub(super) mentions: Vec<Mention>,
    directories: Directories,
    finder: Option<Finder>,
    replies: Replies,
    /// The word is the whole name of a file.
    names_file: bool,
    /// What is being completed, from its `/` or `@` to the caret. Empty when nothing is.
    word: String,
    entries: Vec<Entry>,
    /// Files are found on another thread; until then, those of the last word stay on show.
    current: bool,
    menu: Menu,
}

impl Completion {
    pub(super) fn new(replies: Replies) -> Self {
        Self {
            commands: Vec::new(),
            mentions: Vec::new(),
            directories: Directories::default(),
            finder: None,
            replies,
            names_file: false,
            word: String::new(),
            entries: Vec::new(),
            current: true,
            menu: Menu::TOP,
        }
    }

    pub(super) fn set_directories(&mut self, directories: &Directories) {
        if self.directories != *directories {
            self.directories = directories.clone();
            self.finder = None;
        }
    }

    pub(super) fn close(&mut self) {
        self.word.clear();
        self.entries.clear();
    }

    /// Follows an edit.
    pub(super) fn update(&mut self, editor: &Editor) {
        let before = editor.before_caret();
        let word = word_ending(before);
        if word == self.word {
            return;
        }
        let begins = mention_query(&self.word).is_none();
        self.word = word.into();
        self.names_file = false;
        self.menu = Menu::TOP;
        if let Some(query) = word.strip_prefix('/').filter(|_| word == before) {
            self.entries = self.matching_commands(query);
            self.current = true;
        } else if let Some(query) = mention_query(word) {
            let finder = self
                .finder
                .get_or_insert_with(|| Finder::start(self.directories.clone(), self.replies.clone()));
            finder.query(query, begins);
            self.current = false;
        } else {
            self.close();
        }
    }

    pub(super) fn files_found(&mut self, query: &str, paths: &[String], is_file: bool) {
        if mention_query(&self.word) != Some(query) {
            return;
        }
        let others = Fuzzy::new(query).rank(self.mentions.iter().map(|mention| &mention.name));
        let others =
            others.into_iter().map(|at| Entry::new("", &self.mentions[at].name, &self.mentions[at].summary));
        self.entries = paths.iter().map(|path| Entry::new("", path, "")).chain(others).collect();
        self.menu.cursor = self.menu.cursor.filter(|&at| at < self.entries.len()).or(Some(0));
        self.names_file = is_file;
        self.current = true;
    }

    /// Returns whether the key was used. Enter is left alone when the word is already whole.
    pub(super) fn key(&mut self, key: &Key, editor: &mut Editor) -> bool {
        let Some(entry) = self.menu.cursor.and_then(|at| self.entries.get(at)) else { return false };
        let typed = mention_query(&self.word).unwrap_or(&self.word);
        let is_whole = || self.entries.iter().any(|entry| entry.label == typed) || self.names_file;
        match key {
            Key::Enter if (self.menu.cursor == Some(0) && is_whole()) || !self.current => return false,
            Key::Tab if !self.current => {}
            Key::Tab | Key::Enter => {
                editor.replace_back(self.word.len(), &completed(&self.word, &entry.label));
                self.update(editor);
            }
            Key::Esc => self.close(),
            key => return self.menu.key(key, self.entries.len()),
        }
        true
    }

    /// The suggestions or, while a command's arguments are typed, its usage.
    pub(super) fn view(&self, draft: &str, columns: usize, height: usize) -> Frame {
        let mut frame = self.menu.view(&self.entries, columns, height, false);
        let name = draft.strip_prefix('/').and_then(|rest| rest.split_once(' ')).map(|(name, _)| name);
        let command = self.commands.iter().find(|command| Some(command.name.as_str()) == name);
        if let Some(CommandInfo { name, usage, summary }) = command.filter(|_| frame.rows.is_empty()) {
            let usage = Line::new(format!("  /{name} {usage}").trim_end(), Style::PLAIN);
            frame.push(&usage.with(&format!("  {summary}"), Style::DIM).hanging(2), columns);
        }
        frame
    }

    fn matching_commands(&self, query: &str) -> Vec<Entry> {
        let mut ranked = Fuzzy::new(query).rank(self.commands.iter().map(|command| &command.name));
        ranked.sort_by_key(|&at| self.commands[at].name != query);
        let entry = |command: &CommandInfo| Entry::new("", &format!("/{}", command.name), &command.summary);
        ranked.into_iter().map(|at| entry(&self.commands[at])).collect()
    }
}

/// The mention that a text ends in, or else its last word.
fn word_ending(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or_default();
    match TypedMention::all(line).filter(|mention| mention.is_open).last() {
        Some(mention) => &line[mention.start..],
        None => line.rsplit(char::is_whitespace).next().unwrap_or_default(),
    }
}

fn mention_query(word: &str) -> Option<&str> {
    TypedMention::all(word)
        .next()
        .filter(|mention| mention.start == 0 && mention.is_open)
        .map(|mention| mention.word)
}

/// A directory is left open, to go on into it.
fn completed(word: &str, label: &str) -> String {
    if word.starts_with('/') {
        return format!("{label} ");
    }
    let quote = if label.contains(' ') { "\"" } else { "" };
    if label.ends_with('/') { format!("@{quote}{label}") } else { format!("@{quote}{label}{quote} ") }
}
