//! Steps that read and set cookies and `localStorage`.

use serde_json::json;

use super::action::Action;
use super::handle::Page;
use crate::driver::Frame;
use crate::error::{ErrorKind, Result};
use crate::model::storage::{Cookie, OriginStorage, StorageItem, StorageState};
use crate::protocol::json::literal;
use crate::record::journal::STORAGE_PAGE;

/// By index, since an item may be named like a method.
const READ_ITEMS: &str = "Array.from({ length: localStorage.length }, (_, at) => localStorage.key(at))\
    .map((name) => ({ name, value: Storage.prototype.getItem.call(localStorage, name) }))";

impl Page {
    /// Every cookie of the case's pages, those that scripts cannot see included.
    #[track_caller]
    pub fn cookies(&self) -> Action<Vec<Cookie>> {
        Action::new(self, "cookies", "to read the cookies".into(), async |attempt| {
            attempt.page.shared.context.cookies().await
        })
    }

    /// Sets cookies.
    #[track_caller]
    pub fn add_cookies(&self, cookies: impl IntoIterator<Item = Cookie>) -> Action {
        let cookies: Vec<Cookie> = cookies.into_iter().collect();
        Action::new(self, "addCookies", "to set cookies".into(), async move |attempt| {
            attempt.page.shared.context.add_cookies(&cookies).await
        })
    }

    /// Removes every cookie.
    #[track_caller]
    pub fn clear_cookies(&self) -> Action {
        Action::new(self, "clearCookies", "to clear the cookies".into(), async |attempt| {
            attempt.page.shared.context.clear_cookies().await
        })
    }

    /// The cookies, and the `localStorage` of each origin that a page of the case has shown, for
    /// [`Options::storage`](crate::Options::storage). `sessionStorage` and IndexedDB are left out.
    #[track_caller]
    pub fn storage_state(&self) -> Action<StorageState> {
        Action::new(self, "storageState", "to read the storage".into(), async |attempt| {
            let page = &attempt.page;
            let current: String = attempt.read("origin").await?;
            let cookies = page.shared.context.cookies().await?;
            let mut others = page.shared.journal.origins();
            let mut origins = Vec::new();
            if others.remove(&current) {
                let local_storage = attempt.read(READ_ITEMS).await?;
                origins.push(OriginStorage { origin: current, local_storage });
            }
            if !others.is_empty() {
                let helper = page.sibling(page.shared.context.new_tab().await?);
                for origin in others {
                    let local_storage: Vec<StorageItem> =
                        helper.run_on(&origin, READ_ITEMS).await?;
                    origins.push(OriginStorage { origin, local_storage });
                }
                helper.tab.close().await?;
            }
            origins.retain(|storage| !storage.local_storage.is_empty());
            Ok(StorageState::new(cookies, origins))
        })
    }

    /// Gives a new context this state. The page is blank before and after.
    pub(super) async fn restore(&self, state: &StorageState) -> Result {
        self.shared.context.add_cookies(&state.cookies).await?;
        for OriginStorage { origin, local_storage } in &state.origins {
            let items = literal(&json!(local_storage).to_string());
            let set = "Storage.prototype.setItem.call(localStorage, name, value)";
            let script = format!("JSON.parse({items}).forEach(({{ name, value }}) => {set})");
            self.run_on::<()>(origin, &script).await?;
            self.shared.journal.add_origin(origin);
        }
        if state.origins.is_empty() { Ok(()) } else { self.tab.navigate("about:blank").await }
    }

    /// Runs a script in an empty page of `origin`, for which no server is asked.
    async fn run_on<T: serde::de::DeserializeOwned>(
        &self,
        origin: &str,
        script: &str,
    ) -> Result<T> {
        let url = url::Url::parse(origin).and_then(|origin| origin.join(STORAGE_PAGE));
        let url =
            url.ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
                ErrorKind::InvalidInput
                    .because(format!("the storage state's {origin:?} is not an origin"))
            })?;
        let shared = &self.shared;
        shared.context.set_intercepting(true).await?;
        let loaded = self.tab.navigate(url.as_str()).await;
        shared.context.set_intercepting(!shared.journal.routes.is_empty()).await?;
        loaded?;
        self.run(&Frame::Main, script).await
    }
}
