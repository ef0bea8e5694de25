// Gives what `script` gives, or false once the page is left.
(script) => {
  // Firefox may run this in a document that has just gone, where `window` is already the next one.
  // No promise settles there, so functions that it left on `window` would hang every later step.
  try {
    if (window.Object !== Object) return false;
  } catch {
    // The next one has another origin.
    return false;
  }
  let leave;
  const left = new Promise((resolve) => (leave = (event) => event.isTrusted && resolve(false)));
  addEventListener("pagehide", leave);
  return Promise.race([script(), left]).finally(() => removeEventListener("pagehide", leave));
}
