//! nur beside other agents, each against a scripted model that answers at once.

mod agents;
mod measures;
mod table;
mod track;

use std::{env, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result, ensure};

use self::{
    agents::{Agent, Name},
    measures::Measure,
    table::Table,
    track::Track,
};
use crate::shell::run;

#[derive(clap::Args)]
pub(crate) struct Race {
    /// Only these agents
    #[arg(long, num_args = 1.., value_name = "AGENT")]
    only: Vec<Name>,
    /// Only these measures
    #[arg(long, num_args = 1.., value_name = "MEASURE")]
    measures: Vec<Measure>,
    /// The table has the median of this many rounds
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    /// Set by the race itself, once it has a network of its own
    #[arg(long, hide = true)]
    isolated: bool,
}

impl Race {
    pub(crate) fn run(self) -> Result<()> {
        let agents = chosen(&self.only).into_iter().map(Agent::install).collect::<Result<Vec<_>>>()?;
        if !self.isolated {
            return isolate(&agents);
        }
        run(Command::new("ip").args(["link", "set", "lo", "up"]))?;
        // What an agent leaves running is then ours to count and to end.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let mut table = Table::default();
        let mut failures = 0;
        for agent in agents.iter().cycle().take(agents.len() * self.rounds) {
            let track = Track::new(agent);
            let column = format!("{} {}", agent.title, track.version()?);
            for measure in chosen(&self.measures) {
                eprintln!("{column}: {measure:?}");
                match measure.take(&track) {
                    Ok(figures) => table.add(&column, figures),
                    Err(error) => {
                        eprintln!("It has no figure: {error:#}");
                        failures += usize::from(agent.name == Name::Nur);
                    }
                }
            }
        }
        println!("{table}");
        ensure!(failures == 0, "nur failed a measure");
        Ok(())
    }
}

/// All of them, in their own order, unless some are named.
fn chosen<T: clap::ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|each| named.is_empty() || named.contains(each)).cloned().collect()
}

/// Starts this command again with loopback alone, so that no agent can call out.
fn isolate(agents: &[Agent]) -> Result<()> {
    let mut again = Command::new("unshare");
    again.arg("--net");
    if !rustix::process::geteuid().is_root() {
        again.arg("--map-root-user");
    }
    again.arg(env::current_exe()?).args(env::args_os().skip(1)).arg("--isolated");
    // So that it is not built again, with no network.
    again.envs(agents.iter().filter(|agent| agent.name == Name::Nur).map(|nur| ("NUR_BIN", &nur.program[0])));
    Err(again.exec()).context("could not start unshare")
}
