// What `page/library.rs` may call.
const hold = (request) => void (startAction().element = findOne(request));
const release = () => void startAction();
const STEPS = {
  about, observe, hold, release,
  prepare, prepareFrame, begin, conclude, confirmToggle, isDragStuck,
  freeze, mask, thaw, areaOfElement, areaThroughFrame, areaOfDocument,
};

return {
  async run(name, request) {
    try {
      return { answer: (await STEPS[name](request)) ?? null };
    } catch (thrown) {
      if (thrown instanceof Detour) return thrown.reply;
      throw thrown;
    }
  },
  // The one that the last step found.
  element: () => current?.element,
  first: (query) => query.reduce(step, [document])[0],
};
