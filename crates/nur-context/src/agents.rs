use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    Places, Skipped,
    front_matter::FrontMatter,
    places::{entries, read},
};

const BUNDLED: [&str; 2] = [include_str!("bundled/explore.md"), include_str!("bundled/general.md")];

/// A kind of subagent.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentDefinition {
    pub name: String,
    pub description: String,
    /// What it is told of its role.
    pub prompt: String,
    /// The only tools that it may use, if it is limited.
    pub tools: Option<Vec<String>>,
    /// It works as in plan mode, and changes nothing.
    pub read_only: bool,
    pub model: Option<String>,
    /// `None` for a bundled one.
    pub file: Option<PathBuf>,
}

impl AgentDefinition {
    fn parse(text: &str, file: Option<&Path>) -> Result<Self, String> {
        let head = FrontMatter::split(text)?;
        let (name, description) =
            head.identity(&file.and_then(Path::file_stem).unwrap_or_default().to_string_lossy())?;
        let names =
            |list: String| list.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from).collect();
        Ok(Self {
            name,
            description,
            prompt: head.body.into(),
            tools: head.field("tools")?.map(names),
            read_only: head.field("read-only")?.is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
            model: head.field("model")?.filter(|model| model != "inherit"),
            file: file.map(Path::to_path_buf),
        })
    }
}

/// The bundled subagents, the user's, and those of the project's whose files are `trusted`. A later
/// one replaces its namesake.
pub fn find_agents(places: &Places, trusted: impl Fn(&Path) -> bool) -> (Vec<AgentDefinition>, Vec<Skipped>) {
    let definitions = |folder: PathBuf| {
        entries(&folder)
            .into_iter()
            .filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md")))
    };
    let users = definitions(places.data_home.join("agents")).map(|file| (file, None));
    let projects = (places.down_to(&places.cwd).into_iter())
        .flat_map(|directory| definitions(directory.join(".nur/agents")))
        .filter(|file| trusted(file))
        .map(|file| (file, places.project.as_deref()));

    let bundled = BUNDLED.iter().filter_map(|text| AgentDefinition::parse(text, None).ok());
    let mut agents: BTreeMap<_, _> = bundled.map(|agent| (agent.name.clone(), agent)).collect();
    let mut skipped = Vec::new();
    for (file, within) in users.chain(projects) {
        let parse = |text: Option<String>| {
            AgentDefinition::parse(&text.unwrap_or_default(), Some(&file))
                .map_err(|reason| Skipped::new(&file, reason))
        };
        match read(&file, within).and_then(parse) {
            Ok(agent) => drop(agents.insert(agent.name.clone(), agent)),
            Err(problem) => skipped.push(problem),
        }
    }
    (agents.into_values().collect(), skipped)
}
