use std::fs;

use nur_model::{Content, Tool, ToolContext};
use nur_tools::{Glob, Workspace, limit_output};
use serde_json::json;

use crate::seat::Seat;

#[tokio::test]
async fn brackets_match_as_text_and_as_a_class() {
    let mut seat = Seat::new(&[
        ("app/[locale]/(auth)/page.tsx", b"x"),
        ("app/[[...sign-in]]/[id].ts", b"x"),
        ("app/l/a.js", b"x"),
    ]);
    for (pattern, expected) in [
        ("app/[locale]/(auth)/**", "app/[locale]/(auth)/page.tsx"),
        ("app/[[...sign-in]]/*.[jt]s", "app/[[...sign-in]]/[id].ts"),
        ("[id].ts", "app/[[...sign-in]]/[id].ts"),
        ("app/[locale]/*.js", "app/l/a.js"),
        ("app/\\[locale\\]/**", "app/[locale]/(auth)/page.tsx"),
    ] {
        assert_eq!(seat.call("glob", json!({ "pattern": pattern })).await, expected);
        assert_eq!(
            seat.call("grep", json!({"pattern": "x", "glob": pattern, "files_only": true})).await,
            expected
        );
    }
}

#[tokio::test]
async fn only_the_projects_own_ignore_rules_count() {
    let seat = Seat::new(&[
        (".git/HEAD", b""),
        (".gitignore", b"*"),
        (".ignore", b"*.py"),
        ("notes/a.py", b""),
        ("repo/.git/info/exclude", b"local.py"),
        ("repo/.gitignore", "\u{feff}built.py\r\nscratch/**\r\n".as_bytes()),
        ("repo/src/local.py", b""),
        ("repo/src/built.py", b""),
        ("repo/src/a.py", b""),
        ("repo/src/deep/.gitignore", b"!built.py"),
        ("repo/src/deep/built.py", b""),
        ("repo/scratch/own/a.py", b""),
    ]);
    std::os::unix::fs::symlink("/dev/zero", seat.path("notes/.ignore")).unwrap();
    for (start, expected) in
        [("notes", "a.py\n"), ("repo/src", "a.py\ndeep/built.py\n"), ("repo/scratch/own", "a.py\n")]
    {
        let glob = Glob::new(&Workspace::new(seat.path(start)).with_home(seat.path("")));
        let found = glob.run(json!({"pattern": "*.py"}), ToolContext::default()).await.unwrap();
        assert_eq!(Content::join_text(&found.content), expected, "{start}");
    }
}

#[tokio::test]
async fn a_cut_search_names_every_file_with_its_count() {
    let mut seat = Seat::new(&[]);
    for number in 0..60 {
        fs::write(seat.path(&format!("f{number}.txt")), format!("needle {}\n", "x".repeat(300)).repeat(150))
            .unwrap();
    }
    let whole = seat.call("grep", json!({"pattern": "needle"})).await;
    let cut = Content::join_text(
        &limit_output(nur_model::ToolOutput::text(whole), 5_000, &seat.path("spill")).content,
    );
    assert!((0..60).all(|number| cut.contains(&format!("f{number}.txt (150 matches)"))), "{cut}");
}
