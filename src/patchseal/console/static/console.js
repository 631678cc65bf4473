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
    const row = document.activeElement.closest(".entries li");
    for (const fresh of [...template.content.children]) update(document.getElementById(fresh.id), fresh);
    // The focus stays with its task or plan, wherever that has moved in the list.
    if (row) document.getElementById(row.id)?.querySelector("a").focus({ preventScroll: true });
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
    const { state, open } = live().dataset;
    if (open === "false") document.getElementById("decision")?.remove();
    document.getElementById("moved").hidden = state === stateAsRead || state === "unknown";
    document.getElementById("announcer").textContent = live().querySelector("h2").textContent;
  }

  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, PAUSE_MS);
}

/** Touches only the nodes that differ, so that focus and a selection survive a refresh. */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isAlike = old.nodeName === fresh.nodeName && old.id === fresh.id && old.childNodes.length === fresh.childNodes.length;
  if (!isAlike || !(old instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const children = [...old.childNodes];
  [...fresh.childNodes].forEach((child, index) => update(children[index], child));
}

/** Calls the action of a bare key, unless someone is typing. */
function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input, textarea, select");
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** `j` and `k` move the focus through a list, and on to the nearest entry of the next page. */
function stepThrough(selector, focusable) {
  const all = () => [...document.querySelectorAll(selector)];
  const visit = (element) => {
    element.querySelector(focusable).focus({ preventScroll: true });
    element.scrollIntoView({ block: element.matches(".file") ? "start" : "nearest" });
  };
  const step = (by) => {
    const current = all().indexOf(document.activeElement.closest(selector));
    const inView = all().find((each) => each.getBoundingClientRect().bottom > 0) ?? all().at(-1);
    const next = current < 0 ? inView : all()[current + by];
    if (next) return visit(next);
    const link = document.querySelector(`[rel=${by > 0 ? "next" : "prev"}]`);
    if (link) location.assign(link.dataset.nearest ?? `${link.href}#${by > 0 ? "first" : "last"}`);
  };
  onKeys({ j: () => step(1), k: () => step(-1) });
  document.getElementById("keys").hidden = false;
  const named = all().find((each) => `#${each.id}` === location.hash);
  const arrival = { "#first": all()[0], "#last": all().at(-1) }[location.hash] ?? named;
  // The browser moves the focus itself when it goes to the fragment, so this must come later.
  if (arrival) window.addEventListener("load", () => setTimeout(visit, 0, arrival));
}

if (document.querySelector("[data-live]")) keepFresh();
if (document.querySelector(".file")) stepThrough(".file", "summary");
if (document.getElementById("queue")) {
  stepThrough(".entries li", ".entry-title");
  onKeys({ "/": () => document.querySelector("[type=search]").focus() });
}
if (document.getElementById("next-item")) onKeys({ n: () => document.getElementById("next-item").click() });
