//! The time to load every layer: none present, all present, and ten times as many rules and servers.

use std::{fs, hint::black_box, path::Path, time::Instant};

use nur_config::{Environment, Overrides, load};

const RUNS: usize = 500;

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn fill(home: &Path, project: &Path, scale: usize) {
    let rules = |verb: &str| {
        format!("{:?}", (0..5 * scale).map(|n| format!("bash:{verb} {n} *")).collect::<Vec<_>>())
    };
    let servers: String =
        (0..scale).map(|n| format!("[mcp_servers.s{n}]\ncommand = 'server'\nargs = ['--stdio']\n")).collect();
    for (dir, flux) in [(home, ".config/flux-cli"), (project, ".flux-cli")] {
        write(&dir.join(flux).join("config.toml"), include_str!("../tests/settings/fixtures/flux.toml"));
        write(&dir.join(".lurus/settings.json"), include_str!("../tests/settings/fixtures/lurus.json"));
        write(
            &dir.join(".lurus/hooks.json"),
            r#"{"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}"#,
        );
        write(
            &dir.join(".nur/config.toml"),
            &format!("{}{servers}", include_str!("../tests/settings/fixtures/nurcli.toml")),
        );
        write(
            &dir.join(".nur/permissions.toml"),
            &format!("allow = {}\ndeny = {}", rules("make"), rules("rm")),
        );
        write(&dir.join(".nur/hooks.toml"), "pre_tool = 'sh guard.sh'");
    }
    write(&project.join(".mcp.json"), r#"{"mcpServers": {"docs": {"url": "https://example.com/mcp"}}}"#);
    write(&project.join("guard.sh"), "exit 0\n");
}

fn main() {
    for (name, scale) in [("no files", 0), ("13 files, trusted", 1), ("13 files, 200 rules", 10)] {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().join("home");
        let project = temporary.path().join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        let env: Environment = [("HOME", &home)].into_iter().collect();
        let once = || load(&project, &env, &Overrides::default()).unwrap();
        if scale > 0 {
            fill(&home, &project, scale);
            once().grant_consent(&once().consent).unwrap();
        }
        let time = |_| {
            let start = Instant::now();
            black_box(once());
            start.elapsed()
        };
        let mut times: Vec<_> = (0..RUNS).map(time).collect();
        times.sort();
        println!("load settings, {name}: median {:.0?}", times[RUNS / 2]);
    }
}
