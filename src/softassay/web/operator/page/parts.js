// Small pieces that several views use.
import { fill, h } from "/static/dom.js";
import { words } from "./wording.js";

// Each has a shape and a word as well as a colour.
const SIGNS = { good: "✓", uncertain: "!", bad: "✕" };

export const linkTo = (place) => `#${new URLSearchParams(place)}`;
export const pathOf = (sensor, rest = "") => `/sensors/${encodeURIComponent(sensor)}${rest}`;
export const signed = (tone, text) =>
  h(`span.badge.${tone}`, h("i", { "aria-hidden": "true" }, SIGNS[tone]), `${text}`);
export const faultLine = () => h("p.fault", { role: "alert" });
export const field = (key, control) => h("label.field", h("span", words(key)), control);
export const section = (key, ...content) => h("section.card.stack", h("h2", words(key)), content);

/** As `fill`, but what has not changed stays, with its focus, its selection and any click under way. */
export function refresh(element, ...content) {
  const fresh = [...fill(h("div"), content).childNodes];
  const stale = [...element.childNodes];
  if (fresh.length !== stale.length) return fill(element, fresh);
  stale.forEach((node, place) => node.isEqualNode(fresh[place]) || node.replaceWith(fresh[place]));
  return element;
}

/** `columns` are keys of the catalogue. One that starts with # holds numbers, and "" has no heading. */
export function table(columns, emptyKey) {
  const kind = (place) => ({ class: columns[place].startsWith("#") && "number" });
  const headings = columns.map((key, place) => h("th", kind(place), key && words(key.replace("#", ""))));
  const body = h("tbody");
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell, place) => h("td", kind(place), cell)),
    );
  const empty = () => h("tr", h("td.muted", { colspan: columns.length }, words(emptyKey)));
  return {
    element: h("table", h("thead", h("tr", headings)), body),
    show: (rows) => refresh(body, rows.length ? rows.map(row) : emptyKey && empty()),
  };
}

/** Resolves to true if the operator chooses `verb`. */
export function ask(question, verb) {
  const buttons = [h("button", words("cancel")), h("button.primary", { value: "yes" }, verb)];
  const dialog = h(
    "dialog.card",
    h("form.stack", { method: "dialog" }, h("p", question), h(".row.ends", buttons)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue === "yes"));
  });
}

/** Runs `work` with `button` disabled, so that nothing is sent twice, and shows a refusal in `fault`. */
export async function attempt(button, fault, work) {
  button.disabled = true;
  fill(fault);
  try {
    await work();
  } catch (error) {
    fill(fault, error.message);
  } finally {
    button.disabled = false;
  }
}

/** A button that changes something in the service, after its `question` if it has one. */
export function action(key, fault, work, question) {
  const onclick = async () =>
    (!question || (await ask(question, words(key)))) && attempt(button, fault, work);
  const button = h("button.action", { type: "button", title: question, onclick }, words(key));
  return button;
}
