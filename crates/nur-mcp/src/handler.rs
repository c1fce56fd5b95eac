//! What a server may ask of the client, or tell it.
#![expect(deprecated, reason = "the newest protocol retires roots, and servers in use rely on them")]

use std::{path::PathBuf, sync::Arc, time::Duration};

use nur_model::Host;
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
        FormElicitationCapability, Implementation, ListRootsResult, ProgressNotificationParam,
        ProtocolVersion, Root, UrlElicitationCapability,
    },
    service::{NotificationContext, RequestContext},
};
use tokio::sync::watch;
use url::Url;

use crate::elicitation;

/// For each list, how many changes the server has announced that have not yet been read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Stale {
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub(crate) fn changes(self, stale: &mut Stale) -> &mut usize {
        match self {
            Self::Tools => &mut stale.tools,
            Self::Prompts => &mut stale.prompts,
            Self::Resources => &mut stale.resources,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Handler {
    server: String,
    roots: Vec<PathBuf>,
    /// The host of each request that is under way.
    callers: Arc<Mutex<Vec<Arc<dyn Host>>>>,
    open_questions: watch::Sender<usize>,
    pub stale: watch::Sender<Stale>,
}

/// Runs its function when dropped.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Handler {
    pub(crate) fn new(server: &str, roots: &[PathBuf]) -> Self {
        Self {
            server: server.into(),
            roots: roots.into(),
            callers: Arc::default(),
            open_questions: watch::Sender::default(),
            stale: watch::Sender::default(),
        }
    }

    /// Runs a request, with its progress and questions going to `host`. `None` if it outlasts
    /// `limit`, which starts afresh after each question, so that a person may take their time.
    pub(crate) async fn run_request<T>(
        &self,
        host: &Arc<dyn Host>,
        limit: Duration,
        request: impl Future<Output = T>,
    ) -> Option<T> {
        self.callers.lock().push(host.clone());
        let _leave = Finally(|| {
            let mut callers = self.callers.lock();
            if let Some(at) = callers.iter().position(|caller| Arc::ptr_eq(caller, host)) {
                callers.remove(at);
            }
        });
        let mut questions = self.open_questions.subscribe();
        let overdue = async {
            while tokio::time::timeout(limit, questions.changed()).await.is_ok() || *questions.borrow() > 0 {}
        };
        tokio::select! {
            answer = request => Some(answer),
            () = overdue => None,
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("nur", env!("CARGO_PKG_VERSION"));
        info.capabilities.roots = Some(Default::default());
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        info.capabilities.elicitation = Some(forms.with_url(UrlElicitationCapability::new()));
        info
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        let urls = self.roots.iter().filter_map(|path| Url::from_file_path(path).ok());
        Ok(ListRootsResult::new(urls.map(Root::new).collect()))
    }

    /// Only a server that is being used may put a question to the person.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let Some(host) = self.callers.lock().last().cloned() else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        self.open_questions.send_modify(|open| *open += 1);
        let _close = Finally(|| self.open_questions.send_modify(|open| *open -= 1));
        let answer = context.ct.run_until_cancelled(elicitation::ask(&*host, &self.server, request)).await;
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }

    /// `rmcp` does not say which call a progress token belongs to, so it shows only during a lone call.
    async fn on_progress(&self, step: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let [host] = &self.callers.lock()[..] {
            let total = step.total.map(|total| format!("/{total}")).unwrap_or_default();
            let line = format!("{}{total} {}", step.progress, step.message.unwrap_or_default());
            host.progress(&format!("{}\n", line.trim_end()));
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_modify(|stale| stale.tools += 1);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_modify(|stale| stale.prompts += 1);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.send_modify(|stale| stale.resources += 1);
    }
}
