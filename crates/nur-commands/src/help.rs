//! `/help`.

use nur_agent::Halt;
use nur_model::markdown::{code, table};
use nur_protocol::CommandInfo;
use nur_runtime::Scope;

use crate::arguments::Error;

struct Group {
    title: &'static str,
    names: &'static [&'static str],
}

/// A command that is in none of these is listed with the last.
const GROUPS: &[Group] = &[
    Group {
        title: "Session",
        names: &["new", "clear", "resume", "fork", "detach", "export", "copy", "exit"],
    },
    Group { title: "Changes", names: &["diff", "undo", "redo", "rewind", "land"] },
    Group { title: "Work", names: &["plan", "task", "todos", "jobs", "btw"] },
    Group { title: "Model", names: &["model", "effort", "login", "logout", "cost", "budget"] },
    Group { title: "Context", names: &["context", "compact", "memory", "indexing"] },
    Group { title: "Access", names: &["mode", "permissions", "add-dir", "trust"] },
    Group { title: "Extensions", names: &["skills", "agents", "mcp", "hooks"] },
    Group { title: "Setup", names: &["config", "doctor", "help"] },
];
/// More skills and prompts than fit in about two lines are only counted.
const SKILL_COLUMNS: usize = 120;

/// A person gets an overview that fits a small window, and a script the whole table.
pub(crate) async fn help(scope: &Scope, topic: &str) -> Result<(), Error> {
    let commands = scope.completions();
    let report = match topic.trim_start_matches('/').to_lowercase().as_str() {
        "" if scope.hub().is_watched() => overview(scope, &commands),
        "" | "all" => reference(scope, commands),
        name => {
            let command = commands.iter().find(|command| command.name == name);
            let command = command
                .ok_or_else(|| Halt::invalid(format!("There is no /{name}. /help lists the commands.")))?;
            format!("{}\n\n{}", usage(command), command.summary)
        }
    };
    scope.hub().report(report);
    Ok(())
}

fn overview(scope: &Scope, commands: &[CommandInfo]) -> String {
    let is_built_in = |name: &&str| scope.commands.iter().any(|command| command.name == *name);
    let (built_in, skills): (Vec<_>, Vec<_>) =
        commands.iter().map(|command| command.name.as_str()).partition(is_built_in);
    let mut rows: Vec<_> = GROUPS
        .iter()
        .map(|group| [group.title.into(), slashed(group.names.iter().copied().filter(is_built_in))])
        .collect();
    let ungrouped =
        built_in.into_iter().filter(|name| GROUPS.iter().all(|group| !group.names.contains(name)));
    if let Some([_, names]) = rows.last_mut() {
        *names += &format!(" {}", slashed(ungrouped));
    }
    if !skills.is_empty() {
        rows.push(["Skills".into(), some_of(&skills)]);
    }
    format!(
        "{}\n`@PATH` attaches a file, `!COMMAND` runs a command, and `#NOTE` saves a note.\n\
         `/help NAME` explains one command, `/help all` every one, and `?` the keys.",
        table(["Group", "Commands"], rows)
    )
}

fn slashed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| code(format!("/{name}"))).collect::<Vec<_>>().join(" ")
}

fn some_of(names: &[&str]) -> String {
    let mut used = 0;
    let fitting = names.iter().take_while(|name| {
        used += name.len() + 2;
        used <= SKILL_COLUMNS
    });
    let shown = fitting.count();
    let rest = if shown < names.len() { format!(" and {} more", names.len() - shown) } else { String::new() };
    slashed(names[..shown].iter().copied()) + &rest
}

fn reference(scope: &Scope, commands: Vec<CommandInfo>) -> String {
    let slashed = commands.into_iter().map(|command| [usage(&command), command.summary]);
    let signs = scope.commands.iter().filter(|command| !command.name.starts_with(char::is_alphabetic));
    let signs =
        signs.map(|command| [code(format!("{}{}", command.name, command.usage)), command.summary.into()]);
    let mention = [code("@PATH"), "Attach a file, an image or a directory".into()];
    table(["Type", "To"], slashed.chain(signs).chain([mention]))
}

fn usage(CommandInfo { name, usage, .. }: &CommandInfo) -> String {
    code(format!("/{name} {usage}").trim())
}
