//! `/mcp`.

use std::sync::Arc;

use nur_agent::Halt;

use super::{McpReport, mcp_log_out, setup};
use crate::{
    commands::{misuse, subcommand},
    session::Session,
    view::{block, code, table},
};

pub(crate) async fn run(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    session.update_servers().await;
    let (config, (action, name)) = (session.config(), subcommand(arguments));
    let server = || session.mcp.get(name).ok_or_else(|| setup::unknown(name));
    match (action.as_str(), name.is_empty()) {
        ("" | "list", true) => list(session).await,
        ("restart", false) => {
            let server = server()?;
            server.restart();
            server.settled().await;
            list(session).await;
        }
        ("login", false) => {
            session.inform(setup::log_in(&config, &server()?, |text| session.inform(text)).await?)
        }
        ("logout", false) => {
            session.inform(mcp_log_out(&config, name).await?);
            server()?.restart();
        }
        _ => return Err(misuse("mcp")),
    }
    Ok(())
}

async fn list(session: &Session) {
    if !session.attended {
        for running in session.mcp.all() {
            running.server.settled().await;
        }
    }
    let config = session.config();
    let report =
        |name: &String| McpReport::new(&config, name, session.mcp.get(name).map(|server| server.status()));
    let reports: Vec<_> = config.settings.mcp_servers.keys().map(report).collect();
    if reports.is_empty() {
        return session.report("No MCP server is in effect. `nur mcp add` adds one.");
    }
    let rows = reports.iter().map(|it| {
        [code(&it.name), it.state.into(), it.tools.to_string(), it.prompts.to_string(), it.target.clone()]
    });
    let errors = reports.iter().filter_map(|it| {
        Some(format!(
            "\nThe last error of {}:\n\n{}\n",
            code(&it.name),
            block("", &session.mask(it.last_error.as_ref()?))
        ))
    });
    session
        .report(table(["Server", "State", "Tools", "Prompts", "Runs"], rows) + &errors.collect::<String>());
}
