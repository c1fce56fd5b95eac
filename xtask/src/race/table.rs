//! The figures, as a Markdown table.

use std::{collections::HashMap, fmt};

use crate::statistics::median;

/// Its label, and a value of which less is better.
pub(super) type Figure = (&'static str, f64);

#[derive(Default)]
pub(super) struct Table {
    columns: Vec<String>,
    labels: Vec<&'static str>,
    /// Each round's, by label and column.
    values: HashMap<(&'static str, String), Vec<f64>>,
}

impl Table {
    pub(super) fn add(&mut self, column: &str, figures: Vec<Figure>) {
        if !self.columns.iter().any(|known| known == column) {
            self.columns.push(column.into());
        }
        for (label, value) in figures {
            if !self.labels.contains(&label) {
                self.labels.push(label);
            }
            self.values.entry((label, column.into())).or_default().push(value);
        }
    }
}

/// The last column is the best of the others, divided by the first.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| | {} | Best other ÷ first |", self.columns.join(" | "))?;
        writeln!(f, "|---|{}", "--:|".repeat(self.columns.len() + 1))?;
        for &label in &self.labels {
            let value = |column: &String| self.values.get(&(label, column.clone())).cloned().map(median);
            let mut row: Vec<_> = self.columns.iter().map(value).collect();
            let best = row[1..].iter().flatten().copied().min_by(f64::total_cmp);
            row.push(best.zip(row[0]).map(|(best, first)| best / first));
            let cells: Vec<_> =
                row.into_iter().map(|value| value.map_or("none".into(), three_digits)).collect();
            writeln!(f, "| {label} | {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
