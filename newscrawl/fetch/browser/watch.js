// Runs before a page's own scripts, and tells the downloader whether the page is still at work.
(() => {
  const LONGEST_TIMER_MS = 5000;
  const { setTimeout: set, clearTimeout: clear } = window;
  const timers = new Set();

  window.setTimeout = (callback, delay, ...values) => {
    if (typeof callback !== "function" || delay > LONGEST_TIMER_MS) {
      return set(callback, delay, ...values);
    }
    const id = set(() => {
      timers.delete(id);
      callback.apply(window, values);
    }, delay);
    timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    clear(id);
  };

  // These would reach the network without passing the downloader.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) {
    delete window[name];
  }

  Object.defineProperty(window, "__newscrawlState", {
    value: () => ({
      loaded: document.readyState === "complete",
      timers: timers.size,
      text: document.body?.innerText.length ?? 0,
      links: document.links.length,
    }),
  });
})();
