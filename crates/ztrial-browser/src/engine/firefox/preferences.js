// These two keep it from calling home.
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("media.gmp-manager.updateEnabled", false);
// A page that nobody opens need not be loaded ahead.
user_pref("browser.newtab.preload", false);
// Several windows may have the focus.
user_pref("focusmanager.testmode", true);
user_pref("dom.disable_open_during_load", false);
// A popup gets a window, since a tab behind another gets hardly any frames.
user_pref("browser.link.open_newwindow", 2);
// Input reaches a frame of another site only if that is in its page's process.
user_pref("fission.webContentIsolationStrategy", 0);
// Or a download's panel would take the focus.
user_pref("browser.download.alwaysOpenPanel", false);
// Going back loads the page again, as it does in Chromium.
user_pref("browser.sessionhistory.max_total_viewers", 0);
