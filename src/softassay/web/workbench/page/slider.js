// One input: a slider for what-if, and the terms on which advice may move it.
import { fill, h } from "/static/dom.js";
import { withControls } from "./controls.js";
import { t } from "./parts.js";

const SLIDER_STEPS = 100;

export const isFixed = ({ refusal, moves_with }) => Boolean(refusal) && !moves_with.length;

export function slider(lever, reading, form, onmove) {
  const { name, low, high, refusal } = lever;
  const start = reading ?? (low + high) / 2;
  const decimals = Math.min(Math.max(0, -Math.floor(Math.log10((high - low) / SLIDER_STEPS || 1))), 12);
  const spelt = (value) => value.toFixed(decimals);
  const oninput = () => {
    const value = Number(spelt(range.valueAsNumber));
    show(value);
    onmove(value);
  };
  const ends = { min: Math.min(low, start), max: Math.max(high, start), step: "any" };
  const range = h("input", { type: "range", ...ends, "aria-label": name, oninput });
  const shown = h("td.number");
  function show(value) {
    range.value = value ?? start;
    const isMoved = value != null && (reading == null || spelt(value) !== spelt(reading));
    const now = reading == null ? "–" : spelt(reading);
    fill(
      shown,
      isMoved ? [h("strong.moved", spelt(value)), h("small.block", t("now", { value: now }))] : now,
    );
  }
  show();

  const term = (kind, placeholder) => h("label.row", h("small", t(kind)), form.box(kind, name, placeholder));
  const terms = [term("low", spelt(low)), term("high", spelt(high)), term("step"), term("price")];
  const termsRow = h(
    "tr.terms",
    { hidden: !form.get("move", name) },
    h("td", { colspan: 4 }, h(".row", terms)),
  );
  const onchange = () => {
    form.set("move", name, may.checked);
    termsRow.hidden = !may.checked;
  };
  const label = `${name}: ${t("may_move")}`;
  const may = h("input", {
    type: "checkbox",
    checked: !termsRow.hidden,
    disabled: isFixed(lever),
    "aria-label": label,
    onchange,
  });
  const why = refusal && h("tr", h("td", { colspan: 4 }, h("small.doubt.block", withControls(refusal))));
  const row = h("tr", h("th", name), h("td", range), shown, h("td", may));
  return { name, show, rows: h("tbody", row, why, termsRow) };
}
