//! Putting each write that the sandbox sees to the recorder, and to the person if it cannot be saved.

use std::{
    sync::{Arc, Weak, atomic::Ordering::Relaxed, mpsc},
    time::Duration,
};

use nur_sandbox::Observer;
use nur_undo::{Author, Caller, Write};
use tokio::runtime::Handle;

use crate::recording::{NO_PROMPT, Shared, Undo};

/// How often an open question checks that its command still waits.
const QUESTION_POLL: Duration = Duration::from_millis(200);
const ENDED: &str = "The session has ended.";

struct Writes {
    undo: Weak<Shared>,
    runtime: Handle,
}

impl Undo {
    /// For the sandbox whose commands are marked with [`tag`](Self::tag).
    pub fn observer_of_writes(&self) -> Arc<dyn Observer> {
        Arc::new(Writes { undo: Arc::downgrade(&self.0), runtime: Handle::current() })
    }

    /// The [tag](Self::tag), if a prompt is being recorded.
    pub fn tag_of_prompt(&self) -> Option<u32> {
        Some(self.tag()).filter(|tag| *tag != NO_PROMPT)
    }

    /// For when a job has been given this prompt's tag: what it goes on to write to the files that it
    /// has open is then the prompt's too.
    pub async fn adopt_open_files(&self) {
        let prompt = self.tag_of_prompt();
        let is_prompts = move |thread| nur_process::tag_of(thread) == prompt;
        let _ = self.worker().run(move |recorder| recorder.adopt_open_files(is_prompts)).await;
    }

    /// `None` for a command of the person's.
    fn caller(&self, thread: u32) -> Option<Caller> {
        let author = match nur_process::tag_of(thread) {
            Some(NO_PROMPT) => return None,
            Some(prompt) if prompt != self.0.prompts.load(Relaxed) => Author::Job,
            _ => Author::Prompt,
        };
        Some(Caller { author, thread })
    }
}

impl Observer for Writes {
    fn try_admit(&self, thread: u32, write: &Write) -> bool {
        let Some(undo) = self.undo.upgrade().map(Undo) else { return false };
        undo.caller(thread).is_none_or(|caller| undo.worker().recorder.try_admit(caller, write))
    }

    fn admit(&self, thread: u32, write: &Write, is_waiting: &dyn Fn() -> bool) -> Result<(), String> {
        let undo = self.undo.upgrade().map(Undo).ok_or(ENDED)?;
        let Some(caller) = undo.caller(thread) else { return Ok(()) };
        let recorder = undo.worker().recorder.clone();
        let Err(unsaved) = recorder.admit(caller, write) else { return Ok(()) };
        let (sender, answer) = mpsc::channel();
        let question = self.runtime.spawn(async move { sender.send(undo.allow_loss(&unsaved).await) });
        loop {
            match answer.recv_timeout(QUESTION_POLL) {
                Ok(answer) => {
                    return answer
                        .map_err(|refusal| refusal.to_string())
                        .and_then(|()| recorder.admit(caller, write).map_err(|error| format!("{error}.")));
                }
                Err(mpsc::RecvTimeoutError::Timeout) if is_waiting() => {}
                Err(_) => {
                    question.abort();
                    return Err("A change that could not be saved for undo was waiting for the user.".into());
                }
            }
        }
    }
}
