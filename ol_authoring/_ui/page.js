"use strict";

// A browser takes seconds to lay out thousands of rows. The filter still searches all of them.
const ROWS_AT_ONCE = 100;

// Airflow keeps its theme as a class on its own page, which frames this one from the same origin.
function followTheme() {
  const root = document.documentElement;
  const host = window.frameElement?.ownerDocument;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    root.classList.toggle("dark", host ? host.documentElement.classList.contains("dark") : system.matches);
    // The shade differs between releases, and a deployment can set its own.
    if (host) root.style.setProperty("--page", getComputedStyle(host.body).getPropertyValue("--chakra-colors-bg"));
  };
  if (host) new MutationObserver(apply).observe(host.documentElement, { attributeFilter: ["class"] });
  system.addEventListener("change", apply);
  apply();
}

function startFilter() {
  const [input, select, output, more] = ["input", "select", "output", "button"].map((s) => document.querySelector(s));
  if (!input) return;
  const rows = [...document.querySelectorAll("tbody")].map((body) => ({
    body,
    marks: body.dataset.marks.split(" "),
    isTask: body.dataset.kind === "task",
    items: [...body.querySelectorAll("li")],
    tally: body.querySelector(".tally"),
  }));
  const tasks = (some, all) => `${some === all ? "" : `${some} of `}${all} ${all === 1 ? "task" : "tasks"}`;
  let limit;
  const show = (newLimit) => {
    limit = newLimit;
    const text = input.value.trim().toLowerCase();
    let [foundRows, foundTasks, allTasks] = [0, 0, 0];
    for (const { body, marks, isTask, items, tally } of rows) {
      for (const item of items) item.toggleAttribute("hidden", !item.textContent.toLowerCase().includes(text));
      const found = !select.value || marks.includes(select.value) ? items.filter((item) => !item.hidden).length : 0;
      if (found) foundRows += 1;
      body.toggleAttribute("hidden", !found || foundRows > limit);
      if (tally) tally.textContent = tasks(found, items.length);
      if (isTask) {
        foundTasks += found;
        allTasks += items.length;
      }
    }
    output.value = tasks(foundTasks, allTasks);
    more.hidden = foundRows <= limit;
  };
  input.addEventListener("input", () => show(ROWS_AT_ONCE));
  select.addEventListener("change", () => show(ROWS_AT_ONCE));
  more.addEventListener("click", () => show(limit + ROWS_AT_ONCE));
  show(ROWS_AT_ONCE);
  document.body.classList.add("ready");
}

followTheme();
document.addEventListener("DOMContentLoaded", startFilter);
