//! Where the person writes: the editor with its history, completion and attachments.

mod attachments;
mod completion;
mod files;
mod history;

use attachments::Attachments;
use completion::Completion;
use history::History;
use nur_editor::{Editor, Vim};
use nur_model::Image;
use nur_protocol::{CommandInfo, Input, Mention};
use nur_text::{Line, Style};

use crate::{
    background::Replies,
    directories::Directories,
    menu::{Entry, Menu},
    terminal::{Frame, Key},
};

const SEARCH_RESULTS: usize = 50;

pub(crate) struct Composer {
    editor: Editor,
    vim: Option<Vim>,
    history: History,
    completion: Completion,
    attachments: Attachments,
    search: Option<Search>,
    directories: Directories,
}

/// Ctrl+R.
struct Search {
    query: Editor,
    menu: Menu,
}

impl Composer {
    pub(crate) fn new(replies: Replies, has_vim_keys: bool) -> Self {
        Self {
            editor: Editor::default(),
            vim: has_vim_keys.then(Vim::default),
            history: History::default(),
            completion: Completion::new(replies),
            attachments: Attachments::default(),
            search: None,
            directories: Directories::default(),
        }
    }

    pub(crate) fn vim_mode(&self) -> Option<&'static str> {
        self.vim.as_ref().map(Vim::mode_name)
    }

    /// Whether Esc would leave one of Vim's modes, with a draft to go on editing.
    pub(crate) fn needs_esc(&self) -> bool {
        !self.draft().is_empty() && self.vim.as_ref().is_some_and(|vim| !vim.is_at_rest())
    }

    pub(crate) fn is_on_paste(&self) -> bool {
        self.attachments.paste_at(self.draft(), self.editor.caret()).is_some()
    }

    pub(crate) fn draft(&self) -> &str {
        self.editor.text()
    }

    /// The draft with its folded pastes written out.
    pub(crate) fn full_draft(&self) -> String {
        self.attachments.input(self.draft()).text
    }

    pub(crate) fn set_draft(&mut self, text: &str) {
        self.editor.set(text);
        self.completion.close();
        self.text_replaced();
    }

    /// Empties the editor. The draft stays in the history.
    pub(crate) fn clear(&mut self) {
        self.history.add(self.editor.text());
        self.set_draft("");
        if let Some(vim) = &mut self.vim {
            vim.restart();
        }
    }

    pub(crate) fn set_directories(&mut self, directories: &Directories) {
        self.completion.set_directories(directories);
        self.directories = directories.clone();
    }

    pub(crate) fn set_completions(&mut self, commands: Vec<CommandInfo>, mentions: Vec<Mention>) {
        self.completion.commands = commands;
        self.completion.mentions = mentions;
    }

    pub(crate) fn load_history(&mut self, prompts: Vec<String>) {
        self.history.load(prompts);
    }

    pub(crate) fn files_found(&mut self, query: &str, paths: &[String], is_file: bool) {
        self.completion.files_found(query, paths, is_file);
    }

    pub(crate) fn attach(&mut self, image: Image) {
        self.editor.insert(&self.attachments.image(image));
        self.text_replaced();
    }

    /// Offers a key to the history search or the suggestions. Returns whether it was used.
    pub(crate) fn popup_key(&mut self, key: &Key) -> bool {
        let needs_key = *key == Key::Esc && self.needs_esc();
        let Some(Search { query, menu }) = &mut self.search else {
            return !needs_key && self.completion.key(key, &mut self.editor);
        };
        let found = self.history.search(query.text(), SEARCH_RESULTS);
        match key {
            Key::Esc | Key::Ctrl('c' | 'g') => self.search = None,
            Key::Enter | Key::Tab => {
                if let Some(prompt) = menu.cursor.and_then(|at| found.get(at)) {
                    self.editor.set(prompt);
                }
                self.search = None;
                self.text_replaced();
            }
            key => {
                if !menu.key(if *key == Key::Ctrl('r') { &Key::Down } else { key }, found.len()) {
                    query.key(key);
                    *menu = Menu::TOP;
                }
            }
        }
        true
    }

    /// Edits the draft, and returns it if the key submits it.
    pub(crate) fn key(&mut self, key: Key, columns: usize) -> Option<Input> {
        let key = match &mut self.vim {
            Some(vim) => vim.key(key, &mut self.editor),
            None => Some(key),
        };
        let input = key.and_then(|key| self.edit(key, columns));
        if self.vim.as_ref().is_some_and(|vim| !vim.is_inserting()) {
            self.completion.close();
        }
        input
    }

    fn edit(&mut self, key: Key, columns: usize) -> Option<Input> {
        match key {
            Key::Tab => {
                if let Some(paste) = self.attachments.paste_at(self.editor.text(), self.editor.caret()) {
                    self.editor.splice(paste.label, paste.text);
                    return None;
                }
            }
            Key::Enter if self.editor.before_caret().ends_with('\\') => self.editor.replace_back(1, "\n"),
            Key::Enter => return self.submit(),
            Key::Up | Key::Down | Key::Ctrl('p' | 'n') => {
                self.walk(matches!(key, Key::Up | Key::Ctrl('p')), columns);
                return None;
            }
            Key::Ctrl('r') => {
                self.search = Some(Search { query: Editor::default(), menu: Menu::TOP });
                self.completion.close();
                return None;
            }
            // A path pasted into a command is an argument, not a picture.
            Key::Paste(text) if !self.draft().starts_with('!') => {
                self.editor.insert(&self.attachments.paste(text, &self.directories));
            }
            Key::Backspace => match self.attachments.label_ending(self.editor.before_caret()) {
                Some(label) => self.editor.replace_back(label, ""),
                None => self.editor.key(&key),
            },
            key => self.editor.key(&key),
        }
        self.completion.update(&self.editor);
        None
    }

    pub(crate) fn view(&self, style: Style, placeholder: &str, columns: usize, height: usize) -> Frame {
        let prompt = |mark| Line::new(mark, style.bold());
        match &self.search {
            Some(search) => search.query.view_or("Search earlier prompts", prompt("? "), columns, height),
            None => self.editor.view_or(placeholder, prompt("› "), columns, height),
        }
    }

    /// What takes the footer's place, if anything does.
    pub(crate) fn popup(&self, columns: usize, height: usize) -> Frame {
        let Some(Search { query, menu }) = &self.search else {
            return self.completion.view(self.draft(), columns, height);
        };
        let found = self.history.search(query.text(), SEARCH_RESULTS);
        let entries: Vec<_> = found.into_iter().map(|prompt| Entry::new("", prompt, "")).collect();
        let mut frame = menu.view(&entries, columns, height, false);
        if entries.is_empty() {
            frame.push(&Line::new("  No match", Style::DIM), columns);
        }
        frame
    }

    /// Takes the draft, unless it is blank.
    pub(crate) fn submit(&mut self) -> Option<Input> {
        let draft = self.editor.text().trim_end().trim_start_matches('\n').to_owned();
        if draft.is_empty() {
            return None;
        }
        let input = self.attachments.input(&draft);
        self.editor.set(&draft);
        self.clear();
        Some(input)
    }

    fn text_replaced(&mut self) {
        if let Some(vim) = &mut self.vim {
            vim.text_replaced(&mut self.editor);
        }
    }

    /// Moves within the draft, and past its edge through the history.
    fn walk(&mut self, up: bool, columns: usize) {
        if self.editor.move_rows(if up { -1 } else { 1 }, columns) {
            return;
        }
        if let Some(prompt) = if up { self.history.older(self.editor.text()) } else { self.history.newer() } {
            self.set_draft(&prompt);
        }
    }
}
