// The document as the trace viewer wants it: [TAG, attributes, ...children], and text as strings.
(() => {
  const rulesOf = (sheet) => {
    try {
      return [...sheet.cssRules].map((rule) => rule.cssText).join("\n");
    } catch {
      return ""; // Another origin's.
    }
  };
  const all = (nodes) => [...nodes].flatMap(describe);
  function describe(node) {
    if (node.nodeType === Node.TEXT_NODE) return [node.data];
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("script, noscript, meta[http-equiv]")) return [];
    if (node.sheet) return [["STYLE", {}, rulesOf(node.sheet)]];
    const kept = [...node.attributes].filter(({ name }) => !name.startsWith("on"));
    const attributes = Object.fromEntries(kept.map(({ name, value }) => [name, value]));
    if (node.matches("input, textarea")) {
      attributes.__playwright_value_ = node.type === "password" ? "*".repeat(node.value.length) : node.value;
      attributes.__playwright_checked_ = String(Boolean(node.checked));
    }
    if (node.matches("option")) attributes.__playwright_selected_ = String(node.selected);
    if (node.scrollTop) attributes.__playwright_scroll_top_ = String(node.scrollTop);
    const shadow = node.shadowRoot && ["template", { __playwright_shadow_root_: "open" }, ...all(node.shadowRoot.childNodes)];
    return [[node.nodeName, attributes, ...(shadow ? [shadow] : []), ...all(node.childNodes)]];
  }
  return { url: location.href, html: JSON.stringify(describe(document.documentElement)[0]) };
})()
