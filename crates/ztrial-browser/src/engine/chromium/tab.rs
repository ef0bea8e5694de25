//! A page's operations as DevTools commands.

use std::sync::Arc;

use async_trait::async_trait;
use chromiumoxide_cdp::cdp::browser_protocol::browser::BrowserContextId;
use chromiumoxide_cdp::cdp::browser_protocol::{dom, emulation, input, page, target};
use chromiumoxide_cdp::cdp::js_protocol::runtime;
use futures_util::future::try_join_all;
use serde_json::json;
use ztrial_schema::CoverageRecord;

use super::events::{Events, PageState};
use super::{Cdp, coverage};
use crate::engine::{
    Driver, Frames, Point, Pointer, Tab, decode_image, navigation_error, text, unless_closed,
};
use crate::io::lock;
use crate::page::{Chord, Key};
use crate::{ErrorKind, Result};

pub(super) struct Context {
    pub(super) id: BrowserContextId,
    pub(super) events: Arc<Events>,
    pub(super) runtime: String,
    pub(super) viewport: (u32, u32),
}

pub(super) struct ChromiumTab {
    context: Arc<Context>,
    state: Arc<PageState>,
}

impl ChromiumTab {
    pub(super) async fn open(context: Arc<Context>) -> Result<Arc<dyn Tab>> {
        let browser_context_id = Some(context.id.clone());
        let create = target::CreateTargetParams {
            browser_context_id,
            ..target::CreateTargetParams::new("about:blank")
        };
        let created = context.events.browser.execute(create).await?;
        // The browser tells of the attachment before it replies.
        let state = context.events.page(created.target_id.as_ref());
        let state =
            state.ok_or_else(|| ErrorKind::Closed.because("the new page closed at once"))?;
        let (width, height) = context.viewport;
        tokio::try_join!(
            state
                .cdp
                .execute(emulation::SetDeviceMetricsOverrideParams::new(width, height, 1.0, false)),
            // Or a second tab would hide this one, and its input would stall.
            state.cdp.execute(emulation::SetFocusEmulationEnabledParams::new(true)),
        )?;
        Ok(Arc::new(Self { context, state }))
    }

    fn cdp(&self) -> Result<&Cdp> {
        lock(&self.state.end).clone().map_or(Ok(&self.state.cdp), Err)
    }

    async fn capture(&self, format: page::CaptureScreenshotFormat) -> Result<Vec<u8>> {
        let taken =
            self.cdp()?.execute(page::CaptureScreenshotParams::builder().format(format).build());
        decode_image(taken.await?.data.as_ref())
    }
}

#[async_trait]
impl Tab for ChromiumTab {
    fn id(&self) -> &str {
        &self.state.target
    }

    fn runtime(&self) -> &str {
        &self.context.runtime
    }

    fn driver(&self) -> Driver {
        Driver::Cdp(self.state.cdp.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        let mut documents = self.state.documents.subscribe();
        let started = self.cdp()?.execute(page::NavigateParams::new(url)).await;
        let started = started.map_err(|error| match error.kind() {
            ErrorKind::Protocol => navigation_error(url, error.message()),
            _ => error,
        })?;
        match started.error_text.as_deref() {
            // That is an error status with an empty body.
            None | Some("net::ERR_HTTP_RESPONSE_CODE_FAILURE") => {}
            Some(why) => return Err(navigation_error(url, why)),
        }
        // A change of fragment has no loader, and keeps its document.
        if started.loader_id.is_some() {
            let _ = documents.changed().await;
        }
        Ok(())
    }

    async fn reload(&self) -> Result {
        let mut documents = self.state.documents.subscribe();
        self.cdp()?.execute(page::ReloadParams::default()).await?;
        let _ = documents.changed().await;
        Ok(())
    }

    async fn evaluate(&self, expression: &str) -> Result<String> {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let reply = self.cdp()?.call("Runtime.evaluate", params).await?;
        match reply.get("exceptionDetails") {
            Some(details) => {
                Err(ErrorKind::Script.because(text(&details["exception"]["description"])))
            }
            None => Ok(text(&reply["result"]["value"]).into()),
        }
    }

    async fn point(&self, Point { x, y }: Point, pointer: Pointer) -> Result {
        use input::DispatchMouseEventType::{MouseMoved, MousePressed, MouseReleased};
        let cdp = self.cdp()?;
        let button = |kind| input::DispatchMouseEventParams {
            button: Some(input::MouseButton::Left),
            click_count: Some(1),
            ..input::DispatchMouseEventParams::new(kind, x, y)
        };
        let clicks = [MousePressed, MouseReleased]
            .map(button)
            .into_iter()
            .filter(|_| pointer == Pointer::Click);
        // All at once, which leaves the page the least time to change between them.
        let events =
            [input::DispatchMouseEventParams::new(MouseMoved, x, y)].into_iter().chain(clicks);
        try_join_all(events.map(|event| cdp.execute(event))).await.map(drop)
    }

    async fn press(&self, chord: &Chord) -> Result {
        use input::DispatchKeyEventType::{KeyDown, KeyUp};
        let (cdp, mut modifiers, mut events) = (self.cdp()?, 0, Vec::new());
        let event = |kind, key: &Key, modifiers: i64| {
            let shifted = |text: &str| {
                if modifiers == 8 && text.len() == 1 { text.to_uppercase() } else { text.into() }
            };
            input::DispatchKeyEventParams {
                modifiers: Some(modifiers),
                key: Some(shifted(&key.name)),
                code: Some(key.code()),
                windows_virtual_key_code: Some(key.key_code.into()),
                // With any modifier but Shift it is a shortcut, and types nothing.
                text: key.text().filter(|_| kind == KeyDown && modifiers & 7 == 0).map(shifted),
                ..input::DispatchKeyEventParams::new(kind)
            }
        };
        for key in &chord.0 {
            modifiers |= key.modifier();
            events.push(event(KeyDown, key, modifiers));
        }
        for key in chord.0.iter().rev() {
            modifiers &= !key.modifier();
            events.push(event(KeyUp, key, modifiers));
        }
        try_join_all(events.into_iter().map(|event| cdp.execute(event))).await.map(drop)
    }

    async fn insert_text(&self, text: &str) -> Result {
        self.cdp()?.execute(input::InsertTextParams::new(text)).await.map(drop)
    }

    async fn set_files(&self, element: &str, files: &[String]) -> Result {
        let object_id =
            self.cdp()?.execute(runtime::EvaluateParams::new(element)).await?.result.object_id;
        let params = dom::SetFileInputFilesParams {
            object_id,
            ..dom::SetFileInputFilesParams::new(files.to_vec())
        };
        self.cdp()?.execute(params).await.map(drop)
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.capture(page::CaptureScreenshotFormat::Png).await
    }

    async fn open_sibling(&self) -> Result<Arc<dyn Tab>> {
        Self::open(Arc::clone(&self.context)).await
    }

    async fn close(&self) -> Result {
        let Context { id, events, .. } = &*self.context;
        events.remove_context(id.as_ref());
        let closed = unless_closed(
            events.browser.execute(target::DisposeBrowserContextParams::new(id.clone())).await,
        );
        lock(&self.state.end).get_or_insert(ErrorKind::Closed.because("the page is closed"));
        closed
    }

    fn stop_loading(&self) {
        drop(self.state.cdp.execute(page::StopLoadingParams::default()));
    }

    async fn interrupt(&self) {
        self.stop_loading();
        // Or the next timer would start the loop again.
        drop(self.state.cdp.execute(emulation::SetScriptExecutionDisabledParams::new(true)));
        let _ = self.state.cdp.execute(runtime::TerminateExecutionParams::default()).await;
    }

    async fn frames(&self) -> Result<Frames> {
        let start = page::StartScreencastParams::builder()
            .format(page::StartScreencastFormat::Jpeg)
            .quality(85);
        self.cdp()?.execute(start.build()).await?;
        Ok(self.state.frames.subscribe())
    }

    async fn last_frame(&self) -> Result<Vec<u8>> {
        self.capture(page::CaptureScreenshotFormat::Jpeg).await
    }

    async fn start_coverage(&self) -> Result {
        coverage::start(self.cdp()?).await
    }

    async fn take_coverage(&self, sources: &[String]) -> Result<Vec<CoverageRecord>> {
        let current = lock(&self.state.scripts).clone();
        coverage::take(self.cdp()?, &current, self.runtime(), sources).await
    }
}
