//! A hook that refuses one command: `cargo run -p nur-hooks --example guard_hook`.

use nur_hooks::{Action, Event, Hook, Hooks, Supervisor, Surroundings, Trigger};

fn main() -> std::io::Result<()> {
    nur_process::become_warden_if_asked();
    let check = Action::Command("if grep -q publish; then echo 'Releases go through CI.'; exit 1; fi".into());
    let guard = Hook::new("no-publishing", Trigger::PreToolUse, check);
    let hooks = Hooks::new([Hook { matcher: Some("bash".into()), ..guard }]);
    let surroundings = Surroundings {
        supervisor: Supervisor::default(),
        shell: "/bin/sh".into(),
        directory: std::env::current_dir()?,
        environment: std::env::vars_os().collect(),
    };
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for command in ["npm test", "npm publish"] {
        let event = Event {
            tool_name: Some("bash".into()),
            tool_input: Some(serde_json::json!({ "command": command })),
            ..Event::new(Trigger::PreToolUse)
        };
        let verdict = executor.block_on(hooks.run(event, &surroundings));
        println!("{command}: {}", verdict.objection.as_deref().unwrap_or("no objection"));
    }
    Ok(())
}
