use std::{fs, path::PathBuf, sync::Arc};

use nur_model::{Content, Tool, ToolContext, ToolOutput};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_tools::*;
use serde_json::Value;

pub(crate) struct Seat {
    directory: tempfile::TempDir,
    tools: Vec<Box<dyn Tool>>,
    workspace: Workspace,
    transcript: String,
}

impl Seat {
    pub(crate) fn new(files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let workspace = Workspace::new(directory.path().canonicalize().unwrap());
        let (environment, _) = EnvironmentFilter::default().apply([("PATH".into(), "/usr/bin:/bin".into())]);
        let shell =
            Shell::new(&workspace, Arc::new(Launch { supervisor: Supervisor::default(), environment }));
        let tools: Vec<Box<dyn Tool>> = vec![
            Box::new(ReadFile::new(&workspace)),
            Box::new(WriteFile::new(&workspace)),
            Box::new(EditFile::new(&workspace)),
            Box::new(ApplyPatch::new(&workspace)),
            Box::new(Bash::new(&shell)),
            Box::new(Job::new(&shell)),
            Box::new(Grep::new(&workspace)),
            Box::new(Glob::new(&workspace)),
            Box::new(ListDir::new(&workspace)),
            Box::new(TodoWrite),
        ];
        Self { directory, tools, workspace, transcript: String::new() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The result, after `error: ` if it is one.
    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> String {
        self.transcript += &format!("> {name} {arguments}\n");
        let output = async {
            let (name, arguments) = self.workspace.translate(name, arguments)?;
            let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name).collect();
            let index = names.iter().position(|known| *known == name);
            let tool =
                &self.tools[index.ok_or_else(|| unknown_tool(&name, names.iter().map(String::as_str)))?];
            tool.intent(&arguments)?;
            tool.run(arguments, ToolContext::default()).await
        };
        let output = output.await.unwrap_or_else(ToolOutput::from);
        let mark = if output.is_error { "error: " } else { "" };
        let text = format!("{mark}{}", Content::join_text(&output.content).trim_end());
        self.transcript += &format!("{text}\n\n");
        text
    }

    pub(crate) fn finish(self) -> String {
        self.transcript.replace(self.directory.path().canonicalize().unwrap().to_str().unwrap(), "[project]")
    }
}
