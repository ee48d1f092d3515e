"use strict";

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
  if (host) {
    const observer = new MutationObserver(apply);
    observer.observe(host.documentElement, { attributeFilter: ["class"] });
  }
  system.addEventListener("change", apply);
  apply();
}

function startFilter() {
  const [input, select, output] = ["input", "select", "output"].map((name) => document.querySelector(name));
  if (!input) return;
  const rows = [...document.querySelectorAll("tbody")].map((body) => ({
    body,
    marks: body.dataset.marks.split(" "),
    isTask: body.dataset.kind === "task",
    items: [...body.querySelectorAll("li")],
  }));
  const apply = () => {
    const text = input.value.trim().toLowerCase();
    let shown = 0;
    let total = 0;
    for (const { body, marks, isTask, items } of rows) {
      for (const item of items) item.toggleAttribute("hidden", !item.textContent.toLowerCase().includes(text));
      const count = !select.value || marks.includes(select.value) ? items.filter((item) => !item.hidden).length : 0;
      body.toggleAttribute("hidden", count === 0);
      if (isTask) {
        shown += count;
        total += items.length;
      }
    }
    output.value = `${shown} of ${total} ${total === 1 ? "task" : "tasks"}`;
  };
  input.addEventListener("input", apply);
  select.addEventListener("change", apply);
  apply();
}

followTheme();
document.addEventListener("DOMContentLoaded", startFilter);
