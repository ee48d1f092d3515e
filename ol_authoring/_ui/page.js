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

// Airflow makes the frame anew when the reader comes back to the tab, so its URL cannot keep the filter.
function savedFilter() {
  return { text: "", mark: "", kind: "", ...JSON.parse(sessionStorage.getItem(location.pathname)) };
}

function countOf(some, all) {
  const tasks = all === 1 ? "1 task" : `${all} tasks`;
  return some === all ? tasks : `${some} of ${tasks}`;
}

function readRow(element) {
  return {
    element,
    isTask: element.classList.contains("task"),
    sends: element.dataset.sends.split(" "),
    marks: element.dataset.marks.split(" "),
    items: [...element.querySelectorAll("li")],
    tally: element.querySelector(".tally"),
  };
}

function startFilter() {
  const find = (selector) => document.querySelector(selector);
  if (!find("main")) return;
  const dagPrefix = `${find("main").dataset.dag.toLowerCase()}.`;
  const rows = [...document.querySelectorAll("article")].map(readRow);
  const lines = [...document.querySelectorAll("section button")];
  let filter = savedFilter();
  let limit = ROWS_AT_ONCE;

  // A catalog calls a task `dag_id.task_id`, and its queries `dag_id.task_id.query.1` or the like.
  function idMatches(id, isTask) {
    const text = filter.text.trim().toLowerCase().replace(/\.(manual_|hll_)?query\.\d+$/, "");
    return id.includes(text) || (isTask && text.startsWith(dagPrefix) && (dagPrefix + id).startsWith(text));
  }

  function showRows(chosen) {
    // Nobody sends a kind that is never sent, so that line shows who withholds it.
    const mustSend = chosen?.closest(".leaves");
    let [foundRows, foundTasks, allTasks] = [0, 0, 0];
    for (const { element, isTask, sends, marks, items, tally } of rows) {
      const fits = (!filter.mark || marks.includes(filter.mark)) && (!mustSend || sends.includes(filter.kind));
      for (const item of items) item.hidden = !fits || !idMatches(item.textContent.toLowerCase(), isTask);
      const found = items.filter((item) => !item.hidden).length;
      if (found) foundRows += 1;
      element.hidden = !found || foundRows > limit;
      if (tally) tally.textContent = countOf(found, items.length);
      if (isTask) {
        foundTasks += found;
        allTasks += items.length;
      }
    }
    find("output").value = countOf(foundTasks, allTasks);
    find("#none").hidden = foundRows > 0;
    find("#more").hidden = foundRows <= limit;
  }

  function show() {
    const chosen = lines.find((line) => line.value === filter.kind);
    for (const line of lines) line.setAttribute("aria-pressed", line === chosen);
    find("input").value = filter.text;
    find("select").value = filter.mark;
    find("#clear").hidden = !(filter.text || filter.mark || chosen);
    find("#shown").textContent = "Who sends what";
    if (chosen) {
      const verb = chosen.closest(".leaves") ? "may send" : "never send";
      find("#shown").textContent = `Tasks that ${verb}: ${chosen.dataset.title}`;
    }
    showRows(chosen);
  }

  function change(parts) {
    filter = { ...filter, ...parts };
    limit = ROWS_AT_ONCE;
    sessionStorage.setItem(location.pathname, JSON.stringify(filter));
    show();
  }

  for (const line of lines) {
    line.addEventListener("click", () => {
      // The other filters are cleared, or the list would not agree with the line's own count.
      change({ text: "", mark: "", kind: filter.kind === line.value ? "" : line.value });
      if (filter.kind) find("[role=search]").scrollIntoView({ block: "start" });
    });
  }
  find("input").addEventListener("input", ({ target }) => change({ text: target.value }));
  find("select").addEventListener("change", ({ target }) => change({ mark: target.value }));
  find("#clear").addEventListener("click", () => change({ text: "", mark: "", kind: "" }));
  find("#more").addEventListener("click", () => {
    limit += ROWS_AT_ONCE;
    show();
  });
  show();
  document.body.classList.add("ready");
}

followTheme();
document.addEventListener("DOMContentLoaded", startFilter);
