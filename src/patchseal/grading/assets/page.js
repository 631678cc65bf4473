"use strict";
// Rows hold other people's text, so nothing here is ever parsed as HTML.
const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent);
let matching = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function diffBlock(lines) {
  const kindOf = (line) => /^(diff |--- |\+\+\+ )/.test(line) ? "file"
    : { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "";
  const block = element("pre", "");
  for (const line of lines) block.append(element("span", kindOf(line), line));
  return block;
}

function findingBlock({ code, level, place, message, before, after }) {
  const marked = (mark, text) => text ? text.split("\n").map((line) => mark + line) : [];
  const excerpt = [...marked("- ", before), ...marked("+ ", after)];
  return element("div", "finding",
    element("span", `badge ${level}`, level), element("code", "", code), element("code", "soft", place),
    element("p", "", message), excerpt.length ? diffBlock(excerpt) : "");
}

function body(row) {
  const diff = typeof row.diff === "number" ? rows[row.diff].diff : row.diff;
  const note = (text) => element("p", "soft", text);
  return element("div", "body",
    row.resolved && row.class !== "resolved" ? note("The listed tests pass.") : "",
    row.message ? element("p", "", row.message) : "",
    ...row.findings.map(findingBlock),
    row.message || row.findings.length ? "" : note("No finding."),
    diff ? diffBlock(diff.replace(/\n$/, "").split("\n")) : "",
    diff === null ? note("The page had no room left for this diff.") : "",
    diff && row.cut ? note("The diff goes on; this is its start.") : "");
}

function rowBlock(row) {
  const block = element("details", "", element("summary", "",
    element("span", `badge ${row.class}`, row.class),
    element("bdi", "", row.instance, row.subject ? element("small", "", row.subject) : ""),
    element("bdi", "soft", row.model), element("code", "", row.reasons.join(", "))));
  block.addEventListener("toggle", () => block.append(body(row)), { once: true });
  return block;
}

function showMore() {
  const shown = byId("rows").childElementCount;
  byId("rows").append(...matching.slice(shown, shown + PAGE_SIZE).map(rowBlock));
  byId("more").hidden = shown + PAGE_SIZE >= matching.length;
}

function filter() {
  const [model, kind, search] = ["model", "class", "search"].map((id) => byId(id).value);
  const words = (row) => [row.instance, row.message, ...row.findings.map((item) => item.code)].join(" ");
  matching = rows.filter((row) => (!model || row.model === model) && (!kind || row.class === kind)
    && (!search || words(row).toLowerCase().includes(search.toLowerCase())));
  byId("count").textContent = `${matching.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  byId("rows").replaceChildren();
  showMore();
}

for (const id of ["model", "class", "search"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
for (const bar of document.querySelectorAll(".rate")) {
  bar.addEventListener("click", () => {
    [byId("model").value, byId("class").value, byId("search").value] = [bar.dataset.model, bar.dataset.class, ""];
    filter();
    byId("rows-title").scrollIntoView();
  });
}
filter();
