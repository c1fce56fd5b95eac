//! A session inside another program: from `Workspace::open` to `Done`.

use std::time::Instant;

use nur_config::{Environment, Overrides};
use nur_protocol::{Event, Input, Op, StopReason};
use nur_runtime::Launch;
use nur_settings::Workspace;
use nur_testkit::{Context, Reply};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    nur_runtime::become_helper_if_asked();
    for steps in [0, 15, 150] {
        let test = Context::new().git();
        test.config("mode = 'auto'\nmax_turns = 200");
        test.lenient();
        test.script(
            (0..steps).map(|n| Reply::bash(&format!("echo {n} > out.txt"))).chain([Reply::text("Finished.")]),
        );
        let env: Environment =
            test.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))).collect();

        let started = Instant::now();
        let workspace = Workspace::open(&test.project, &env, &Overrides::default())?;
        let mut session = nur_runtime::start(Launch::new(workspace, nur_commands::COMMANDS))?.view;
        session.ops.send(Op::Submit(Input::text("go")))?;
        while let Some(event) = session.events.blocking_recv() {
            if let Event::Done(outcome) = event {
                assert_eq!(outcome.stop_reason, StopReason::Done, "{outcome:?}");
                println!("a session of {steps} commands: {:.1?}", started.elapsed());
                session.ops.send(Op::Shutdown)?;
            }
        }
    }
    Ok(())
}
