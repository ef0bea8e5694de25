//! A driver of the caller's own, with no browser behind it.

use std::sync::{Arc, Mutex};

use ztrial_browser::driver::{
    Context, Event, Frame, Host, Launcher, Listener, Profile, Tab, async_trait,
};
use ztrial_browser::{Driver, Error};

use crate::*;

/// Notes each call, and fails the one that it is told to.
#[derive(Clone, Default)]
struct Double {
    calls: Arc<Mutex<Vec<String>>>,
    failing: &'static str,
}

impl Double {
    fn note(&self, call: &str) -> Result<(), Error> {
        self.calls.lock().unwrap().push(call.into());
        if call == self.failing { Err(Error::new(ErrorKind::Protocol, "it broke")) } else { Ok(()) }
    }

    async fn run(&self) -> Result<(), Failure> {
        let case = with_browser(Options::new().driver(self.clone()), async |session| {
            let page = session.page();
            assert!(matches!(page.driver(), Driver::Custom));
            page.goto("app:start").await?;
            assert_eq!(page.errors()?, ["heard"]);
            assert_says(page.screenshot().await.unwrap_err(), "is unsupported on double:1");
            Ok(())
        });
        case.await.map(drop)
    }

    fn calls(&self) -> String {
        self.calls.lock().unwrap().join(", ")
    }
}

#[async_trait]
impl Launcher for Double {
    async fn launch(&self) -> Result<Arc<dyn Host>, Error> {
        self.note("launch")?;
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Host for Double {
    async fn open(
        &self,
        _: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>, Error> {
        self.note("open")?;
        listener.hear(Event::PageError { text: "heard".into(), source: None });
        Ok(Arc::new(self.clone()))
    }

    async fn close(&self) -> Result<(), Error> {
        self.note("close browser")
    }
}

#[async_trait]
impl Context for Double {
    fn runtime(&self) -> &str {
        "double:1"
    }

    async fn new_tab(&self) -> Result<Arc<dyn Tab>, Error> {
        self.note("new tab")?;
        Ok(Arc::new(self.clone()))
    }

    async fn close(&self) -> Result<(), Error> {
        self.note("close context")
    }

    fn tells_events(&self) -> bool {
        true
    }
}

#[async_trait]
impl Tab for Double {
    fn id(&self) -> &str {
        "only"
    }

    fn runtime(&self) -> &str {
        "double:1"
    }

    async fn navigate(&self, url: &str) -> Result<(), Error> {
        self.note(url)
    }

    async fn evaluate(&self, _: &Frame, _: &str) -> Result<String, Error> {
        Ok("{}".into())
    }
}

#[tokio::test]
async fn an_injected_driver_carries_a_case_and_all_that_it_opened_is_closed() {
    let whole = "launch, open, new tab, app:start, close context, close browser";
    let double = Double::default();
    double.run().await.unwrap();
    assert_eq!(double.calls(), whole);

    for (failing, status, calls) in [
        ("launch", Status::Unavailable, "launch"),
        ("open", Status::Failed, "launch, open, close browser"),
        ("new tab", Status::Failed, "launch, open, new tab, close context, close browser"),
        ("close context", Status::Failed, whole),
    ] {
        let double = Double { failing, ..Double::default() };
        assert_eq!((double.run().await.unwrap_err().status(), &*double.calls()), (status, calls));
    }
}

#[tokio::test]
async fn a_runner_has_as_many_workers_as_it_is_given() {
    let all_at_once = tokio::sync::Barrier::new(20);
    let meet = async |_: &ztrial_browser::Session| {
        all_at_once.wait().await;
        Ok(())
    };
    let runner = Runner::new(patient(Engine::Chromium).driver(Double::default())).workers(20);
    let runner = (0..20).fold(runner, |runner, number| runner.test(number.to_string(), meet));
    assert_eq!(runner.run().await.unwrap().into_result().unwrap().counts().passed, 20);
}
