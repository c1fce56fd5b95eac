use std::collections::BTreeMap;

/// By provider and model.
pub(super) type Rows = BTreeMap<(&'static str, String), Row>;

pub(super) const LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// Each cell as the table spells it. Whatever is `None` is unknown.
#[derive(Default)]
pub(super) struct Row {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    /// Empty for a model that takes none.
    pub efforts: Option<Vec<String>>,
    pub traits: Vec<&'static str>,
    pub rates: Option<String>,
    pub tiers: Vec<String>,
    pub off_peak: String,
}

impl Row {
    /// Takes the other's efforts, and whatever this row lacks.
    pub(super) fn merge(&mut self, other: Self) {
        self.window = self.window.or(other.window);
        self.max_output = self.max_output.or(other.max_output);
        self.efforts = other.efforts.or(self.efforts.take());
        self.traits.extend(other.traits);
        self.traits.sort_unstable();
        self.traits.dedup();
        if self.rates.is_none() {
            self.rates = other.rates;
            self.tiers = other.tiers;
        }
    }

    pub(super) fn cells(&self) -> String {
        let number = |number: Option<u64>| number.map_or("?".into(), |number| number.to_string());
        let efforts = match &self.efforts {
            None => "?".into(),
            Some(levels) if levels.is_empty() => "-".into(),
            Some(levels) => levels.join(","),
        };
        let cells = [
            number(self.window),
            number(self.max_output),
            efforts,
            self.traits.join(","),
            self.rates.clone().unwrap_or("?".into()),
            self.tiers.join(";"),
            self.off_peak.clone(),
        ];
        cells.join("\t").trim_end().into()
    }
}

/// The names of the traits that hold.
pub(super) fn traits<const N: usize>(all: [(bool, &'static str); N]) -> Vec<&'static str> {
    all.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect()
}

/// From dollars per million tokens of input, cached input, cache writes, output and long cache
/// writes. A price of zero is a gap in the source, so it counts as unknown.
pub(super) fn rates(given: [Option<f64>; 5]) -> Option<String> {
    let [input, cached, write, output, long_write] = given.map(|rate| rate.filter(|rate| *rate > 0.0));
    let all = [input?, cached.or(input)?, write.or(input)?, output?].into_iter().chain(long_write);
    Some(all.map(|rate| ((rate * 1e6).round() / 1e6).to_string()).collect::<Vec<_>>().join(","))
}
