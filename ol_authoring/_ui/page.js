"use strict";

// A browser takes seconds to lay out thousands of rows. The filter still searches all of them.
const ROWS_AT_ONCE = 100;

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];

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

// Airflow's frame may not navigate its page, nor download in every release. So that page follows such links.
function letLinksLeaveTheFrame() {
  const host = window.frameElement?.ownerDocument;
  if (!host) return;
  const signIn = find("#sign-in");
  if (signIn) signIn.search = new URLSearchParams({ next: host.location.pathname });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[target=_top], a[download]");
    if (!link) return;
    event.preventDefault();
    const twin = host.importNode(link);
    twin.href = link.href;
    if (event.ctrlKey || event.metaKey) twin.target = "_blank";
    twin.click();
  });
}

function countOf(some, all, noun) {
  const total = all === 1 ? `1 ${noun}` : `${all} ${noun}s`;
  return some === all ? total : `${some} of ${total}`;
}

function wordsOf(text) {
  return text.toLowerCase().split(/\s+/).filter(Boolean);
}

// Runs what both pages have, and returns the function that changes the filter.
// `show(filter, limit)` lays out up to that many rows, and returns how many match.
function startFilter(empty, show) {
  // Airflow makes the frame anew when the reader comes back, so its URL cannot keep the filter.
  let filter = { ...empty, ...JSON.parse(sessionStorage.getItem(location.pathname)) };
  let limit = ROWS_AT_ONCE;

  function update() {
    find("input").value = filter.text;
    find("#clear").hidden = !Object.values(filter).some(Boolean);
    const found = show(filter, limit);
    find("#none").hidden = found > 0;
    find("#more").hidden = found <= limit;
  }

  function change(parts) {
    filter = { ...filter, ...parts };
    limit = ROWS_AT_ONCE;
    sessionStorage.setItem(location.pathname, JSON.stringify(filter));
    update();
  }

  find("input").addEventListener("input", ({ target }) => change({ text: target.value }));
  find("#clear").addEventListener("click", () => change(empty));
  find("#more").addEventListener("click", () => {
    limit += ROWS_AT_ONCE;
    update();
  });
  update();
  document.body.classList.add("ready");
  return change;
}

function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

followTheme();
document.addEventListener("DOMContentLoaded", letLinksLeaveTheFrame);
