//! One page, and what every way of reading it must find.

pub(crate) const HTML: &str = r#"<!doctype html><title> The   shop </title>
    <header><h1>Cart</h1></header>
    <ul>
      <li data-testid='a"b'>Tea <button aria-label="Remove tea">x</button></li>
      <li>Green<br>tea <button><img alt="Remove"> green tea</button></li>
    </ul>
    <label for=mail>E-mail</label><input id=mail value="a@b.c">
    <label>Size <select><option>S<option selected value=m>M</select></label>
    <span id=t>Terms</span><input type=checkbox aria-labelledby=t checked>
    <fieldset disabled><legend>Gift</legend><input placeholder=Note></fieldset>
    <input type=submit value=Pay> <button hidden>Pay</button> <a href=/help title=Help></a>
    <details><summary>More</summary><p>Folded</p></details>
    <nav><a href=/a><span>A</span><div>B</div></a><a href=/b><b>C</b><i>D</i></a></nav>
    <label for=copies>Send <input value=3> copies</label><input type=radio id=copies>
    <template><p>Tea</p></template><style>/* Tea */</style>"#;

/// `$wait` is `.await` for a live page, and nothing for a `Dom`.
macro_rules! check_sample {
    ($page:ident, $($wait:tt)*) => {
        $page.expect_title("The shop")$($wait)*?;
        $page.role("banner").role("heading").expect_text("Cart")$($wait)*?;
        $page.role("listitem").expect_count(2)$($wait)*?;
        $page.role("listitem").last().expect_text("Green tea green tea")$($wait)*?;
        $page.role("listitem").with_text(containing("Green")).role("button").named("Remove green tea").expect_visible()$($wait)*?;
        $page.test_id("a\"b").css(":scope > button").named("Remove tea").expect_text("x")$($wait)*?;
        $page.text(containing("Tea")).expect_attribute("data-testid", "a\"b")$($wait)*?;
        $page.label("E-mail").expect_value("a@b.c")$($wait)*?;
        $page.role("combobox").named("Size").expect_value("m")$($wait)*?;
        $page.label("Terms").expect_checked(true)$($wait)*?;
        $page.role("group").named("Gift").role("textbox").named("Note").expect_enabled(false)$($wait)*?;
        $page.role("button").named("Pay").expect_enabled(true)$($wait)*?;
        $page.role("link").named("A B").expect_text("AB")$($wait)*?;
        $page.role("link").named("CD").expect_visible()$($wait)*?;
        $page.role("radio").named("Send 3 copies").expect_checked(false)$($wait)*?;
        $page.css("nav a").expect_texts([ztrial_browser::matching("^A.$"), containing("c").ignoring_case()])$($wait)*?;
        $page.css("nav a").not().expect_texts(["CD", "AB"])$($wait)*?;
        $page.text(ztrial_browser::matching("^c.RT$").ignoring_case()).not().expect_focused()$($wait)*?;
        $page.text("Pay").visible().first().not().expect_attribute("hidden", "")$($wait)*?;
        $page.css("absent").not().expect_visible()$($wait)*?;
        assert_eq!($page.css("nav a").read_texts()$($wait)*?, ["AB", "CD"]);
        let no_pattern = $page.text(ztrial_browser::matching("(")).expect_hidden()$($wait)*.unwrap_err();
        assert_eq!(no_pattern.kind(), ErrorKind::InvalidInput);
        $page.text("Folded").expect_hidden()$($wait)*?;
        $page.css("li").nth(2).expect_hidden()$($wait)*?;
        assert_eq!($page.role("link").named("Help").read_attribute("href")$($wait)*?.as_deref(), Some("/help"));
        assert_eq!($page.text("Pay").count()$($wait)*?, 2);
    };
}
