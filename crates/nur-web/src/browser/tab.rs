//! The one tab, from its start to its end.

use std::{sync::Arc, time::Duration};

use nur_model::{Content, Host, Image, ToolError, ToolOutput};
use serde_json::{Value, json};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use url::Url;

use super::{
    BrowserOptions,
    action::Step,
    cdp::Cdp,
    events::{Listener, instruments, text},
    input::Element,
    launch::{Process, failed},
    relay,
    snapshot::{References, outline},
    traffic::Traffic,
    transport::Transport,
};
use crate::{Network, Result, one_line};

const TICK: Duration = Duration::from_millis(50);
/// A page has settled once it has been quiet for this many ticks.
const QUIET_TICKS: u32 = 4;
/// How many ticks to wait for a document, and then for the requests of its scripts.
const LOAD_TICKS: u32 = 200;
const REQUEST_TICKS: u32 = 60;
const CLOSE_TIME: Duration = Duration::from_secs(2);
const MAX_HEADING_CHARS: usize = 500;

pub(super) struct Tab {
    listener: Listener,
    page: Cdp,
    references: References,
    /// `None` if the browser is the user's own.
    process: Option<Process>,
    tasks: JoinSet<()>,
}

impl Tab {
    pub(super) async fn start(options: BrowserOptions) -> Result<Self> {
        let (process, transport) = match &options.attach {
            Some(address) => (None, Transport::attach(address).await?),
            None => Process::start(&options).await.map(|(process, transport)| (Some(process), transport))?,
        };
        let mut tasks = JoinSet::new();
        let traffic = Arc::new(Traffic::new(Network::new(&options.environment)));
        let (page, events) = Cdp::connect(transport, &mut tasks);
        let listener = Listener { browser: page.clone(), traffic: traffic.clone(), state: Arc::default() };
        tasks.spawn(listener.clone().listen(events));
        let mut tab = Self { listener, page, references: References::default(), process, tasks };
        match (traffic.patiently(tab.prepare()).await, tab.process.take()) {
            (Ok(()), process) => Ok(Self { process, ..tab }),
            (Err(error), Some(process)) if !tab.is_lost() => {
                Err(failed(format!("{error}\n{}", process.end().await)))
            }
            (Err(_), Some(process)) => Err(failed(process.end().await.trim())),
            (Err(error), None) => Err(error),
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.page.has_ended() || self.listener.state.lock().is_gone
    }

    pub(super) async fn close(self) {
        let target = json!({ "targetId": self.listener.state.lock().target });
        let method = if self.process.is_some() { "Browser.close" } else { "Target.closeTarget" };
        let _ = timeout(CLOSE_TIME, self.listener.browser.call(method, target)).await;
        if let Some(process) = self.process {
            process.end().await;
        }
    }

    pub(super) async fn perform(&mut self, step: Step, host: Arc<dyn Host>) -> Result<ToolOutput> {
        let traffic = self.listener.traffic.clone();
        let _attendance = traffic.attend(host);
        let mut output = traffic.patiently(self.take(step)).await.unwrap_or_else(ToolOutput::from);
        let notes = traffic.take_notes();
        if !notes.is_empty() {
            output.content.insert(0, Content::text(notes.join("\n")));
        }
        Ok(output)
    }

    async fn prepare(&mut self) -> Result<()> {
        let browser = self.listener.browser.clone();
        let mut target = json!({ "url": "about:blank" });
        if self.process.is_some() {
            let relay = relay::start(self.listener.traffic.clone(), &mut self.tasks).await.map_err(failed)?;
            let proxied = json!({ "proxyServer": relay, "proxyBypassList": "<-loopback>" });
            let context = &browser.call("Target.createBrowserContext", proxied).await?["browserContextId"];
            browser
                .call(
                    "Browser.setDownloadBehavior",
                    json!({ "behavior": "deny", "browserContextId": context }),
                )
                .await?;
            target["browserContextId"] = context.clone();
        }
        let id = browser.call("Target.createTarget", target).await?["targetId"].take();
        self.listener.state.lock().target = text(&id).into();
        self.page = browser.session_of(
            &browser.call("Target.attachToTarget", json!({ "targetId": id, "flatten": true })).await?,
        );
        let tabs = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }] });
        browser.call("Target.setAutoAttach", tabs).await?;
        let screen = json!({ "width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        let looks = [
            ("Emulation.setDeviceMetricsOverride", screen),
            ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })),
        ];
        for (method, params) in instruments().into_iter().chain(looks) {
            self.page.call(method, params).await?;
        }
        Ok(())
    }

    async fn take(&mut self, step: Step) -> Result<ToolOutput> {
        self.references.enter(self.listener.state.lock().documents);
        match step {
            Step::Open(url) => self.open(&url).await?,
            Step::Click(element) => {
                Element::find(&self.page, &element, &self.references).await?.click().await?
            }
            Step::Type { element, text, submit } => {
                Element::find(&self.page, &element, &self.references).await?.fill(&text, submit).await?
            }
            Step::Snapshot => {}
            Step::Screenshot => return self.screenshot().await,
            Step::Console => return Ok(self.console()),
        }
        self.settle().await;
        self.snapshot().await
    }

    async fn open(&self, url: &Url) -> Result<()> {
        self.listener.traffic.forget(url);
        self.listener.traffic.admit(url).await?;
        match self.page.call("Page.navigate", json!({ "url": url.as_str() })).await?["errorText"].as_str() {
            Some(error) => Err(ToolError::Failed(format!(
                "{url} did not load ({error}). Check the address and its server."
            ))),
            None => Ok(()),
        }
    }

    /// Waits, within limits, until the page has loaded and its requests have ended.
    async fn settle(&self) {
        let mut quiet = 0;
        let mut loading = 0;
        let mut requesting = 0;
        while quiet < QUIET_TICKS && loading < LOAD_TICKS && requesting < REQUEST_TICKS {
            sleep(TICK).await;
            let state = self.listener.state.lock();
            match (state.is_loading, state.requests.is_empty()) {
                _ if self.listener.traffic.is_clearing() => quiet = 0,
                (true, _) => (quiet, loading) = (0, loading + 1),
                (false, false) => (quiet, requesting) = (0, requesting + 1),
                (false, true) => quiet += 1,
            }
        }
    }

    async fn snapshot(&mut self) -> Result<ToolOutput> {
        let tree = self.page.call("Accessibility.getFullAXTree", json!({})).await?;
        let mut heading = self.heading().await?;
        let state = self.listener.state.lock();
        if state.is_loading {
            heading += "\nThe page is still loading.";
        }
        if let errors @ 1.. = state.console.iter().filter(|message| message.starts_with("[error]")).count() {
            heading += &format!("\nUnread errors in the console: {errors}");
        }
        self.references.enter(state.documents);
        let outline = outline(tree["nodes"].as_array().map_or(&[][..], Vec::as_slice), &mut self.references);
        Ok(ToolOutput::text(format!("{heading}\n\n{outline}")))
    }

    async fn screenshot(&self) -> Result<ToolOutput> {
        let shot = self.page.call("Page.captureScreenshot", json!({ "format": "png" })).await?;
        let image = Image { media_type: "image/png".into(), data: text(&shot["data"]).into() };
        let mut output = ToolOutput::text(self.heading().await?);
        output.content.push(Content::Image(image));
        Ok(output)
    }

    fn console(&self) -> ToolOutput {
        let messages = Vec::from(std::mem::take(&mut self.listener.state.lock().console));
        ToolOutput::text(if messages.is_empty() {
            "The console has nothing new.".into()
        } else {
            messages.join("\n")
        })
    }

    async fn heading(&self) -> Result<String> {
        let info: Value = self.page.call("Target.getTargetInfo", json!({})).await?;
        let [url, title] =
            ["url", "title"].map(|field| one_line(text(&info["targetInfo"][field]), MAX_HEADING_CHARS));
        Ok(format!("URL: {url}\nTitle: {title}"))
    }
}
