//! Starting a session, with or without the terminal UI.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use nur_checks::OutputSchema;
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
    let launch = launch(flags, Role::Script)?;
    let mut input = input(flags, words)?;
    let piped = piped::read(input.text.is_empty())?;
    if !piped.trim().is_empty() {
        input.attached.push(piped);
    } else if input.text.is_empty() {
        return Err(Misuse(
            "there is no prompt; give one, as in `nur -p \"fix the failing test\"`, or pipe one in".into(),
        )
        .into());
    }
    block_on(headless::run(|| Ok(nur_runtime::start(launch)?.view), input, flags.output))
}

pub(crate) fn interactive(flags: &Flags, words: &[String]) -> Result<ExitCode> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Misuse("there is no terminal; to run without one, use `nur -p PROMPT`".into()).into());
    }
    if flags.output != Output::Text || flags.output_schema.is_some() {
        return Err(Misuse("--output and --output-schema are for headless runs; add -p".into()).into());
    }
    let launch = launch(flags, Role::Person)?;
    let input = input(flags, words)?;
    let env = &launch.workspace.config.env;
    let options = nur_tui::Options {
        no_color: env.get("NO_COLOR").is_some(),
        home: env.home().map(Path::to_path_buf),
        editor: env.first(&["VISUAL", "EDITOR"]).map(|(_, editor)| editor.into()),
    };
    block_on(async {
        let news = update::check_daily(&launch.workspace);
        let connection = nur_runtime::start(launch)?.view;
        if input != Input::default() {
            connection.ops.send(Op::Submit(input))?;
        }
        let exit = nur_tui::run(connection, options).await?;
        news.try_iter().for_each(|line| note(&line));
        Ok(match exit {
            nur_tui::Exit::Quit => ExitCode::SUCCESS,
            nur_tui::Exit::Signal(number) => ExitCode::from(128 + number as u8),
        })
    })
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
