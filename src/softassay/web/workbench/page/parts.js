// Pieces that several steps share.
import { draw } from "/static/charts.js";
import { fill, h } from "/static/dom.js";
import { figure, say } from "/static/words.js";
import { withControls } from "./controls.js";
import { settings } from "./store.js";

export const t = (key, params) => say(`workbench.${key}`, params);
export const report = (key, params) => say(`report.${key}`, params);
export const count = (number) => number.toLocaleString("en");
export const quantity = (value, unit, digits) => `${figure(value, digits)} ${unit ?? ""}`.trim();
export const joined = (parts) => parts.join(say("general.list_separator"));
export const moment = (place) => String(place).replace("T", " ");

export function toast(text) {
  const box = document.querySelector(".toast");
  const close = h("button.quiet", { onclick: () => toast(null), "aria-label": t("close") }, "✕");
  fill(box, h("span", withControls(text ?? "")), close).hidden = !text;
}

export function heading(step, ...actions) {
  const title = h("h1", t(step), settings().simulated && h("span.badge.uncertain", t("simulated")));
  return h("header.spread", h("div", title, h("p.muted", t(`${step}_help`))), h(".row", actions));
}

export const card = (title, ...content) => h("section.card.stack", title && h("h2", title), content);
export const faultLine = (text) => h("p.fault", withControls(text));
export const waiting = (text) => h("p.waiting", { role: "status" }, text);
export const nothingYet = (text, href, label) =>
  h("section.card.empty", h("p.muted", text), h("a.button.primary", { href }, label));
export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));
export const bullets = (lines) =>
  lines.length > 0 &&
  h(
    "ul.notes",
    lines.map((line) => h("li", withControls(line))),
  );
export const bar = (share, kind) =>
  h("span.bar", { class: kind }, h("span", { style: `width: ${100 * share}%` }));
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export function table(heads, rows) {
  const head = (text) => (text instanceof Node ? text : h("th", text));
  return h("table", h("thead", h("tr", heads.map(head))), h("tbody", rows));
}

/** Drawn once it is on the page and has a size. */
export function chartBox(chart, size) {
  const box = h(".chart", { class: size });
  const watcher = new IntersectionObserver(([seen]) => {
    if (!seen.isIntersecting) return;
    watcher.disconnect();
    draw(box, chart, { displayModeBar: size === "small" ? false : "hover" });
  });
  watcher.observe(box);
  return box;
}

/** A button that cannot be pressed again while its action runs, and takes a double click as one. */
export function action(selector, label, act, attributes = {}) {
  async function onclick(event) {
    if (event.detail > 1) return;
    button.disabled = true;
    try {
      await act();
    } finally {
      button.disabled = false;
    }
  }
  const button = h(`button${selector}`, { type: "button", onclick, ...attributes }, label);
  return button;
}

/** A value that the server refuses stays in its control, marked, with the reason. */
function saving(control, save) {
  control.addEventListener("change", async () => {
    try {
      await save(control.type === "checkbox" ? control.checked : control.value.trim());
      if (control.validationMessage) toast(null);
      control.setCustomValidity("");
    } catch (fault) {
      control.setCustomValidity(withControls(fault.message));
      toast(fault.message);
    }
  });
  return control;
}

export const textBox = (value, save, attributes = {}) =>
  saving(h("input", { value, autocomplete: "off", spellcheck: "false", ...attributes }), save);

export const checkBox = (checked, save, attributes = {}) =>
  saving(h("input", { type: "checkbox", checked, ...attributes }), save);
export const tick = (label, checked, save) => h("label.row", checkBox(checked, save), h("span", label));

/** `options` are values, or pairs of a value and its label. */
export function choice(options, value, save, attributes = {}) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  if (value != null && !pairs.some(([own]) => own === value)) pairs.push([value, value]);
  const select = h(
    "select",
    attributes,
    pairs.map(([own, label]) => h("option", { value: own }, label)),
  );
  if (value != null) select.value = value;
  return saving(select, () => save(pairs[select.selectedIndex][0]));
}

/** Runs `work` now or, if it is running, once more when it ends: a drag makes more events than can be served. */
export function coalesced(work) {
  let busy = false;
  let again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      busy = false;
    }
  };
}
