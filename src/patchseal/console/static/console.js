// Conveniences only: every page works without this file.
"use strict";

const PAUSE_MS = 2000;
const PATIENCE_MS = 20000;

/** Keeps the element with `data-live` fresh. The server sends elements that replace those with their ids. */
function keepFresh() {
  const live = () => document.querySelector("[data-live]");
  const stateAsRead = live().dataset.state;
  let timer = null;
  let isAsking = false;

  async function refresh() {
    clearTimeout(timer);
    if (isAsking || document.hidden) return;
    isAsking = true;
    const began = performance.now();
    const overdue = setTimeout(showUnknown, PATIENCE_MS);
    const stateBefore = live().dataset.state;
    try {
      const response = await fetch(live().dataset.live);
      if (!response.ok) throw new Error(response.statusText);
      if (response.status !== 204) replaceWith(await response.text());
    } catch {
      showUnknown();
    }
    clearTimeout(overdue);
    if (stateAsRead && live().dataset.state !== stateBefore) announce();
    isAsking = false;
    // A slow answer means a slow probe or a large tree, which should be asked less often.
    timer = setTimeout(refresh, PAUSE_MS + Math.min(3 * (performance.now() - began), PATIENCE_MS));
  }

  function replaceWith(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    for (const fresh of [...template.content.children]) update(document.getElementById(fresh.id), fresh);
  }

  /** What was last known must not stay on the page as if it were still true. */
  function showUnknown() {
    const region = live();
    const title = Object.assign(document.createElement("h2"), { textContent: "Status unknown" });
    const advice = Object.assign(document.createElement("p"), {
      textContent: "The console is not answering. If it was restarted, open its new login link.",
    });
    region.replaceChildren(title, advice);
    region.className = "status quiet";
    region.dataset.state = "unknown";
    region.dataset.live = region.dataset.live.split("?")[0];
  }

  function announce() {
    const { state } = live().dataset;
    document.getElementById("moved").hidden = state === stateAsRead || state === "unknown";
    document.getElementById("announcer").textContent = live().querySelector("h2").textContent;
  }

  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, PAUSE_MS);
}

/** Touches only the nodes that differ, so that focus and a selection survive a refresh. */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isAlike = old.nodeName === fresh.nodeName && old.childNodes.length === fresh.childNodes.length;
  if (!isAlike || !(old instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const children = [...old.childNodes];
  [...fresh.childNodes].forEach((child, index) => update(children[index], child));
}

function stepThroughFiles(files) {
  document.getElementById("keys").hidden = false;
  document.addEventListener("keydown", (event) => {
    const step = { j: 1, k: -1 }[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input")) return;
    const current = files.indexOf(event.target.closest(".file"));
    const inView = files.find((file) => file.getBoundingClientRect().bottom > 0) ?? files.at(-1);
    const next = current < 0 ? inView : files[current + step];
    if (!next) return document.querySelector(`[rel=${step > 0 ? "next" : "prev"}]`)?.click();
    next.querySelector("summary").focus({ preventScroll: true });
    next.scrollIntoView();
  });
}

if (document.querySelector("[data-live]")) keepFresh();
if (document.querySelector(".file")) stepThroughFiles([...document.querySelectorAll(".file")]);
