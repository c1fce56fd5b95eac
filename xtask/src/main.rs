//! `cargo xtask`: every routine of the project, so that CI and people run the same thing.

mod bench;
mod checks;
mod demo;
mod dist;
mod docs;
mod interop;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod order;
mod peers;
mod pictures;
mod prices;
mod process;
#[cfg(target_os = "linux")]
mod race;
mod release;
mod shell;
mod soak;
mod statistics;
mod tidy;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's checks, benchmarks and releases")]
enum Task {
    /// Everything that a change must pass: format, lints, repository rules and tests
    Ci,
    /// Run the tests; arguments go to the test harness
    Test {
        #[arg(allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Run the tests, accept the snapshots that changed, and find those that no test reads
    Snapshots,
    /// Check the graphs of crates and modules, their sizes, the lock file and the links in the docs
    Tidy,
    /// Generate the settings reference, the JSON Schema and the page of slash commands
    Docs {
        /// Fail if they are out of date, and write nothing
        #[arg(long)]
        check: bool,
    },
    /// Rewrite the table of model prices and windows from its public source
    Prices,
    /// Rewrite the order in which the release links its functions
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    Order,
    /// The tracer that `order` runs
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    #[command(hide = true)]
    Trace(order::trace::Trace),
    /// Draw the pictures in docs/images from the real binary
    Pictures,
    /// Watch nur mend a small project, with a scripted model
    Demo,
    /// Time nur, or only the named parts
    Bench { parts: Vec<String> },
    /// Time nur beside other coding agents
    #[cfg(target_os = "linux")]
    Race(race::Race),
    /// Try nur against other people's servers and suites, or only the named parts
    Interop { parts: Vec<String> },
    /// Build an archive with checksums, a signed manifest and an install script
    Dist(dist::Dist),
    /// Set the version, check the changelog and package every crate
    Release(release::Release),
    /// Put nur through kills, outages and very long runs, or only the named parts
    Soak { parts: Vec<String> },
    /// The client that the MCP conformance suite runs
    #[command(hide = true)]
    McpClient { url: String },
    /// The server that the MCP benchmark runs
    #[command(hide = true)]
    McpServer { extra_tools: usize },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Ci => checks::ci(),
        Task::Test { args } => checks::test(&args),
        Task::Snapshots => checks::snapshots(),
        Task::Tidy => tidy::run(),
        Task::Docs { check } => docs::run(check),
        Task::Prices => prices::write(),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Task::Order => order::write(),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Task::Trace(trace) => trace.run(),
        Task::Pictures => pictures::make(),
        Task::Demo => demo::show(),
        Task::Bench { parts } => shell::run_parts(bench::PARTS, &parts),
        #[cfg(target_os = "linux")]
        Task::Race(race) => race.run(),
        Task::Interop { parts } => shell::run_parts(interop::PARTS, &parts),
        Task::Dist(dist) => dist.run(),
        Task::Release(release) => release.run(),
        Task::McpClient { url } => interop::mcp::conformance::client(&url),
        Task::McpServer { extra_tools } => {
            nur_testkit::mcp::serve_stdio(extra_tools);
            Ok(())
        }
        Task::Soak { parts } => shell::run_parts(soak::PARTS, &parts),
    }
}
