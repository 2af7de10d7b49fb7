// Filters the findings, and picks out their paths in the graph. The page can be read without it.
"use strict";

const form = document.getElementById("filters");
const showAll = document.getElementById("show-all");
const findings = [...document.querySelectorAll("[data-finding]")];
const shapes = [...document.querySelectorAll("[data-findings]")];

/** Fade all of the graph but the paths of the chosen findings, or nothing if there is no choice. */
function pickOut(chosen) {
  for (const shape of shapes) {
    const isChosen = !chosen || shape.dataset.findings.split(" ").some((index) => chosen.has(index));
    shape.classList.toggle("faded", !isChosen);
  }
  if (showAll) showAll.hidden = !chosen;
}

function filter() {
  const choices = new FormData(form);
  const levels = choices.getAll("level");
  const rule = choices.get("rule");
  const words = choices.get("words").toLowerCase().split(/\s+/);
  for (const finding of findings) {
    const text = finding.textContent.toLowerCase();
    finding.hidden = !(
      levels.includes(finding.dataset.level) &&
      (!rule || rule === finding.dataset.rule) &&
      words.every((word) => text.includes(word))
    );
  }
  const shown = findings.filter((finding) => !finding.hidden);
  form.querySelector("output").value = `${shown.length} of ${findings.length} shown`;
  const isNarrowed = findings.some((finding) => finding.hidden && finding.dataset.level !== "suppressed");
  pickOut(isNarrowed ? new Set(shown.map((finding) => finding.dataset.finding)) : null);
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}
for (const link of document.querySelectorAll("[data-show]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    pickOut(new Set([link.dataset.show]));
    document.querySelector(".box:not(.faded)").scrollIntoView({ block: "center", inline: "center" });
  });
}
showAll?.addEventListener("click", () => pickOut(null));
