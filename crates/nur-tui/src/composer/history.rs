//! Earlier prompts: walking through them, and Ctrl+R.

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    prompts: Vec<String>,
    browsing: Option<Browsing>,
}

struct Browsing {
    /// Of the prompt on show.
    index: usize,
    /// What it displaced.
    draft: String,
}

impl History {
    pub(super) fn load(&mut self, mut earlier: Vec<String>) {
        earlier.append(&mut self.prompts);
        earlier.dedup();
        *self = Self { prompts: earlier, browsing: None };
    }

    pub(super) fn add(&mut self, prompt: &str) {
        self.browsing = None;
        if self.prompts.last().is_none_or(|last| last != prompt) {
            self.prompts.push(prompt.into());
        }
    }

    pub(super) fn older(&mut self, draft: &str) -> Option<String> {
        let index =
            self.browsing.as_ref().map_or(self.prompts.len(), |browsing| browsing.index).checked_sub(1)?;
        self.browsing.get_or_insert_with(|| Browsing { index, draft: draft.into() }).index = index;
        Some(self.prompts[index].clone())
    }

    pub(super) fn newer(&mut self) -> Option<String> {
        let Browsing { index, draft } = self.browsing.take()?;
        let Some(prompt) = self.prompts.get(index + 1) else { return Some(draft) };
        self.browsing = Some(Browsing { index: index + 1, draft });
        Some(prompt.clone())
    }

    /// The newest prompts that hold every word of the query, each once.
    pub(super) fn search(&self, query: &str, limit: usize) -> Vec<&str> {
        let query = query.to_lowercase();
        let mut found = Vec::new();
        for prompt in self.prompts.iter().rev() {
            let lower = prompt.to_lowercase();
            if query.split_whitespace().all(|word| lower.contains(word)) && !found.contains(&prompt.as_str())
            {
                found.push(prompt.as_str());
            }
            if found.len() == limit {
                break;
            }
        }
        found
    }
}
