// Search, filters, links to findings and copy buttons. The page can be read without it.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.getElementById("filters");
const searchBox = document.querySelector("#search input");
const showAll = document.getElementById("show-all");
const wayBack = document.getElementById("way-back");
const findings = all("[data-finding]");
const IN_GRAPH = "#graph/";

// Search and filters

const texts = new Map();
/** The lists that the search has opened, to be closed when it changes. */
let openedBySearch = [];

/** Whether an element holds every word. Tags part words, so that none runs on from one cell to the next. */
function holds(element, words) {
  if (!words.length) return true;
  if (!texts.has(element)) {
    const parts = [element.dataset.words ?? ""];
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      if (!walker.currentNode.parentElement.matches("a, button")) parts.push(walker.currentNode.data);
    }
    texts.set(element, parts.join(" ").toLowerCase());
  }
  return words.every((word) => texts.get(element).includes(word));
}

function openForSearch(details) {
  if (!details || details.open) return;
  details.open = true;
  openedBySearch.push(details);
}

/** Cut each of a finding's lists down to the names that match, if any does. */
function narrowLists(finding, words) {
  for (const list of all(".names", finding)) {
    const hasMatch = all("li", list).some((item) => holds(item, words));
    for (const item of list.children) item.hidden = hasMatch && !holds(item, words);
    if (hasMatch && words.length) openForSearch(list.parentElement);
  }
}

/** Returns how many findings are left. */
function filterFindings(words) {
  if (!form) return 0;
  const choices = new FormData(form);
  const levels = choices.getAll("level");
  const rule = choices.get("rule");
  for (const finding of findings) {
    const isChosen = levels.includes(finding.dataset.level) && (!rule || rule === finding.dataset.rule);
    finding.hidden = !(isChosen && holds(finding, words));
    narrowLists(finding, words);
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  form.querySelector("output").value = `${shown} of ${findings.length} shown`;
  return shown;
}

/** Returns how many of a section's rows are left. A section with none is hidden. */
function filterRows(section, words) {
  const rows = all("tbody tr", section);
  for (const row of rows) row.hidden = !holds(row, words);
  const shown = rows.filter((row) => !row.hidden);
  if (words.length) shown.forEach((row) => openForSearch(row.closest("details")));
  section.hidden = words.length > 0 && !shown.length;
  return shown.length;
}

function linkToMatches([id, noun, number]) {
  const link = document.createElement("a");
  link.href = `#${id}`;
  link.textContent = `${number} ${noun}${number === 1 ? "" : "s"}`;
  return link;
}

function filter() {
  const words = searchBox.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const details of openedBySearch) details.open = false;
  openedBySearch = [];
  const counts = [
    ["findings", "finding", filterFindings(words)],
    ...all("[data-searched]").map((section) => [section.id, section.dataset.searched, filterRows(section, words)]),
  ];
  const links = counts.filter(([, , number]) => number).map(linkToMatches);
  const said = links.length ? links : ["Nothing matches."];
  document.getElementById("matches").replaceChildren(...(words.length ? said : []));
  pickOutFiltered();
}

// The graph

/** Fade all of the graph but the paths of the chosen findings, or nothing if there is no choice. */
function pickOut(chosen) {
  const numbers = new Set(chosen?.map((finding) => finding.dataset.finding));
  for (const shape of all("[data-findings]")) {
    const isChosen = !chosen || shape.dataset.findings.split(" ").some((number) => numbers.has(number));
    shape.classList.toggle("faded", !isChosen);
  }
  if (showAll) showAll.hidden = !chosen;
}

function pickOutFiltered() {
  const shown = findings.filter((finding) => !finding.hidden);
  const isNarrowed = findings.some((finding) => finding.hidden && finding.dataset.level !== "suppressed");
  pickOut(isNarrowed && shown.length ? shown : null);
}

// The address. It names a finding, as #ID, or that finding's paths in the graph, as #graph/ID.

const isInGraph = () => location.hash.startsWith(IN_GRAPH);
const addressed = () => findings.find((finding) => [`#${finding.id}`, IN_GRAPH + finding.id].includes(location.hash));

/** A link must lead to its finding even if the filters hide it. */
function reveal(finding) {
  if (finding.hidden) {
    form.querySelector(`[value=${finding.dataset.level}]`).checked = true;
    form.elements.rule.value = searchBox.value = "";
    filter();
  }
  finding.querySelector("details").open = true;
}

function followAddress() {
  const finding = addressed();
  if (finding) reveal(finding);
  if (wayBack) wayBack.hidden = !(finding && isInGraph());
  if (finding && isInGraph()) {
    pickOut([finding]);
    document.querySelector(".box:not(.faded)")?.scrollIntoView({ block: "center", inline: "center" });
  } else {
    pickOutFiltered();
    finding?.scrollIntoView();
  }
}

function showInGraph(finding) {
  history.replaceState(null, "", `#${finding.id}`);
  history.pushState("from its finding", "", IN_GRAPH + finding.id);
  followAddress();
}

function leaveGraph() {
  if (!isInGraph() || !addressed()) return;
  if (history.state) history.back();
  else location.replace(`#${addressed().id}`);
}

// Commands

function addCopyButton(command) {
  const button = document.createElement("button");
  button.type = "button";
  button.className = "copy";
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(command);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  const frame = document.createElement("div");
  frame.className = "command";
  command.replaceWith(frame);
  frame.append(command, button);
}

// Start

all("pre").forEach(addCopyButton);
for (const finding of findings) {
  finding.querySelector("summary").addEventListener("click", () => {
    const willOpen = !finding.querySelector("details").open;
    if (willOpen) history.replaceState(null, "", `#${finding.id}`);
  });
  finding.querySelector("[data-show]")?.addEventListener("click", (event) => {
    event.preventDefault();
    showInGraph(finding);
  });
}
for (const control of all("#search, #filters")) {
  control.hidden = false;
  control.addEventListener("input", filter);
}
showAll?.addEventListener("click", () => pickOut(null));
wayBack?.addEventListener("click", leaveGraph);
addEventListener("keydown", (event) => event.key === "Escape" && leaveGraph());
addEventListener("hashchange", followAddress);
filter();
followAddress();
