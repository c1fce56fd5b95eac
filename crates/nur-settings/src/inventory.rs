//! What nur has taken from other products' files.

use std::collections::BTreeMap;

use nur_config::Product;
use nur_context::{InstructionFiles, Places, Problem, Skills};

use crate::{resolved::Resolved, workspace::Workspace};

#[derive(Debug, Default)]
pub struct Inventory {
    /// For each product, how many there are of each thing.
    counts: BTreeMap<String, Vec<(usize, &'static str)>>,
    /// What is amiss in instructions, skills and subagents.
    pub problems: Vec<Problem>,
}

impl Inventory {
    /// For a command that holds no session.
    pub fn of(workspace: &Workspace) -> Self {
        Self::take(&Resolved::new(workspace.config.clone(), None), &workspace.places())
    }

    /// Walks the disk.
    pub fn take(resolved: &Resolved, places: &Places) -> Self {
        let mut inventory = Self::default();
        let mut files = InstructionFiles::new(places.clone());
        let instructions = resolved.instructions(&mut files);
        let skills = Skills::find(places);
        let agents = resolved.subagents(places);
        let of_instructions = instructions.value.iter().filter_map(|file| file.product);
        inventory.count("instruction file", of_instructions.chain(files.waiting_rules()));
        inventory.count("skill", skills.value.iter().filter_map(|skill| skill.product));
        inventory.count("subagent", agents.value.iter().filter_map(|agent| agent.product));
        inventory.problems = [instructions.problems, skills.problems, agents.problems].concat();
        for product in [Product::Claude, Product::Codex] {
            let taken = resolved.config.taken_from(product);
            for (count, thing) in [
                (taken.rules, "rule"),
                (taken.hooks, "hook"),
                (taken.servers, "MCP server"),
                (taken.providers, "provider"),
                (taken.variables, "variable"),
                (taken.directories, "folder"),
            ] {
                inventory.count(thing, std::iter::repeat_n(product.title(), count));
            }
        }
        inventory
    }

    fn count(&mut self, thing: &'static str, products: impl Iterator<Item = impl ToString>) {
        for product in products {
            let counts = self.counts.entry(product.to_string()).or_default();
            match counts.last_mut() {
                Some((count, last)) if *last == thing => *count += 1,
                _ => counts.push((1, thing)),
            }
        }
    }

    /// One line, such as "From Claude Code: 2 skills, 1 hook. From Codex: 1 rule."
    pub fn summary(&self) -> Option<String> {
        let phrase =
            |(count, thing): &(usize, &str)| format!("{count} {thing}{}", if *count == 1 { "" } else { "s" });
        let sentence = |(product, counts): (&String, &Vec<_>)| {
            format!("From {product}: {}.", counts.iter().map(phrase).collect::<Vec<_>>().join(", "))
        };
        (!self.counts.is_empty()).then(|| self.counts.iter().map(sentence).collect::<Vec<_>>().join(" "))
    }
}
