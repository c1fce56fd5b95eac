//! Finds the functions that a program and its copies call, by a breakpoint at the start of each.
//!
//! Valgrind and profilers will not do: one cannot enter the sandbox, and the others miss short calls.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    os::unix::{fs::FileExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use libc::{c_uint, pid_t};

use super::symbols;

const BREAKPOINT: u8 = 0xCC;
/// The words that start a line of the log.
pub(super) const MAIN: &str = "main";
pub(super) const HELPER: &str = "helper";

#[derive(clap::Args)]
pub(crate) struct Trace {
    /// Gets a line for each first call: the kind of process, and the symbol
    log: PathBuf,
    program: PathBuf,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Trace {
    pub(crate) fn run(self) -> Result<()> {
        let names: HashMap<_, _> =
            symbols::of(&self.program)?.into_iter().map(|symbol| (symbol.address, symbol.name)).collect();
        let mut log = File::create(&self.log)?;
        let mut command = Command::new(&self.program);
        // SAFETY: it makes one system call.
        unsafe { command.pre_exec(|| request(libc::PTRACE_TRACEME, 0, 0)) };
        let first = command.args(&self.arguments).spawn()?.id().cast_signed();
        let mut originals = HashMap::new();
        let mut has_begun = false;
        while let Some((pid, status)) = next_stop() {
            let signal = libc::WSTOPSIG(status);
            let is_exec = !has_begun || status >> 16 == libc::PTRACE_EVENT_EXEC;
            if !std::mem::replace(&mut has_begun, true) {
                let options = libc::PTRACE_O_TRACECLONE
                    | libc::PTRACE_O_TRACEEXEC
                    | libc::PTRACE_O_TRACEFORK
                    | libc::PTRACE_O_TRACEVFORK;
                request(libc::PTRACE_SETOPTIONS, first, options as usize)?;
            }
            let process = PathBuf::from(format!("/proc/{pid}"));
            if is_exec && fs::read_link(process.join("exe")).is_ok_and(|exe| exe == self.program) {
                let memory = memory_of(&process)?;
                for &address in names.keys() {
                    memory.read_exact_at(originals.entry(address).or_insert([0]), address)?;
                    memory.write_all_at(&[BREAKPOINT], address)?;
                }
            } else if signal == libc::SIGTRAP && status >> 16 == 0 {
                // A thread may be ended at any moment.
                if let Ok(address) = take_back(pid, &process, &originals) {
                    let line = fs::read(process.join("cmdline")).unwrap_or_default();
                    let is_main = line.starts_with(self.program.as_os_str().as_encoded_bytes());
                    writeln!(log, "{} {}", if is_main { MAIN } else { HELPER }, names[&address])?;
                }
            }
            let passed_on = if [libc::SIGTRAP, libc::SIGSTOP].contains(&signal) { 0 } else { signal };
            let _ = request(libc::PTRACE_CONT, pid, passed_on as usize);
        }
        Ok(())
    }
}

/// `None` once every process has ended.
fn next_stop() -> Option<(pid_t, i32)> {
    let mut status = 0;
    loop {
        // SAFETY: it writes only to `status`.
        let pid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL) };
        if pid < 0 || libc::WIFSTOPPED(status) {
            return (pid > 0).then_some((pid, status));
        }
    }
}

/// Removes the breakpoint that a thread has met, so that it runs on from there. Returns its address.
fn take_back(pid: pid_t, process: &Path, originals: &HashMap<u64, [u8; 1]>) -> io::Result<u64> {
    // SAFETY: the struct holds only numbers.
    let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
    request(libc::PTRACE_GETREGS, pid, (&raw mut registers).expose_provenance())?;
    registers.rip -= 1;
    memory_of(process)?
        .write_all_at(originals.get(&registers.rip).ok_or(io::ErrorKind::NotFound)?, registers.rip)?;
    request(libc::PTRACE_SETREGS, pid, (&raw const registers).expose_provenance())?;
    Ok(registers.rip)
}

fn memory_of(process: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(process.join("mem"))
}

fn request(kind: c_uint, pid: pid_t, data: usize) -> io::Result<()> {
    // SAFETY: where `data` is an address, it is that of a set of registers that outlives the call.
    if unsafe { libc::ptrace(kind, pid, 0usize, data) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
