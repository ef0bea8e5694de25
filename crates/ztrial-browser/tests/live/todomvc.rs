//! All that the TodoMVC specification asks for, on the React and Vue builds of the `todomvc` package.

use ztrial_browser::{Locator, matching};

use crate::*;

const TODOS: [&str; 3] = ["buy tea", "feed the cat", "book a table"];

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --setup --full` runs it"]
async fn the_react_build_passes_20_runs_with_both_cores_busy() {
    run_20_times("react").await;
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --setup --full` runs it"]
async fn the_vue_build_passes_20_runs_with_both_cores_busy() {
    run_20_times("vue").await;
}

async fn run_20_times(framework: &str) {
    let base = site::serve_files(npm_package("todomvc/examples").join(framework));
    macro_rules! suite {
        ($($case:ident)*) => {
            Runner::new(patient(Engine::Chromium).base_url(&base))
                .workers(2)
                .before_each(async |session| Ok(session.page().goto("/index.html").await?))
                $(.test(stringify!($case), async |session| $case(&App(session.page().clone())).await))*
        };
    }
    let runner = suite! {
        starts_empty_with_the_focus_in_the_field
        adds_trimmed_todos_at_the_end
        completes_one_todo_and_all
        edits_on_enter_and_on_blur
        cancels_an_edit_and_removes_an_emptied_todo
        removes_one_todo_and_the_completed_ones
        filters_by_route
        keeps_its_todos_over_a_reload
    };
    for _ in 0..20 {
        assert_eq!(
            under_load(runner.run()).await.unwrap().into_result().unwrap().counts().passed,
            8
        );
    }
}

struct App(Page);

impl App {
    fn field(&self) -> Locator {
        self.0.role("textbox").named("What needs to be done?")
    }

    fn rows(&self) -> Locator {
        self.0.css("#todo-list").role("listitem")
    }

    fn completed(&self) -> Locator {
        self.0.css("#todo-list li.completed").visible()
    }

    fn counter(&self) -> Locator {
        self.0.css("#todo-count")
    }

    async fn add(&self, todos: &[&str]) -> Outcome {
        for todo in todos {
            self.field().fill(*todo).await?;
            self.field().press("Enter").await?;
        }
        Ok(())
    }

    /// Starts to edit the second todo, and gives its field.
    async fn edit(&self) -> Result<Locator, BoxError> {
        self.rows().nth(1).css("label").double_click().await?;
        let field = self.rows().nth(1).role("textbox");
        field.expect_focused().await?;
        Ok(field)
    }
}

async fn starts_empty_with_the_focus_in_the_field(app: &App) -> Outcome {
    app.field().expect_focused().await?;
    app.0.css("#main").expect_hidden().await?;
    app.0.css("#footer").not().expect_visible().await?;
    Ok(app.rows().expect_count(0).await?)
}

async fn adds_trimmed_todos_at_the_end(app: &App) -> Outcome {
    app.field().expect_focused().await?;
    app.0.keyboard().type_text("  buy tea \n").await?;
    app.field().expect_value("").await?;
    app.counter().expect_text("1 item left").await?;
    app.add(&["   ", TODOS[1], TODOS[2]]).await?;
    app.rows().expect_texts(TODOS).await?;
    app.counter().expect_text(matching(r"^3 items\b")).await?;
    let first = app.rows().first().css("label");
    assert_eq!(first.evaluate::<String>("(label) => label.textContent").await?, TODOS[0]);
    Ok(())
}

async fn completes_one_todo_and_all(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    let (all, second) = (app.0.css("#toggle-all"), app.rows().nth(1).role("checkbox"));
    second.check().await?;
    app.completed().expect_texts([TODOS[1]]).await?;
    app.counter().expect_text("2 items left").await?;
    all.check().await?;
    app.completed().expect_texts(TODOS).await?;
    second.uncheck().await?;
    all.not().expect_checked(true).await?;
    second.check().await?;
    all.expect_checked(true).await?;
    all.uncheck().await?;
    Ok(app.completed().expect_count(0).await?)
}

async fn edits_on_enter_and_on_blur(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    let field = app.edit().await?;
    field.expect_value(TODOS[1]).await?;
    app.rows().nth(1).css(".toggle").expect_hidden().await?;
    field.fill("  feed the dog ").await?;
    field.press("Enter").await?;
    app.rows().expect_texts([TODOS[0], "feed the dog", TODOS[2]]).await?;

    app.edit().await?.fill("walk the dog").await?;
    app.0.role("heading").named("todos").click().await?;
    field.expect_hidden().await?;
    Ok(app.rows().expect_texts([TODOS[0], "walk the dog", TODOS[2]]).await?)
}

async fn cancels_an_edit_and_removes_an_emptied_todo(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    let field = app.edit().await?;
    field.fill("never mind").await?;
    field.press("Escape").await?;
    field.expect_hidden().await?;
    app.rows().expect_texts(TODOS).await?;

    app.edit().await?.fill("").await?;
    field.press("Enter").await?;
    Ok(app.rows().expect_texts([TODOS[0], TODOS[2]]).await?)
}

async fn removes_one_todo_and_the_completed_ones(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    app.rows().first().hover().await?;
    app.rows().first().css(".destroy").click().await?;
    app.rows().expect_texts(&TODOS[1..]).await?;

    let clear = app.0.role("button").named(containing("completed"));
    clear.expect_hidden().await?;
    app.rows().last().role("checkbox").check().await?;
    clear.click().await?;
    app.rows().expect_texts([TODOS[1]]).await?;
    Ok(clear.expect_hidden().await?)
}

async fn filters_by_route(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    let filter = |name| app.0.role("link").named(name);
    filter("Active").click().await?;
    filter("Active").expect_attribute("class", containing("selected")).await?;
    // The row leaves the list for this click, and the next one takes its place.
    app.rows().role("checkbox").nth(0).check().await?;
    app.rows().expect_texts(&TODOS[1..]).await?;
    filter("Completed").click().await?;
    app.0.expect_url(matching("#/completed$")).await?;
    app.rows().expect_texts([TODOS[0]]).await?;
    app.0.go_back().await?;
    app.rows().expect_texts(&TODOS[1..]).await?;
    filter("All").click().await?;
    Ok(app.rows().expect_texts(TODOS).await?)
}

async fn keeps_its_todos_over_a_reload(app: &App) -> Outcome {
    app.add(&TODOS).await?;
    app.rows().last().role("checkbox").check().await?;
    app.completed().expect_count(1).await?;
    app.0.reload().await?;
    app.rows().expect_texts(TODOS).await?;
    Ok(app.completed().expect_texts([TODOS[2]]).await?)
}
