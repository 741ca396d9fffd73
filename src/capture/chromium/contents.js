// Runs beside the page's scripts, where nothing that they have redefined applies.
(limit) => {
  const shadowRoots = [];
  // The elements whose text `innerText` would get wrong, since it does not enter shadow trees.
  const composed = new Set();
  const search = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot || element.localName === "slot") {
        for (let above = element; above && !composed.has(above); above = above.parentElement) composed.add(above);
      }
      if (element.shadowRoot) {
        shadowRoots.push(element.shadowRoot);
        search(element.shadowRoot);
      }
    }
  };
  search(document);

  const shown = (node) => {
    if (node.nodeType === Node.TEXT_NODE) {
      const parent = node.assignedSlot ?? node.parentElement ?? node.parentNode.host;
      const { visibility, whiteSpace } = getComputedStyle(parent);
      if (visibility !== "visible" || parent.matches("details:not([open])")) return "";
      return /^(pre|break)/.test(whiteSpace) ? node.data : node.data.replace(/\s+/g, " ");
    }
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("noscript, script, style, title, desc")) return "";
    if (node.localName === "br") return "\n";
    const { display } = getComputedStyle(node);
    if (display !== "contents" && !node.checkVisibility()) return "";
    const assigned = node.assignedNodes?.() ?? [];
    const children = node.shadowRoot?.childNodes ?? (assigned.length ? assigned : node.childNodes);
    const text = composed.has(node) || !(node instanceof HTMLElement) ? joined(children) : node.innerText;
    if (display === "table-cell") return `${text}\t`;
    return /^(inline|contents)/.test(display) ? text : `\n${text}\n`;
  };
  const joined = (nodes) => {
    const parts = [];
    for (const node of nodes) {
      const isAfterSpace = /\s/.test(parts.at(-1)?.at(-1) ?? "");
      const part = isAfterSpace ? shown(node).replace(/^ /, "") : shown(node);
      if (part) parts.push(part);
    }
    return parts.join("");
  };
  const root = document.documentElement;
  if (!root) return { url: location.href, text: "", html: "" };
  // The picture is to show what a visitor sees after a moment, with fixed headers at the top.
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playbackRate) animation.finish();
  }
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  const text = shown(document.body ?? root).replace(/\n{3,}/g, "\n\n").trim();

  const serialize = () => {
    if (document.contentType !== "text/html") {
      return new XMLSerializer().serializeToString(document).replace(/^(<\?xml[^>]*?) encoding="[^"]*"/, "$1");
    }
    const doctype = document.doctype ? `${new XMLSerializer().serializeToString(document.doctype)}\n` : "";
    const start = root.cloneNode(false).outerHTML.slice(0, -`</${root.localName}>`.length);
    return `${doctype}${start}${root.getHTML({ shadowRoots })}</${root.localName}>`;
  };
  let html = serialize();
  // The file is in UTF-8, whatever the page came in.
  if (document.head && /[^\0-\x7f]/.test(html)) {
    for (const meta of document.querySelectorAll("meta[charset], meta[http-equiv=content-type i]")) meta.remove();
    document.head.prepend(document.createElement("meta"));
    document.head.firstChild.setAttribute("charset", "utf-8");
    html = serialize();
  }
  if (html.length > limit) return null;
  return { url: location.href, text: text.toWellFormed(), html: html.toWellFormed() };
}
