// Words, times and numbers as the operator reads them.
import { say } from "/static/words.js";

export const NONE = "–";
export const words = (key, params) => say(`operator.${key}`, params);
export const clauses = (messages) => messages.map((each) => each.text).join(say("general.clause_separator"));

/** Cut from the text, which is in the site's zone. A Date would move it into the zone of this computer. */
export const moment = (time) => (time ? time.slice(0, 19).replace("T", " ") : NONE);

/** A number that was measured or typed, without the noise of its last bits. */
export const reading = (value) =>
  typeof value === "number" ? `${Number(value.toPrecision(7))}` : (value ?? NONE);

/** To two digits of the target's validated error, so that the decimals stay put as the value moves. */
export function amount(value, target) {
  if (value == null) return NONE;
  const decimals = 1 - Math.floor(Math.log10(target.accuracy.validated_rmse || 1));
  return value.toFixed(Math.min(Math.max(decimals, 0), 8)).replace(/^-(?=[0.]+$)/, "");
}

export const change = (value, target) => amount(value, target).replace(/^(?=[\d.]*[1-9])/, "+");
export const span = ({ low, high }, target) =>
  words("from_to", { low: amount(low, target), high: amount(high, target) });

export function withUnit({ name, unit }) {
  return !unit || name.replace(/[)\]）】 ]+$/, "").endsWith(unit) ? name : words("with_unit", { name, unit });
}

export function limits({ spec_low: low, spec_high: high }) {
  if (low == null) return high == null ? null : `≤ ${reading(high)}`;
  return high == null ? `≥ ${reading(low)}` : words("from_to", { low: reading(low), high: reading(high) });
}

/** Programs get the grades that follow from limits in English. A grade of the lab's own keeps its name. */
export function gradeName({ grade, targets }) {
  if (grade === "unsure" || grade === "in spec") return say(`grades.${grade.replace(" ", "_")}`);
  const missed = grade?.match(/^(.*) off$/)?.[1].split(", ");
  if (!missed?.every((name) => Object.hasOwn(targets, name))) return grade ?? NONE;
  return say("grades.off", { names: missed.join(say("general.list_separator")) });
}
