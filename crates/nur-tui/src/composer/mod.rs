//! Where the person writes: the editor with its history, completion and attachments.

mod attachments;
mod completion;
mod files;
mod history;

use attachments::Attachments;
use completion::Completion;
use history::History;
use nur_model::Image;
use nur_protocol::{CommandInfo, Input, Mention};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Background,
    editor::Editor,
    menu::{Entry, Menu},
    places::Places,
    terminal::{Frame, Key},
    text::{Line, Style},
};

const SEARCH_RESULTS: usize = 50;

pub(crate) struct Composer {
    editor: Editor,
    history: History,
    completion: Completion,
    attachments: Attachments,
    /// Ctrl+R.
    search: Option<(Editor, Menu)>,
    places: Places,
}

impl Composer {
    pub(crate) fn new(replies: UnboundedSender<Background>) -> Self {
        let (editor, history, attachments, search, places) = Default::default();
        Self { editor, history, completion: Completion::new(replies), attachments, search, places }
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
    }

    /// Empties the editor. The draft stays in the history.
    pub(crate) fn clear(&mut self) {
        self.history.add(self.editor.text());
        self.set_draft("");
    }

    pub(crate) fn set_places(&mut self, places: &Places) {
        self.completion.set_places(places);
        self.places = places.clone();
    }

    pub(crate) fn set_completions(&mut self, commands: Vec<CommandInfo>, mentions: Vec<Mention>) {
        (self.completion.commands, self.completion.mentions) = (commands, mentions);
    }

    pub(crate) fn load_history(&mut self, prompts: Vec<String>) {
        self.history.load(prompts);
    }

    pub(crate) fn files_found(&mut self, query: &str, paths: &[String]) {
        self.completion.files_found(query, paths);
    }

    pub(crate) fn attach(&mut self, image: Image) {
        self.editor.insert(&self.attachments.image(image));
    }

    /// Offers a key to the history search or the suggestions. Returns whether it was used.
    pub(crate) fn popup_key(&mut self, key: &Key) -> bool {
        let Some((query, menu)) = &mut self.search else { return self.completion.key(key, &mut self.editor) };
        let found = self.history.search(query.text(), SEARCH_RESULTS);
        match key {
            Key::Esc | Key::Ctrl('c' | 'g') => self.search = None,
            Key::Enter | Key::Tab => {
                if let Some(prompt) = menu.cursor.and_then(|at| found.get(at)) {
                    self.editor.set(prompt);
                }
                self.search = None;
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
        match key {
            Key::Enter if self.editor.before_caret().ends_with('\\') => self.editor.replace_back(1, "\n"),
            Key::Enter => return self.submit(),
            Key::Up | Key::Down | Key::Ctrl('p' | 'n') => {
                self.walk(matches!(key, Key::Up | Key::Ctrl('p')), columns);
                return None;
            }
            Key::Ctrl('r') => {
                self.search = Some((Editor::default(), Menu::TOP));
                self.completion.close();
                return None;
            }
            // A path pasted into a command is an argument, not a picture.
            Key::Paste(text) if !self.draft().starts_with('!') => {
                self.editor.insert(&self.attachments.paste(text, &self.places));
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
        let (editor, mark, placeholder) = match &self.search {
            Some((query, _)) => (query, "? ", "Search earlier prompts"),
            None => (&self.editor, "› ", placeholder),
        };
        let prompt = Line::new(mark, style.bold());
        let mut frame = editor.view(&prompt, columns, height);
        if editor.text().is_empty() {
            frame.rows.clear();
            frame.push(&prompt.with(placeholder, Style::DIM).clipped(), columns);
        }
        frame
    }

    /// What takes the footer's place, if anything does.
    pub(crate) fn popup(&self, columns: usize, height: usize) -> Frame {
        let Some((query, menu)) = &self.search else {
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

    fn submit(&mut self) -> Option<Input> {
        let draft = self.editor.text().trim_end().trim_start_matches('\n');
        if draft.is_empty() {
            return None;
        }
        let input = self.attachments.input(draft);
        self.history.add(draft);
        self.set_draft("");
        Some(input)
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
