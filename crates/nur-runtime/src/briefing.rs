//! Keeping the model told of its instructions and surroundings. The system prompt is written once
//! a session and whatever changes is appended, so each request extends the last.

use std::{collections::BTreeMap, path::Path};

use nur_agent::Halt;
use nur_compaction::Breakdown;
use nur_context::{Instruction, InstructionFiles, Setting, Skipped, system_prompt};
use nur_model::{Message, UserKind};
use nur_session::Setup;

use crate::{gate::Caller, inbox::Inbox, session::Session};

/// The journal's value that holds a hash of what the model was last told, by its topic.
const TOLD: &str = "told";

struct Fact {
    topic: String,
    text: String,
}

impl From<&Instruction> for Fact {
    fn from(instruction: &Instruction) -> Self {
        Self { topic: instruction.source.to_string_lossy().into(), text: instruction.to_string() }
    }
}

/// What a conversation starts out knowing.
pub(crate) struct Briefing {
    pub files: InstructionFiles,
    pub instructions: Vec<Instruction>,
    skills: Vec<String>,
    date: String,
}

impl Briefing {
    pub(crate) fn gather(session: &Session) -> Self {
        let settings = session.settings();
        let mut files = InstructionFiles::new(session.places.clone());
        let mut instructions = readable(session, files.at_start());
        for (name, text) in [
            ("developer_instructions", &settings.developer_instructions),
            ("user_instructions", &settings.user_instructions),
        ] {
            instructions.extend(text.clone().map(|text| Instruction { source: name.into(), text }));
        }
        let is_offered = !settings.poor_mode && Caller::main(session).may_use(session, "skill");
        let skills = if is_offered { session.skills().catalog() } else { Vec::new() };
        Self { files, instructions, skills, date: jiff::ZonedDateTime::now().date().to_string() }
    }

    pub(crate) fn system_prompt(&self, session: &Session, unlisted_tools: &[String]) -> String {
        let Self { instructions, skills, date, .. } = self;
        system_prompt(Setting { places: &session.places, date, unlisted_tools, skills, instructions })
    }

    /// For the main conversation.
    pub(crate) fn setup(&self, session: &Session) -> Setup {
        let (tools, unlisted) = session.tools.listing(session, &Caller::main(session));
        Setup { system: self.system_prompt(session, &unlisted).into(), tools: tools.into() }
    }

    fn facts(&self, session: &Session) -> Vec<Fact> {
        let fact = |topic: &str, text| Fact { topic: topic.into(), text };
        let skills =
            if self.skills.is_empty() { "none".into() } else { format!("\n{}", self.skills.join("\n")) };
        let surroundings = [
            fact("date", format!("The date is now {}.", self.date)),
            fact("cwd", format!("The working directory is now {}.", session.places.cwd.display())),
            fact("skills", format!("The skills are now: {skills}")),
        ];
        self.instructions.iter().map(Fact::from).chain(surroundings).collect()
    }
}

pub(crate) fn bring_up_to_date(session: &Session) -> Result<(), Halt> {
    let briefing = Briefing::gather(session);
    let facts = briefing.facts(session);
    let is_new = session.journal.lock().setup().is_none();
    if is_new {
        let setup = briefing.setup(session);
        session.journal.lock().set_setup(setup.into()).map_err(Halt::error)?;
    }
    *session.instruction_files.lock() = briefing.files;
    tell(session, facts, !is_new)
}

/// For a window that instructions have filled: a new system prompt takes the place of the old one
/// and of every update to it, if that is shorter. Deeper instructions come again when reached.
pub(crate) fn start_over(session: &Session) -> Result<bool, Halt> {
    let (briefing, old) = (Briefing::gather(session), session.conversation());
    let (setup, facts) = (briefing.setup(session), briefing.facts(session));
    if Breakdown::of(&setup.system, &setup.tools, &[]).fixed()
        >= Breakdown::of(&old.system, &old.tools, &old.messages).fixed()
    {
        return Ok(false);
    }
    let is_update =
        |message: &Message| matches!(message, Message::User(user) if user.kind == UserKind::Instructions);
    {
        let mut journal = session.journal.lock();
        journal.set_setup(setup.into()).map_err(Halt::error)?;
        journal.set_value(TOLD, &()).map_err(Halt::error)?;
        journal
            .compact(old.messages.into_iter().filter(|message| !is_update(message)).collect())
            .map_err(Halt::error)?;
    }
    *session.instruction_files.lock() = briefing.files;
    tell(session, facts, false)?;
    session.tell_mode_afresh().map(|()| true)
}

pub(crate) fn add_deeper_instructions(session: &Session) -> Result<(), Halt> {
    let found = deeper_instructions(session, &session.inbox, &mut session.instruction_files.lock());
    if found.is_empty() { Ok(()) } else { tell(session, found.iter().map(Fact::from).collect(), true) }
}

/// The instructions of the directories that an agent has just reached.
pub(crate) fn deeper_instructions(
    session: &Session,
    inbox: &Inbox,
    files: &mut InstructionFiles,
) -> Vec<Instruction> {
    let reached = inbox
        .take_reached()
        .into_iter()
        .filter_map(|path| path.ancestors().find_map(|path| path.canonicalize().ok()));
    readable(session, reached.flat_map(|path| files.reach(&path)).collect())
}

/// A deny rule keeps a file from the model even if it holds instructions. Those in the data home are
/// exempt, or a project's rule could silence the user.
fn readable(session: &Session, found: Vec<Result<Instruction, Skipped>>) -> Vec<Instruction> {
    let found = found.into_iter().filter_map(|file| file.map_err(|skipped| session.warn_once(skipped)).ok());
    let is_users = |source: &Path| source.parent() == Some(&session.places.data_home);
    found
        .filter(|Instruction { source, .. }| is_users(source) || session.may_search(source))
        .map(|Instruction { source, text }| Instruction { source, text: session.mask_keys(&text) })
        .collect()
}

/// Records `facts` as told, and with `aloud` appends those that are news.
fn tell(session: &Session, facts: Vec<Fact>, aloud: bool) -> Result<(), Halt> {
    let mut told: BTreeMap<String, String> = session.journal.lock().value(TOLD).unwrap_or_default();
    let is_gone =
        |topic: &String, _: &mut String| Path::new(topic).is_absolute() && !Path::new(topic).exists();
    let gone = told
        .extract_if(.., is_gone)
        .map(|(file, _)| format!("{file} is gone, so its instructions no longer apply."));
    let mut news: Vec<_> = gone.collect();
    for Fact { topic, text } in facts {
        let hash = blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
        if told.insert(topic, hash.clone()) != Some(hash) {
            news.push(text);
        }
    }
    if aloud && !news.is_empty() {
        let text = format!(
            "An update to your instructions. It replaces what came from the same source.\n\n{}",
            news.join("\n\n")
        );
        session.append(Message::user(UserKind::Instructions, text))?;
    }
    session.journal.lock().set_value(TOLD, &told).map_err(Halt::error)
}
