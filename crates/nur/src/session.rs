//! Starting a session, with or without the terminal UI.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, ensure};
use nur_checks::OutputSchema;
use nur_config::{Config, EditorMode};
use nur_detach::Foreground;
use nur_endpoint::Destination;
use nur_hub::Role;
use nur_live::{Entry, State, wording};
use nur_protocol::{Connection, Event, Input, Level, Op, StopReason};
use nur_runtime::{Launch, Options, Resume};
use nur_settings::Workspace;
use nur_tui::Exit;

use crate::{
    executor::block_on,
    exit::{self, Misuse},
    flags::{Flags, Output, current_directory},
    headless,
    hosting::{Endings, Hosted, registry},
    output::{note, print},
    piped, update,
};

/// How long `--detach` stays to show what the session says as it opens. A slow hook is not waited for.
const OPENING_TIMEOUT: Duration = Duration::from_millis(300);
/// The UI has waited for the session already, so this is only for taking its record away.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(300);
const NO_TERMINAL: &str = "there is no terminal; to run without one, use `nur -p PROMPT`";

pub(crate) fn headless(flags: &Flags, words: &[String]) -> Result<ExitCode> {
    let mut foreground = (flags.detach || flags.keep_jobs).then(nur_detach::split).transpose()?;
    let mut launch = launch(flags, Role::Script)?;
    let mut input = input(flags, words)?;
    let placed = nur_task_cli::place(&mut launch, &flags.task, &mut input, &mut foreground)?;
    add_piped(&mut input)?;
    let hint = "there is no prompt; give one, as in `nur -p \"fix the failing test\"`, or pipe one in";
    ensure!(!input.text.is_empty() || !input.attached.is_empty(), Misuse(hint.into()));
    let code = if flags.detach {
        block_on(run_detached(launch, flags, input, foreground))
    } else {
        block_on(run_printing(launch, flags, input, foreground))
    };
    note(&placed.parting_note().unwrap_or_default());
    code
}

pub(crate) fn add_piped(input: &mut Input) -> Result<()> {
    let piped = piped::read(input.text.is_empty())?;
    input.attached.extend((!piped.trim().is_empty()).then_some(piped));
    Ok(())
}

/// With a `foreground` to give up, the session stays for its jobs after the answer is printed.
async fn run_printing(
    launch: Launch,
    flags: &Flags,
    input: Input,
    foreground: Option<Foreground>,
) -> Result<ExitCode> {
    let mut endings = Endings::new(!nur_detach::is_hangup_ignored())?;
    let workspace = launch.workspace.clone();
    let (hosted, Connection { ops, events }) = Hosted::start(launch, flags, State::Working)?;
    ops.send(Op::Submit(input))?;
    for entry in out_of_sight(&workspace, &hosted) {
        note(&wording::news(&entry));
    }
    let last = if foreground.is_some() { Op::Detach } else { Op::Shutdown };
    let printing = {
        let ops = ops.clone();
        let output = flags.output;
        tokio::task::spawn_blocking(move || headless::print_all(events, &ops, output, last))
    };
    let printed = async {
        let reason = printing.await??;
        if let Some(foreground) = foreground.filter(|_| hosted.host.record().is_detached) {
            hosted.host.register()?;
            foreground.release(exit::number(reason))?;
        }
        anyhow::Ok(reason)
    };
    let ended = endings.guard(&ops, async { tokio::join!(printed, hosted.serve()).0 }).await;
    Ok(exit::code(ended.transpose()?.unwrap_or(StopReason::Interrupted)))
}

pub(crate) async fn run_detached(
    launch: Launch,
    flags: &Flags,
    input: Input,
    foreground: Option<Foreground>,
) -> Result<ExitCode> {
    // Said now, while somebody is there to read it.
    let destination = Destination::of(&launch.workspace.config)?;
    ensure!(!destination.lacks_key(&launch.workspace.config), destination.missing_key());
    let mut endings = Endings::new(false)?;
    launch.hub.detach();
    let attempt = launch.brief.attempt.clone();
    let sessions = registry(&launch.workspace);
    let (hosted, Connection { ops, mut events }) = Hosted::start(launch, flags, State::Working)?;
    ops.send(Op::Submit(input))?;
    ops.send(Op::Detach)?;
    hosted.host.register()?;
    let opening = async {
        while let Some(event) = events.recv().await.filter(|event| *event != Event::Started) {
            if let Event::Notice { level: Level::Warning | Level::Error, text } = event {
                note(&format!("warning: {text}"));
            }
        }
    };
    let _ = tokio::time::timeout(OPENING_TIMEOUT, opening).await;
    drop(events);
    let id = hosted.host.record().id;
    if let Some(attempt) = attempt
        && let Err(error) = attempt.captured().await
    {
        let _ = ops.send(Op::Shutdown);
        hosted.serve().await;
        sessions.forget(&id);
        return Err(error.into());
    }
    // The work has begun, so it goes on even if nobody reads the id.
    let _ = print(&if flags.output == Output::Text {
        id
    } else {
        serde_json::json!({ "session_id": id }).to_string()
    });
    foreground.map_or(Ok(()), |foreground| foreground.release(0))?;
    endings.guard(&ops, hosted.serve()).await;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn interactive(flags: &Flags, words: &[String]) -> Result<ExitCode> {
    let is_for_script =
        flags.output != Output::Text || flags.output_schema.is_some() || flags.detach || flags.keep_jobs;
    check_terminal(NO_TERMINAL)?;
    ensure!(
        !is_for_script,
        Misuse("--output, --output-schema, --detach and --keep-jobs are for headless runs; add -p".into())
    );
    let foreground = nur_detach::split()?;
    let mut launch = launch(flags, Role::Person)?;
    launch.options.at_terminal = true;
    let mut input = input(flags, words)?;
    let placed = nur_task_cli::place(&mut launch, &flags.task, &mut input, &mut None)?;
    let code = run_ui(launch, flags, (input != Input::default()).then_some(Op::Submit(input)), foreground);
    note(&placed.parting_note().unwrap_or_default());
    code
}

/// `nur --login`, which an editor runs in a terminal and judges by its exit code.
pub(crate) fn log_in(flags: &Flags) -> Result<ExitCode> {
    check_terminal(NO_TERMINAL)?;
    let foreground = nur_detach::split()?;
    let launch = Launch { role: Role::Person, ..Launch::new(flags.workspace()?, nur_commands::COMMANDS) };
    // A session that needs a login asks for it as it opens.
    let login = (!launch.workspace.needs_login()).then_some("/login");
    let lines = login.into_iter().chain(["/exit"]);
    let code = run_ui(launch, flags, lines.map(|line| Op::Queue(Input::text(line))), foreground)?;
    ensure!(!flags.workspace()?.needs_login(), "nur is not logged in");
    Ok(code)
}

fn run_ui(
    launch: Launch,
    flags: &Flags,
    first_ops: impl IntoIterator<Item = Op>,
    foreground: Foreground,
) -> Result<ExitCode> {
    let options = ui_options(&launch.workspace.config);
    block_on(async {
        let news = update::check_daily(&launch.workspace);
        let workspace = launch.workspace.clone();
        let hub = launch.hub.clone();
        let (hosted, view) = Hosted::start(launch, flags, State::Done)?;
        for entry in out_of_sight(&workspace, &hosted) {
            hub.inform(wording::news(&entry));
        }
        drop((workspace, hub));
        let ops = view.ops.clone();
        for op in first_ops {
            ops.send(op)?;
        }
        let mut serving = std::pin::pin!(hosted.serve());
        let mut ui = std::pin::pin!(nur_tui::run(view, options));
        let mut is_open = true;
        let exit = tokio::select! {
            exit = &mut ui => exit?,
            () = &mut serving => {
                is_open = false;
                ui.await?
            }
        };
        for line in news.try_iter() {
            note(&line);
        }
        if is_open && hosted.host.record().is_detached {
            hosted.host.register()?;
            foreground.release(ui_exit_code(exit))?;
            Endings::new(false)?.guard(&ops, serving).await;
        } else if is_open {
            let _ = tokio::time::timeout(CLOSING_TIMEOUT, serving).await;
        }
        Ok(ui_exit_code(exit).into())
    })
}

pub(crate) fn check_terminal(otherwise: &str) -> Result<()> {
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), Misuse(otherwise.into()));
    Ok(())
}

pub(crate) fn ui_exit_code(exit: Exit) -> u8 {
    match exit {
        Exit::Quit => 0,
        Exit::Signal(number) => 128 + number as u8,
    }
}

/// The project's other sessions that have no terminal: those that run, and those that ended unseen.
fn out_of_sight(workspace: &Workspace, hosted: &Hosted) -> Vec<Entry> {
    let mut entries = registry(workspace).list(Some(workspace.config.project()));
    let own = hosted.host.record().id;
    entries.retain(|Entry { record, .. }| record.is_detached && record.id != own);
    entries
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
        ignores_hangup: nur_detach::is_hangup_ignored(),
    }
}

fn launch(flags: &Flags, role: Role) -> Result<Launch> {
    let resume = match &flags.resume {
        Some(id) => Resume::Session(id.clone()),
        None if flags.continue_last => Resume::Latest,
        None => Resume::No,
    };
    let output_schema = flags.output_schema.as_deref().map(read_schema).transpose()?;
    let options = Options { output_schema, keeps_jobs: flags.keep_jobs, ..Options::default() };
    Ok(Launch { resume, role, options, ..Launch::new(flags.workspace()?, nur_commands::COMMANDS) })
}

pub(crate) fn input(flags: &Flags, words: &[String]) -> Result<Input> {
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
