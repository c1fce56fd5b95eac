//! Each component as another project gets it: packaged, and the only dependency of a new crate.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply, Running};
use serde_json::json;
use toml_edit::{DocumentMut, Item, Table};

use crate::{
    release::{self, Package},
    shell::{self, root},
};

/// Each crate, its example, and a piece of what that prints.
const COMPONENTS: &[(&str, &str, &str)] = &[
    ("nur-permissions", "judge_command", "ask: "),
    ("nur-config", "show_settings", "mock"),
    ("nur-undo", "undo_a_command", "greeting.txt"),
    ("nur-compaction", "compact", " tokens"),
    ("nur-session", "journal", ": ["),
    ("nur-tools", "fix_a_file", "hello"),
    ("nur-shell", "drive_a_program", "Hello, world"),
    ("nur-sandbox", "confine", "hello from"),
    ("nur-hooks", "guard_hook", "npm publish: "),
    ("nur-providers", "ask_model", "All done."),
    ("nur-mcp", "call_mcp_tool", "Hello from the server"),
    ("nur-gate", "guarded_tools", "Permission denied"),
    ("nur-agent", "minimal_agent", "All done."),
];
const LIGHT: [&str; 2] = ["nur-config", "nur-permissions"];
const HEAVY: [&str; 8] = ["tokio", "async-std", "smol", "mio", "reqwest", "hyper", "ureq", "curl"];

const MCP_SERVER: &str = r#"while read -r line; do
    case $line in
    *'"initialize"'*) result='"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}' ;;
    *tools/list*) result='"tools":[{"name":"greet","inputSchema":{"type":"object"}}]' ;;
    *tools/call*) result='"content":[{"type":"text","text":"Hello from the server"}]' ;;
    *) continue ;;
    esac
    id=${line#*'"id":'}
    echo '{"jsonrpc":"2.0","id":'"${id%%[,\}]*}"',"result":{'"$result"'}}'
done"#;

pub(super) fn run() -> Result<()> {
    let outside = tempfile::tempdir()?;
    let packages = release::packages()?;
    release::package(&packages, &["--quiet", "--no-verify", "--exclude-lockfile"])?;
    for package in &packages {
        shell::run(Command::new("tar").arg("-xzf").arg(package.archive()).arg("-C").arg(outside.path()))?;
    }
    let user = User { outside: outside.path(), packages };
    println!("Each build reuses what the ones above it compiled.");
    let mut failed = Vec::new();
    for (name, example, prints) in COMPONENTS {
        if let Err(error) = user.build_alone(name).and_then(|()| user.run_example(name, example, prints)) {
            eprintln!("{name}: {error:#}");
            failed.push(*name);
        }
    }
    ensure!(failed.is_empty(), "these cannot be reused: {}", failed.join(", "));
    Ok(())
}

/// The new crate, beside the unpacked ones.
struct User<'a> {
    outside: &'a Path,
    packages: Vec<Package>,
}

impl User<'_> {
    fn build_alone(&self, name: &str) -> Result<()> {
        self.write(name, Table::new(), "fn main() {}")?;
        let tree = shell::output(&mut self.cargo(&["tree", "--edges=normal,build", "--prefix=none"]))?;
        let names = tree.lines().filter_map(|line| line.split(' ').next());
        let used: BTreeSet<_> = names.filter(|used| ![name, "user"].contains(used)).collect();
        let heavy: Vec<_> = HEAVY.iter().filter(|heavy| used.contains(*heavy)).collect();
        ensure!(heavy.is_empty() || !LIGHT.contains(&name), "it pulls in {heavy:?}");
        let start = Instant::now();
        shell::run(&mut self.cargo(&["build"]))?;
        println!("{name:16} {:3} dependencies, built in {:.1} s", used.len(), start.elapsed().as_secs_f64());
        Ok(())
    }

    fn run_example(&self, name: &str, example: &str, prints: &str) -> Result<()> {
        let folder = self.folder(name)?;
        let source = fs::read_to_string(folder.join(format!("examples/{example}.rs")))?;
        let manifest: DocumentMut = fs::read_to_string(folder.join("Cargo.toml"))?.parse()?;
        let tables =
            ["dependencies", "dev-dependencies"].map(|key| manifest.get(key).and_then(Item::as_table));
        let declared = tables.into_iter().flatten().flat_map(Table::iter);
        let named = declared.filter(|(name, _)| source.contains(&format!("{}::", name.replace('-', "_"))));
        self.write(name, named.map(|(name, item)| (name, item.clone())).collect(), &source)?;
        shell::run(&mut self.cargo(&["build"]))?;

        let test = Context::new();
        let mut command = test.program(target().join("debug/user"));
        if ["nur-agent", "nur-providers"].contains(&name) {
            let work =
                [Reply::call("write_file", json!({"path": "a", "content": "b"})), Reply::bash("cat a")];
            test.script(work.into_iter().filter(|_| name == "nur-agent").chain([Reply::text("All done.")]));
            command.args([&test.url(), "mock", "Go"]);
        }
        if name == "nur-mcp" {
            command.args(["greet", "{}", "sh", "-c", MCP_SERVER]);
        }
        let ran = Running::start(&mut command, None).wait();
        ensure!(ran.code == 0 && ran.stdout.contains(prints), "{example}: {ran:?}");
        ensure!(
            name != "nur-agent" || test.last_request().last_result().trim() == "b",
            "the tools did not run"
        );
        Ok(())
    }

    fn write(&self, name: &str, mut dependencies: Table, main: &str) -> Result<()> {
        let mut manifest: DocumentMut =
            "[package]\nname = 'user'\nedition = '2024'\n[profile.dev]\ndebug = false\n[patch.crates-io]\n"
                .parse()?;
        dependencies[name] = "*".into();
        manifest["dependencies"] = dependencies.into();
        for package in &self.packages {
            let path = format!("../{}", package.stem());
            manifest["patch"]["crates-io"][&package.name]["path"] = path.into();
        }
        fs::create_dir_all(self.outside.join("user/src"))?;
        fs::write(self.outside.join("user/Cargo.toml"), manifest.to_string())?;
        // The versions that the workspace tests, so that someone else's new release cannot fail this.
        fs::copy(root().join("Cargo.lock"), self.outside.join("user/Cargo.lock"))?;
        Ok(fs::write(self.outside.join("user/src/main.rs"), main)?)
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let package =
            self.packages.iter().find(|package| package.name == name).context("it is not packaged")?;
        Ok(self.outside.join(package.stem()))
    }

    fn cargo(&self, args: &[&str]) -> Command {
        let mut command = shell::cargo(args);
        command.arg("--quiet").current_dir(self.outside.join("user")).env("CARGO_TARGET_DIR", target());
        command
    }
}

fn target() -> PathBuf {
    root().join("target/interop/reuse")
}
