//! What a program that embeds the tools relies on. The tools themselves are tested through nur.

use std::{
    fs, io,
    path::Path,
    sync::{Arc, Mutex},
};

use nur_model::{Content, Editor, Tool, ToolContext, ToolOutput, ToolSpec, async_trait};
use nur_process::{Environment, Supervisor};
use nur_tools::*;
use serde_json::{Value, json};

async fn call(tool: &dyn Tool, arguments: Value) -> String {
    Content::join_text(
        &tool.run(arguments, ToolContext::default()).await.unwrap_or_else(ToolOutput::from).content,
    )
}

struct Buffer(Mutex<String>);

#[async_trait]
impl Editor for Buffer {
    async fn read(&self, _: &Path) -> Option<String> {
        Some(self.0.lock().unwrap().clone())
    }

    async fn write(&self, _: &Path, text: &str) -> io::Result<bool> {
        *self.0.lock().unwrap() = text.into();
        Ok(true)
    }
}

#[tokio::test]
async fn an_editors_unsaved_buffer_stands_in_for_the_file() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a"), "saved\n").unwrap();
    let buffer = Arc::new(Buffer(Mutex::new("unsaved\n".into())));
    let workspace = Workspace::new(directory.path()).with_editor(buffer.clone());
    assert_eq!(call(&ReadFile::new(&workspace), json!({"path": "a"})).await, "1\tunsaved\n");
    call(&EditFile::new(&workspace), json!({"path": "a", "old_string": "un", "new_string": "re"})).await;
    assert_eq!(*buffer.0.lock().unwrap(), "resaved\n");
    assert_eq!(fs::read_to_string(directory.path().join("a")).unwrap(), "saved\n");
}

#[tokio::test]
async fn tool_search_finds_one_in_a_thousand_by_what_it_does_as_soon_as_it_arrives() {
    let spec = |name: &str, description: &str| ToolSpec::new(name, description, json!({"type": "object"}));
    let filler =
        (0..1000).map(|n| spec(&format!("mcp__crm__get_record_{n}"), "Get the customer record of a city"));
    let catalog = Arc::new(Mutex::new(filler.collect::<Vec<_>>()));
    let shared = catalog.clone();
    let search = ToolSearch::new(move || shared.lock().unwrap().clone());
    assert!(call(&search, json!({"query": "weather"})).await.starts_with("Nothing matches"));
    catalog.lock().unwrap().extend([
        spec("mcp__x__t17", "Returns weather forecasts for cities"),
        spec("mcp__hub__createIssue", "Adds to the tracker"),
    ]);
    for (query, expected) in [
        ("get the forecast for a city", "mcp__x__t17:"),
        ("open a ticket", "mcp__hub__createIssue:"),
        ("mcp__crm__get_record_77", "mcp__crm__get_record_77:"),
    ] {
        let found = call(&search, json!({"query": query})).await;
        assert!(found.lines().nth(2).unwrap().starts_with(expected), "{query}: {found}");
    }
}

#[test]
fn tool_call_opens_however_it_was_packed() {
    for packed in [
        json!({"name": "t", "arguments": {"a": 1}}),
        json!({"name": "t", "arguments": "{\"a\": 1}"}),
        json!({"name": "t", "a": 1}),
        json!({"name": "tool_call", "arguments": {"name": "t", "arguments": {"a": 1}}}),
    ] {
        assert_eq!(unwrap_tool_call(&packed).unwrap(), ("t".into(), json!({"a": 1})));
    }
}

#[test]
fn the_everyday_specs_stay_small() {
    let workspace = Workspace::new("/");
    let launch = Launch { supervisor: Supervisor::default(), environment: Environment::default() };
    let shell = Shell::new(&workspace, Arc::new(launch));
    for editor in [EditFile::new(&workspace).spec(), ApplyPatch::new(&workspace).spec()] {
        let specs = [
            ReadFile::new(&workspace).spec(),
            WriteFile::new(&workspace).spec(),
            editor,
            Bash::new(&shell).spec(),
            Job::new(&shell).spec(),
            Grep::new(&workspace).spec(),
            Glob::new(&workspace).spec(),
            ListDir::new(&workspace).spec(),
            TodoWrite.spec(),
            ToolSearch::new(Vec::new).spec(),
            tool_call_spec(),
        ];
        let size = json!(specs).to_string().len();
        println!("{size} bytes");
        assert!(size < 4_000);
    }
}
