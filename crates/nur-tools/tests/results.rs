//! What the model reads, word for word. Each snapshot is a series of calls and their results.

use std::{fs, sync::Arc};

use nur_model::{Content, Tool, ToolContext, ToolOutput};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_tools::*;
use serde_json::{Value, json};

nur_process::warden_in_tests!();

struct Seat {
    directory: tempfile::TempDir,
    tools: Vec<Box<dyn Tool>>,
    transcript: String,
}

impl Seat {
    fn new(files: &[(&str, &[u8])]) -> Self {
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
        Self { directory, tools, transcript: String::new() }
    }

    async fn call(&mut self, name: &str, arguments: Value) {
        let tool = self.tools.iter().find(|tool| tool.spec().name == name).unwrap();
        self.transcript += &format!("> {name} {arguments}\n");
        let output = match tool.intent(&arguments) {
            Ok(_) => tool.run(arguments, ToolContext::default()).await,
            Err(error) => Err(error),
        };
        let output = output.unwrap_or_else(ToolOutput::from);
        let mark = if output.is_error { "error: " } else { "" };
        self.transcript += &format!("{mark}{}\n\n", Content::join_text(&output.content).trim_end());
    }

    fn finish(self) -> String {
        self.transcript.replace(self.directory.path().canonicalize().unwrap().to_str().unwrap(), "[project]")
    }
}

#[tokio::test]
async fn reading() {
    let mut seat =
        Seat::new(&[("notes.txt", b"one\ntwo\nthree\n"), ("empty", b""), ("blob", b"\x7fELF\0\0")]);
    for arguments in [
        json!({"path": "notes.txt"}),
        json!({"file_path": "notes.txt", "offset": "2", "limit": 1}),
        json!({"path": "notes.txt", "offset": 9}),
        json!({"path": "note.txt"}),
        json!({"path": "empty"}),
        json!({"path": "blob"}),
        json!({"path": "."}),
        json!({}),
    ] {
        seat.call("read_file", arguments).await;
    }
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn changing() {
    let mut seat = Seat::new(&[("a.txt", b"red\ngreen\nred\n"), ("old.txt", b"bye\n")]);
    seat.call("write_file", json!({"path": "a.txt", "content": "x"})).await;
    seat.call("write_file", json!({"path": "sub/b.txt", "content": "x\ny\n"})).await;
    for (old, new) in [("red", "blue"), ("greem", "blue"), ("green", "green"), ("green", "blue")] {
        seat.call("edit_file", json!({"path": "a.txt", "old_string": old, "new_string": new})).await;
    }
    for body in [
        "*** Update File: a.txt\n-blue\n+pink\n*** Delete File: old.txt\n*** Add File: c.txt\n+new",
        "*** Update File: a.txt\n-mauve\n+pink",
        "nonsense",
    ] {
        seat.call("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch")})).await;
    }
    seat.call("todo_write", json!({"todos": [{"content": "Look", "status": "done"}, "Mend"]})).await;
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn searching() {
    let mut seat = Seat::new(&[
        ("src/a.rs", b"fn one() {}\n// two\nfn three() {}\n"),
        ("src/b.py", b"def one():\n    pass\n"),
        ("out/c.rs", b"fn one() {}\n"),
        (".ignore", b"out\n"),
    ]);
    for arguments in [
        json!({"pattern": "one|three"}),
        json!({"pattern": "two", "context": 1}),
        json!({"pattern": "ONE", "ignore_case": true, "files_only": true}),
        json!({"pattern": "one(", "glob": "*.py"}),
        json!({"pattern": "four"}),
    ] {
        seat.call("grep", arguments).await;
    }
    seat.call("glob", json!({"pattern": "*.rs"})).await;
    seat.call("glob", json!({"pattern": "*.go"})).await;
    seat.call("list_dir", json!({"depth": 2})).await;
    insta::assert_snapshot!(seat.finish());
}

#[tokio::test]
async fn running() {
    let mut seat = Seat::new(&[("sub/a", b"")]);
    for command in ["echo hello", "true", "echo bad >&2; exit 3", "cd sub", "ls", "cd .."] {
        seat.call("bash", json!({ "command": command })).await;
    }
    seat.call("bash", json!({"command": "sleep 60", "timeout_ms": 50})).await;
    seat.call("bash", json!({"command": "sleep 60", "background": true})).await;
    seat.call("job", json!({"id": 1, "action": "stop"})).await;
    seat.call("job", json!({"id": 7, "action": "read"})).await;
    insta::assert_snapshot!(seat.finish());
}
