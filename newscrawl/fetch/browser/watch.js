// Runs before a page's own scripts, and tells the downloader whether the page is still at work,
// and what it shows.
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

  // Closed shadow roots can be had only as they are made.
  const roots = new WeakMap();
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    roots.set(this, root);
    return root;
  };
  const rootOf = (node) => roots.get(node) ?? node.shadowRoot;

  // The children as they are shown: a shadow root's, and in a slot those that fill it.
  const shownIn = (node) => {
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : (rootOf(node) ?? node).childNodes;
  };

  // A copy in a document where nothing runs, with shadow DOM made ordinary.
  const flattened = () => {
    const inert = document.implementation.createHTMLDocument();
    const copy = (node) => {
      const isSlot = node instanceof HTMLSlotElement;
      const twin = isSlot ? inert.createDocumentFragment() : inert.importNode(node);
      for (const child of shownIn(node)) twin.appendChild(copy(child));
      return twin;
    };
    return copy(document.documentElement);
  };
  Object.defineProperty(window, "__newscrawlFlattened", {
    value: () =>
      [...document.querySelectorAll("*")].some(rootOf)
        ? `<!DOCTYPE html>${flattened().outerHTML}`
        : null,
  });

  // A menu and a footer are there before the content is.
  const NO_CONTENT = "script, style, noscript, template, [hidden], nav, header, footer, aside";
  const measure = (node, sums) => {
    for (const child of shownIn(node)) {
      if (child instanceof Text) {
        sums.text += child.data.trim().length;
      } else if (child instanceof Element && !child.matches(NO_CONTENT)) {
        sums.links += child.matches("a[href]");
        measure(child, sums);
      }
    }
    return sums;
  };

  Object.defineProperty(window, "__newscrawlState", {
    value: () => ({
      loaded: document.readyState === "complete",
      timers: timers.size,
      ...measure(document.body ?? document, { text: 0, links: 0 }),
    }),
  });
})();
