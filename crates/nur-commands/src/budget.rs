//! `/budget` and `/cost`.

use nur_budget::{COST_KEY, TOKENS_KEY, cost, dollars, read_dollars, read_tokens};
use nur_model::{
    MissCause, Purpose,
    markdown::{table, thousands},
};
use nur_runtime::Scope;

use crate::arguments::{Error, subcommand};

pub(crate) async fn budget(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let set = |key, value: Option<String>| scope.settings().override_key("/budget", key, value.as_deref());
    let (word, amount) = subcommand(arguments);
    match (word.as_str(), amount) {
        ("" | "show", "") => {}
        ("cost", amount) => set(COST_KEY, Some(read_dollars(amount).ok_or(Error::Usage)?.to_string()))?,
        ("tokens", amount) => set(TOKENS_KEY, Some(read_tokens(amount).ok_or(Error::Usage)?.to_string()))?,
        ("clear", "") => {
            set(COST_KEY, None)?;
            set(TOKENS_KEY, None)?;
            scope.services.budget.lift();
        }
        ("save", "") => save(scope)?,
        _ => return Err(Error::Usage),
    }
    let spend = scope.conversation.journal().spend();
    let ceilings = scope.services.ceilings();
    let unlimited = || "unlimited".to_owned();
    let rows = [
        ["Cost".into(), cost(&spend), ceilings.cost_usd.map_or_else(unlimited, dollars)],
        [
            "Tokens".into(),
            thousands(spend.usage.total_tokens),
            ceilings.tokens.map_or_else(unlimited, thousands),
        ],
    ];
    scope.hub().report(table(["Budget", "Spent", "Ceiling"], rows));
    Ok(())
}

fn save(scope: &Scope) -> Result<(), Error> {
    let ceilings = scope.services.ceilings();
    let cost = ceilings.cost_usd.map(|usd| format!("{usd:?}"));
    let tokens = ceilings.tokens.map(|tokens| tokens.to_string());
    scope.settings().save(&[(COST_KEY, cost.as_deref()), (TOKENS_KEY, tokens.as_deref())])?;
    scope.hub().inform("Saved the ceilings to config.toml.");
    Ok(())
}

pub(crate) async fn spend(scope: &Scope, _: &str) -> Result<(), Error> {
    let journal = scope.conversation.journal();
    let purposes = [
        ("Turns", Purpose::Turn),
        ("Subagents", Purpose::Subagent),
        ("Compaction", Purpose::Compaction),
        ("Keeping the cache warm", Purpose::KeepWarm),
    ];
    let parts = purposes
        .map(|(name, purpose)| (name, journal.spend_on(purpose)))
        .into_iter()
        .filter(|(_, spend)| (1..journal.spend().requests).contains(&spend.requests));
    let rows = parts.chain([("Total", journal.spend())]).map(|(name, spend)| {
        let counts =
            [spend.requests, spend.usage.input_tokens, spend.usage.cached_tokens, spend.usage.output_tokens];
        let [requests, input, cached, output] = counts.map(thousands);
        [name.into(), requests, input, cached, output, cost(&spend)]
    });
    let mut report = table(["For", "Requests", "Input", "Cached", "Output", "Cost"], rows);
    let misses = journal.cache_misses();
    if !misses.is_empty() {
        let rows = misses.into_iter().map(|(cause, spend)| {
            [
                describe(cause).into(),
                thousands(spend.requests),
                thousands(spend.usage.input_tokens),
                cost(&spend),
            ]
        });
        report += &format!("\n{}", table(["Cache missed through", "Requests", "Input", "Added cost"], rows));
    }
    scope.hub().report(report);
    Ok(())
}

fn describe(cause: MissCause) -> &'static str {
    match cause {
        MissCause::Expiry => "Expiry",
        MissCause::Compaction => "Compaction",
        MissCause::ModelChange => "A change of model",
        MissCause::SettingsChange => "A change of settings",
        MissCause::Provider => "The provider",
    }
}
