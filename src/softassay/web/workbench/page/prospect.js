// What the sensor expects of some settings, and what it advises.
import { h } from "/static/dom.js";
import { figure, percent } from "/static/words.js";
import { bullets, quantity, report, t, table } from "./parts.js";
import { entryOf } from "./store.js";

export function prospectParts({ expected, supported, when, notes }, { targets, level }) {
  const gauge = ({ name, low, high }) => {
    const own = entryOf(expected, name);
    if (!own) return null;
    const [from, to] = [Math.min(low, own.low), Math.max(high, own.high)];
    const at = (value) => `${(100 * (value - from)) / (to - from)}%`;
    // As many digits as the interval's width bears.
    const digits = Math.min(
      Math.max(3, 2 + Math.ceil(Math.log10(Math.abs(own.estimate) / (own.high - own.low)) || 0)),
      7,
    );
    const change = own.change.estimate;
    const shift = {
      change: `${change > 0 ? "+" : "−"}${figure(Math.abs(change), 2)}`,
      unmoved: figure(own.unmoved.estimate, digits),
    };
    return h(
      ".expected",
      h(".spread", h("strong.clipped", name), change !== 0 && h("span.badge.moved", t("against", shift))),
      h(
        ".spread",
        h("span.big", quantity(own.estimate, own.unit, digits)),
        h(
          "small",
          `${report("interval", { level: percent(level) })} ${figure(own.low, digits)} – ${figure(own.high, digits)}`,
        ),
      ),
      h(
        ".gauge",
        h("span.interval", { style: `left: ${at(own.low)}; right: calc(100% - ${at(own.high)})` }),
        h("span.unmoved", { style: `left: ${at(own.unmoved.estimate)}`, title: t("unmoved") }),
        h("span.estimate", { style: `left: ${at(own.estimate)}` }),
      ),
    );
  };
  const badge = !supported && h("span.badge.uncertain", t("unsupported"));
  return [
    h(".spread", h("h2", t("expected")), badge),
    targets.map(gauge),
    h("small", [when, ...notes].join(" ")),
  ];
}

export function adviceParts({ headline, reached, moves, declined, notes, cost, unmoved_cost }) {
  const move = ({ name, unit, present, advised }) =>
    h(
      "tr",
      h("th", name),
      h("td.number", present == null ? "–" : +present.toPrecision(6)),
      h("td.number", h("strong.moved", `${advised} ${unit}`)),
    );
  const heads = [report("input"), ...["present", "advised"].map((key) => h("th.number", t(key)))];
  const costs = cost == null ? [] : [t("costs", { cost: figure(cost, 4), unmoved: figure(unmoved_cost, 4) })];
  const remarks = bullets([...costs, ...Object.values(declined), ...notes]);
  return [h("p.notice", { class: reached && "reached" }, headline), table(heads, moves.map(move)), remarks];
}
