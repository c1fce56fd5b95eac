//! `/mcp`.

use nur_model::markdown::{block, code, table};
use nur_runtime::Scope;
use nur_toolbox::mcp::{Report, log_in_to, log_out, unknown};

use crate::arguments::{Error, subcommand};

pub(crate) async fn mcp(scope: &Scope, arguments: &str) -> Result<(), Error> {
    scope.services.mcp.update(scope.conversation.id()).await.unwrap_or_else(|halt| scope.hub().warn(halt));
    let config = &scope.settings().current().config;
    let (action, name) = subcommand(arguments);
    let server = || scope.services.mcp.get(name).ok_or_else(|| unknown(name));
    match (action.as_str(), name.is_empty()) {
        ("" | "list", true) => list(scope).await,
        ("restart", false) => {
            let server = server()?;
            server.restart();
            server.settled().await;
            list(scope).await;
        }
        ("login", false) => {
            scope.hub().inform(log_in_to(config, &server()?, |text| scope.hub().inform(text)).await?)
        }
        ("logout", false) => {
            scope.hub().inform(log_out(config, name).await?);
            server()?.restart();
        }
        _ => return Err(Error::Usage),
    }
    Ok(())
}

async fn list(scope: &Scope) {
    if !scope.hub().is_watched() {
        scope.services.mcp.all_settled().await;
    }
    let config = &scope.settings().current().config;
    let report =
        |name: &String| Report::new(config, name, scope.services.mcp.get(name).map(|server| server.status()));
    let reports: Vec<_> = config.settings.mcp_servers.keys().map(report).collect();
    if reports.is_empty() {
        return scope.hub().report("No MCP server is in effect. `nur mcp add` adds one.");
    }
    let rows = reports.iter().map(|it| {
        [code(&it.name), it.state.into(), it.tools.to_string(), it.prompts.to_string(), it.target.clone()]
    });
    let errors = reports.iter().filter_map(|it| {
        Some(format!("\nThe last error of {}:\n\n{}\n", code(&it.name), block("", it.last_error.as_ref()?)))
    });
    scope
        .hub()
        .report(table(["Server", "State", "Tools", "Prompts", "Runs"], rows) + &errors.collect::<String>());
}
