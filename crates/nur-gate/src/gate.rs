//! One call, from the model's words to the result that it is shown.

use std::{sync::Arc, time::Instant};

use nur_agent::Call;
use nur_hub::Asked;
use nur_model::{
    Answer, CancellationToken, Choice, Clearance, Content, Details, Effect, FileDiff, Intent, OutputClass,
    Question, ToolContext, ToolError, ToolOutput, async_trait, markdown::code,
};
use nur_permissions::{Action, Confinement, Decision, Mode, Verdict};
use nur_protocol::Event;

use crate::{
    approver::Approver,
    host::CallHost,
    masking::Mask,
    request::{Caller, PermissionRequest},
    seams::{ClearedCall, Observer, PreparedCall, Results, Review, Run, Tools},
    secrets::{self, CallOutput},
};

/// More text than this is masked off the executor's thread.
const QUICK_RESULT_BYTES: usize = 256 << 10;

/// The gate of one agent.
pub struct Gate {
    pub tools: Arc<dyn Tools>,
    pub approver: Approver,
    pub observers: Vec<Arc<dyn Observer>>,
    pub results: Arc<dyn Results>,
    pub caller: Caller,
}

/// What may follow a command that failed in `on-failure` mode.
#[derive(Clone, Copy, PartialEq)]
enum AfterFailure {
    GoOn,
    RerunOutside,
    Stop,
}

impl Gate {
    /// Finds a call's tool and has it read the arguments. Nothing runs.
    pub fn prepare(&self, call: Call) -> Result<PreparedCall, ToolError> {
        let (tool, call) = self.tools.find(call)?;
        Ok(PreparedCall { intent: tool.intent(&call.arguments)?, tool, call })
    }

    /// The event that tells a view of a call. One that could not be prepared has no subject.
    pub fn started(&self, call: &Call, prepared: Option<&PreparedCall>) -> Event {
        let unknown = Intent::default();
        let intent = prepared.map_or(&unknown, |prepared| &prepared.intent);
        let tool = prepared.map_or(&call.name, |prepared| &prepared.call.name);
        Event::ToolStarted {
            call_id: call.id.clone(),
            tool: tool.clone(),
            verb: nur_registry::verb(tool),
            subject: intent.subject.clone(),
            class: intent.class,
            is_command: intent.starts_command(),
            parent: self.caller.parent().map(String::from),
        }
    }

    fn request(&self, prepared: &PreparedCall) -> PermissionRequest {
        PermissionRequest::for_call(&self.caller, prepared)
    }

    /// Takes a call past the rules, the observers and, if need be, the person.
    async fn clear(&self, mut prepared: PreparedCall) -> Result<(PreparedCall, Verdict), ToolError> {
        let approver = &self.approver;
        let mut request = self.request(&prepared);
        if self.caller != Caller::Person && !self.tools.may_use(&request.tool) {
            let reason = format!("`{}` is not among the allowed tools", request.tool);
            return Err(approver.refuse(&request, &reason, "Use one that is listed."));
        }
        let mut verdict = approver.judge(&request).await?;
        let mut must_ask = None;
        for observer in &self.observers {
            match observer.before(&prepared).await {
                Review::Pass => {}
                Review::Refuse(objection) => return Err(self.block(&request, &objection)),
                Review::Amend { arguments, ask } => {
                    must_ask = must_ask.or(ask);
                    if let Some(arguments) = arguments {
                        prepared = self.prepare(Call { arguments, ..prepared.call })?;
                        request = self.request(&prepared);
                        verdict = approver.judge(&request).await?;
                    }
                }
            }
        }
        let known = self.results.secrets();
        if let Some(known) = &known {
            verdict.secret_files.iter().for_each(|file| known.add_file(file));
        }
        if self.caller != Caller::Person {
            secrets::refuse_masks(known.as_ref(), &prepared).await?;
        }
        // A question shows a diff, and a call that names a secret file may move it before printing it.
        if (verdict.decision == Decision::Ask && approver.hub.can_ask())
            || must_ask.is_some()
            || !verdict.secret_files.is_empty()
        {
            secrets::current(known.as_ref()).await;
        }
        if verdict.decision == Decision::Ask || must_ask.is_some() {
            for observer in &self.observers {
                if let Some(objection) = observer.before_asking(&prepared).await {
                    return Err(self.block(&request, &objection));
                }
            }
            let diffs = self.preview(&prepared).await?;
            verdict = approver.approve(&PermissionRequest { diffs, must_ask, ..request }).await?;
        }
        Ok((prepared, verdict))
    }

    fn block(&self, request: &PermissionRequest, objection: &str) -> ToolError {
        self.approver.refuse(request, &format!("blocked by {objection}"), "Do not work around it.")
    }

    /// An edit that would fail is not worth a question, but its error may quote the file.
    async fn preview(&self, prepared: &PreparedCall) -> Result<Vec<FileDiff>, ToolError> {
        if !self.approver.hub.can_ask() {
            return Ok(Vec::new());
        }
        let reads_unasked = |effect: &Effect| {
            let (Effect::Read(path) | Effect::Write(path)) = effect else { return true };
            let actions = vec![Action::Read(path.clone())];
            let read =
                PermissionRequest { tool: "read_file".into(), actions, ..PermissionRequest::default() };
            read.decide(&self.approver.policy()).decision == Decision::Allow
        };
        match prepared.preview().await {
            Err(_) if !prepared.intent.effects.iter().all(reads_unasked) => Ok(Vec::new()),
            preview => preview.map_err(|error| secrets::explain_failed_edit(prepared, error)),
        }
    }

    async fn observe_and_run(&self, call: ClearedCall<'_>) -> ToolOutput {
        let mut run: Run<'_> = Box::pin(self.run_cleared(call));
        for observer in self.observers.iter().rev() {
            run = observer.around(call, run);
        }
        run.await
    }

    async fn run_cleared(&self, ClearedCall { prepared, verdict, cancel }: ClearedCall<'_>) -> ToolOutput {
        if cancel.is_cancelled() {
            return ToolOutput::error("The user interrupted this call before it ran.");
        }
        if prepared.intent.command().is_some() {
            self.approver.approvals.connections.lock().clear();
        }
        let output = self.execute(prepared, verdict, cancel).await;
        let is_theirs_to_choose =
            self.approver.rules.mode() == Mode::OnFailure && self.caller != Caller::Person;
        if !(is_theirs_to_choose && prepared.intent.starts_command() && has_failed(&output))
            || cancel.is_cancelled()
        {
            return output;
        }
        match self.after_failure(prepared, verdict, &output).await {
            AfterFailure::GoOn => output,
            AfterFailure::RerunOutside => {
                self.execute(prepared, &Verdict { unconfined: true, ..verdict.clone() }, cancel).await
            }
            AfterFailure::Stop => {
                cancel.cancel();
                output
            }
        }
    }

    async fn execute(
        &self,
        prepared: &PreparedCall,
        verdict: &Verdict,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let PreparedCall { tool, call, intent } = prepared;
        let shown = Arc::new(CallOutput::new(self.results.secrets(), self.approver.hub.clone(), prepared));
        let host = Arc::new(CallHost::new(&self.approver, self.request(prepared), verdict, shown.clone()));
        // The mode may have changed, either way, since the verdict.
        let read_only = verdict.read_only || self.approver.is_read_only(&self.caller);
        let context = ToolContext {
            call_id: call.id.clone(),
            cancel: cancel.clone(),
            host,
            clearance: Clearance { unconfined: verdict.unconfined, read_only },
            max_chars: self.results.max_chars(intent.class),
        };
        let mut output = tokio::select! {
            biased;
            result = tool.run(call.arguments.clone(), context) => {
                result.unwrap_or_else(|error| secrets::explain_failed_edit(prepared, error).into())
            }
            never = shown.show_live() => never,
        };
        if let Some(command) =
            verdict.kept_inside.as_ref().filter(|_| !verdict.unconfined && has_failed(&output))
        {
            output.content.push(Content::text(format!(
                "[sandbox: `{command}` has no credentials here. If it is what failed, run it in a call of its own, which asks to leave the sandbox.]"
            )));
        }
        let masker = shown.finish(&output).await;
        let is_large = text_bytes(&output) > QUICK_RESULT_BYTES;
        let mask = move || {
            output.mask(&masker);
            output
        };
        if is_large { off_thread(mask).await } else { mask() }
    }

    async fn after_failure(
        &self,
        prepared: &PreparedCall,
        verdict: &Verdict,
        output: &ToolOutput,
    ) -> AfterFailure {
        let outside = self.request(prepared).unsandboxed();
        let policy = self.approver.policy_for(&outside).await;
        let may_leave = !verdict.unconfined
            && matches!(policy.confinement, Confinement::Full | Confinement::Weak)
            && outside.decide(&policy).decision != Decision::Deny;
        let mut offers = vec![(AfterFailure::GoOn, Choice::new("Go on", "the model sees the failure"))];
        if may_leave {
            let choice = Choice::new("Rerun outside the sandbox", "with all of your access");
            offers.push((AfterFailure::RerunOutside, choice));
        }
        offers.push((AfterFailure::Stop, Choice::new("Stop", "")));

        let text = Content::join_text(&output.content);
        let last_line =
            Details::output_lines(output.details.as_ref(), &text).rfind(|line| !line.trim().is_empty());
        let body =
            format!("{}\n\n{}", code(&prepared.intent.subject), code(last_line.unwrap_or("no output")));
        let (meanings, choices): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
        // With the person away, the model sees the failure, and can itself ask to leave the sandbox.
        match self.approver.ask_or_park(Question::choose("A command failed", body, choices)).await {
            Asked::Answered(Answer::Chosen(index)) => {
                meanings.get(index).copied().unwrap_or(AfterFailure::GoOn)
            }
            Asked::Answered(_) | Asked::Parked(_) => AfterFailure::GoOn,
        }
    }

    async fn limit(&self, output: ToolOutput, class: OutputClass) -> ToolOutput {
        match self.results.max_chars(class) {
            Some(max_chars) if text_bytes(&output) > max_chars => {
                let results = self.results.clone();
                off_thread(move || results.shorten(output, max_chars)).await
            }
            _ => output,
        }
    }
}

#[async_trait]
impl nur_agent::Gate for Gate {
    fn is_parallel(&self, call: &Call) -> bool {
        let Ok(prepared) = self.prepare(call.clone()) else { return false };
        let intent = &prepared.intent;
        // The next command starts where this one ends.
        let stays = intent.starts_command() && intent.command().is_some_and(|command| !command.changes_shell);
        intent.parallel || (stays && !self.request(&prepared).decide(&self.approver.rules.policy()).may_write)
    }

    fn has_live_jobs(&self) -> bool {
        self.tools.has_live_jobs()
    }

    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput {
        let hub = &self.approver.hub;
        let started = Instant::now();
        let waited_before = hub.time_waited();
        cancel.run_until_cancelled(self.tools.wait_for(call)).await;
        let prepared = self.prepare(call.clone());
        let class = prepared.as_ref().map_or(OutputClass::Other, |prepared| prepared.intent.class);
        hub.emit(self.started(call, prepared.as_ref().ok()));

        let cleared = async { self.clear(prepared?).await }.await;
        let denied = matches!(cleared, Err(ToolError::Denied(_)));
        let output = match cleared {
            Ok((prepared, verdict)) => {
                hub.emit(Event::ToolCleared { call_id: call.id.clone() });
                self.observe_and_run(ClearedCall { prepared: &prepared, verdict: &verdict, cancel }).await
            }
            Err(error) => {
                let mut refusal = ToolOutput::from(error);
                refusal.mask(&self.results.secrets().map(|known| known.masker()).unwrap_or_default());
                refusal
            }
        };
        let output = self.limit(output, class).await;
        let waited = hub.time_waited().saturating_sub(waited_before);
        hub.emit(Event::ToolEnded {
            call_id: call.id.clone(),
            text: Content::join_text(&output.content),
            is_error: output.is_error,
            denied,
            details: output.details.clone(),
            duration_ms: started.elapsed().saturating_sub(waited).as_millis() as u64,
        });
        output
    }
}

fn has_failed(output: &ToolOutput) -> bool {
    output.details.as_ref().is_some_and(Details::is_failed_command)
}

fn text_bytes(output: &ToolOutput) -> usize {
    output.content.iter().filter_map(Content::as_text).map(str::len).sum()
}

async fn off_thread(work: impl FnOnce() -> ToolOutput + Send + 'static) -> ToolOutput {
    let lost = |error| ToolOutput::error(format!("The call ran, but its result was lost: {error}."));
    tokio::task::spawn_blocking(work).await.unwrap_or_else(lost)
}
