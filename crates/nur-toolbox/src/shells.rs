//! What the shells of all of a session's agents share, and the person's hand on them.

use std::sync::{Arc, OnceLock};

use nur_confine::Confined;
use nur_hub::Hub;
use nur_model::{Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait};
use nur_process::{Environment, TerminalSize};
use nur_protocol::{Event, TerminalOp};
use nur_shell::{
    BackgroundSignal, Bash, Console, ConsoleInput, Shell, ShellOptions, StartupFiles, StartupOptions,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc;

const MAX_WAITING_KEYS: usize = 1_024;

#[derive(Clone, Default)]
pub struct Shells(Arc<Shared>);

#[derive(Default)]
struct Shared {
    startup: OnceLock<Option<StartupFiles>>,
    to_background: BackgroundSignal,
    /// The size of the terminal that a view has offered.
    terminal: Mutex<Option<TerminalSize>>,
    /// Reaches the command that has that terminal.
    console: Mutex<Option<mpsc::Sender<ConsoleInput>>>,
}

impl Shells {
    /// Turns each command that an agent is waiting for into a job.
    pub fn send_to_background(&self) {
        self.0.to_background.send();
    }

    pub fn obey(&self, op: TerminalOp) {
        let input = match op {
            TerminalOp::Keys(keys) => ConsoleInput::Keys(keys),
            TerminalOp::Size { rows, columns } => {
                ConsoleInput::Resize(*self.0.terminal.lock().insert(TerminalSize { rows, columns }))
            }
        };
        if let Some(console) = &*self.0.console.lock() {
            let _ = console.try_send(input);
        }
    }

    /// Begins to read the user's start-up files, so that the first command need not wait for them.
    pub fn prepare(&self) {
        if let Some(Some(startup)) = self.0.startup.get() {
            startup.start();
        }
    }

    pub(crate) fn options(&self, confined: &Confined) -> ShellOptions {
        let startup = self.0.startup.get_or_init(|| {
            let is_wanted = confined.pool.settings().current().settings().shell_environment.startup_files;
            let confined = confined.clone();
            is_wanted.then(|| StartupFiles::new(move || startup_options(&confined)))
        });
        ShellOptions { startup: startup.clone(), to_background: self.0.to_background.clone() }
    }
}

fn startup_options(confined: &Confined) -> StartupOptions {
    let hub = confined.hub.clone();
    let resolved = confined.pool.settings().current();
    let secrets = resolved.secrets().clone();
    StartupOptions {
        launch: confined.plain_launch(),
        filter: resolved.environment_filter(),
        copy: resolved.config.overrides.copy.clone().map(|copy| (copy.project, copy.root)),
        warn: Box::new(move |warning| hub.warn(warning)),
        on_variables: Box::new(move |variables| {
            for (name, value) in variables.passed.iter() {
                secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
            }
            for (name, value) in variables.withheld.iter() {
                secrets.add_withheld_variable(&name.to_string_lossy(), &value.to_string_lossy());
            }
        }),
    }
}

/// `bash` for a command that the person typed. It gets their terminal, if their view has offered one.
pub(crate) struct PersonsBash {
    pub shell: Shell,
    pub shells: Shells,
    pub hub: Hub,
    pub variables: Environment,
}

impl PersonsBash {
    fn bash(&self) -> Bash {
        Bash::new(&self.shell).without_state()
    }
}

#[async_trait]
impl Tool for PersonsBash {
    fn spec(&self) -> ToolSpec {
        self.bash().spec()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        self.bash().intent(arguments)
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let size = self.shells.0.terminal.lock().filter(|_| self.hub.is_watched());
        let Some(size) = size else { return self.bash().run(arguments, context).await };
        let (keys, input) = mpsc::channel(MAX_WAITING_KEYS);
        let (output, mut drawn) = mpsc::channel(1);
        *self.shells.0.console.lock() = Some(keys);
        self.hub.emit(Event::TerminalOpened);
        let bash = self.bash().on_console(Console { size, input, output, variables: self.variables.clone() });
        let show = async {
            while let Some(text) = drawn.recv().await {
                self.hub.emit(Event::TerminalOutput { text });
                self.hub.room().await;
            }
        };
        tokio::join!(bash.run(arguments, context), show).0
    }
}
