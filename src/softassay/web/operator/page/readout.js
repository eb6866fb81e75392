// A sensor's present values: the estimate, its interval, and where they lie between the limits.
import { h } from "/static/dom.js";
import { percent } from "/static/words.js";
import { signed } from "./parts.js";
import { amount, gradeName, limits, NONE, span, words } from "./wording.js";

const NO_BAND = { estimate: null, low: null, high: null };

/** The values of such a sensor say nothing about the plant as it is now. */
const isVoid = (sensor) => sensor.stale || sensor.status === "bad";

/** "above" or "below" its limits, "near" if only the interval reaches beyond one, or else null. */
export function standing(sensor, target) {
  const { estimate, low, high } = sensor.targets[target.name] ?? NO_BAND;
  const [least, most] = [target.spec_low ?? -Infinity, target.spec_high ?? Infinity];
  if (estimate == null || isVoid(sensor)) return null;
  if (estimate > most || estimate < least) return estimate > most ? "above" : "below";
  return (low ?? estimate) < least || (high ?? estimate) > most ? "near" : null;
}

export const isOff = (sensor, target) => ["above", "below"].includes(standing(sensor, target));

export function status(sensor) {
  return h(
    "span.status",
    h("span.present", signed(sensor.status, words(sensor.status))),
    h("span.badge.unknown", words("unknown")),
  );
}

export function readout(sensor, target) {
  const band = sensor.targets[target.name] ?? NO_BAND;
  const stands = standing(sensor, target);
  const known = band.estimate != null;
  return h(
    ".readout",
    { class: [stands, known && isVoid(sensor) && "void"].filter(Boolean).join(" ") },
    h(
      ".spread",
      h("span.name", { title: target.name }, target.name),
      stands && h("span.standing.present", words(stands)),
    ),
    h("p", h("span.value", amount(band.estimate, target)), h("span.unit", target.unit)),
    known && limits(target) && gauge(band, target),
    h(
      ".spread.hint",
      h(
        "span.interval",
        words("interval", { level: percent(sensor.level), span: known ? span(band, target) : NONE }),
      ),
      limits(target) && h("span", words("limits_are", { limits: limits(target) })),
    ),
    !target.skill && h("p.hint.unproven", words("no_skill")),
  );
}

export function gradeReadout(sensor) {
  const onlyGrades = sensor.level != null && !sensor.about.length;
  if (sensor.grade == null && !onlyGrades) return null;
  return h(
    ".readout.grade",
    { class: sensor.grade != null && isVoid(sensor) && "void" },
    h("span.name", words("grade")),
    h(
      ".spread",
      h("span.value", gradeName(sensor)),
      h(
        "span.hint",
        words("probability", {
          share: sensor.grade_probability > 0.99 ? "> 99 %" : percent(sensor.grade_probability),
        }),
      ),
    ),
  );
}

function gauge({ estimate, low, high }, { spec_low, spec_high, accuracy }) {
  const marks = [estimate, low, high, spec_low, spec_high].filter((mark) => mark != null);
  const [least, most] = [Math.min(...marks), Math.max(...marks)];
  const margin = Math.max(0.15 * (most - least), accuracy.validated_rmse) || 1;
  const at = (value) => (100 * (value - least + margin)) / (most - least + 2 * margin);
  const piece = (kind, from, to) =>
    h(`span.${kind}`, { style: `left: ${from.toFixed(1)}%; right: ${(100 - to).toFixed(1)}%` });
  return h(
    ".gauge",
    { "aria-hidden": "true" },
    piece("allowed", spec_low == null ? 0 : at(spec_low), spec_high == null ? 100 : at(spec_high)),
    [spec_low, spec_high].map((limit) => limit != null && piece("limit", at(limit), at(limit))),
    piece("band", at(low ?? estimate), at(high ?? estimate)),
    piece("needle", at(estimate), at(estimate)),
  );
}
