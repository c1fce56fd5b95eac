//! Starting a session, with or without the terminal UI.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use nur_checks::OutputSchema;
use nur_config::{Config, EditorMode};
use nur_hub::Role;
use nur_protocol::{Input, Op};
use nur_runtime::{Launch, Resume};

use crate::{
    executor::block_on,
    exit::Misuse,
    flags::{Flags, Output, current_directory},
    headless,
    output::note,
    piped, update,
};

pub(crate) fn headless(flags: &Flags, words: &[String]) -> Result<ExitCode> {
    let mut launch = launch(flags, Role::Script)?;
    let mut input = input(flags, words)?;
    let placed = nur_task_cli::place(&mut launch, &flags.task, &input)?;
    let piped = piped::read(input.text.is_empty())?;
    if !piped.trim().is_empty() {
        input.attached.push(piped);
    } else if input.text.is_empty() {
        return Err(Misuse(
            "there is no prompt; give one, as in `nur -p \"fix the failing test\"`, or pipe one in".into(),
        )
        .into());
    }
    let code = block_on(headless::run(|| Ok(nur_runtime::start(launch)?.view), input, flags.output));
    note(&placed.parting_note().unwrap_or_default());
    code
}

pub(crate) fn interactive(flags: &Flags, words: &[String]) -> Result<ExitCode> {
    check_terminal()?;
    if flags.output != Output::Text || flags.output_schema.is_some() {
        return Err(Misuse("--output and --output-schema are for headless runs; add -p".into()).into());
    }
    let mut launch = launch(flags, Role::Person)?;
    let input = input(flags, words)?;
    let placed = nur_task_cli::place(&mut launch, &flags.task, &input)?;
    let code = run_ui(launch, (input != Input::default()).then_some(Op::Submit(input)));
    note(&placed.parting_note().unwrap_or_default());
    code
}

/// `nur --login`, which an editor runs in a terminal and judges by its exit code.
pub(crate) fn log_in(flags: &Flags) -> Result<ExitCode> {
    check_terminal()?;
    let launch = Launch { role: Role::Person, ..Launch::new(flags.workspace()?, nur_commands::COMMANDS) };
    // A session that needs a login asks for it as it opens.
    let login = (!launch.workspace.needs_login()).then_some("/login");
    let code = run_ui(launch, login.into_iter().chain(["/exit"]).map(|line| Op::Queue(Input::text(line))))?;
    ensure!(!flags.workspace()?.needs_login(), "nur is not logged in");
    Ok(code)
}

fn check_terminal() -> Result<()> {
    let is_there = io::stdin().is_terminal() && io::stdout().is_terminal();
    ensure!(is_there, Misuse("there is no terminal; to run without one, use `nur -p PROMPT`".into()));
    Ok(())
}

fn run_ui(launch: Launch, first_ops: impl IntoIterator<Item = Op>) -> Result<ExitCode> {
    let options = ui_options(&launch.workspace.config);
    block_on(async {
        let news = update::check_daily(&launch.workspace);
        let connection = nur_runtime::start(launch)?.view;
        for op in first_ops {
            connection.ops.send(op)?;
        }
        let exit = nur_tui::run(connection, options).await?;
        for line in news.try_iter() {
            note(&line);
        }
        Ok(match exit {
            nur_tui::Exit::Quit => ExitCode::SUCCESS,
            nur_tui::Exit::Signal(number) => ExitCode::from(128 + number as u8),
        })
    })
}

pub(crate) fn ui_options(Config { env, settings, .. }: &Config) -> nur_tui::Options {
    nur_tui::Options {
        no_color: env.get("NO_COLOR").is_some(),
        home: env.home().map(Path::to_path_buf),
        editor: env.first(&["VISUAL", "EDITOR"]).map(|(_, editor)| editor.into()),
        vim: settings.editor_mode == EditorMode::Vim,
        notifications: nur_tui::Notifications::detect(|name| env.get(name))
            .filter(|_| settings.terminal_notifications),
        title: settings.terminal_title,
    }
}

fn launch(flags: &Flags, role: Role) -> Result<Launch> {
    let resume = match &flags.resume {
        Some(id) => Resume::Session(id.clone()),
        None if flags.continue_last => Resume::Latest,
        None => Resume::No,
    };
    let output_schema = flags.output_schema.as_deref().map(read_schema).transpose()?;
    Ok(Launch { resume, role, output_schema, ..Launch::new(flags.workspace()?, nur_commands::COMMANDS) })
}

fn input(flags: &Flags, words: &[String]) -> Result<Input> {
    let here = current_directory()?;
    let load = |path: &PathBuf| {
        let image = nur_tools::load_image(&here.join(path));
        image.map_err(|error| Misuse(format!("--image {}: {error}", path.display())))
    };
    let images = flags.image.iter().map(load).collect::<Result<_, _>>()?;
    Ok(Input { images, ..Input::text(words.join(" ").trim()) })
}

fn read_schema(path: &Path) -> Result<OutputSchema, Misuse> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string());
    let schema = bytes.and_then(|bytes| {
        OutputSchema::parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| error.to_string())
    });
    schema.map_err(|fault| Misuse(format!("--output-schema {}: {fault}", path.display())))
}
