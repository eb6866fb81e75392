// The latest lab results, with what became of each, to confirm, correct or withdraw.
import { h } from "/static/dom.js";
import { post } from "/static/http.js";
import { feed } from "./contact.js";
import { action, faultLine, pathOf, signed, table } from "./parts.js";
import { amount, change, moment, NONE, reading, words } from "./wording.js";

export const TONES = { used: "good", held: "uncertain", rejected: "bad" };
const LISTED = 50;

export const described = ({ target, value, sampled }) => ({
  target,
  value: reading(value),
  time: moment(sampled),
});

export function labResults(page) {
  const results = table(
    ["sampled", "sample", "target", "#lab_result", "#estimate_then", "#error", "fate", ""],
    "no_results",
  );
  const [fault, refusal] = [faultLine(), faultLine()];

  function row(assay) {
    const target = page.sensor.about.find((each) => each.name === assay.target);
    const compared = target && assay.estimate != null && assay.value != null;
    const fate = assay.withdrawn ? "withdrawn" : assay.fate;
    const [label, help] = [words(`fate_${fate}`), words(`fate_${fate}_help`)];
    const send = (verb) => async () => (await post(`/assays/${assay.id}/${verb}`), page.reload());
    const button = (key, verb) =>
      action(key, refusal, send(verb), words(`${key}_question`, described(assay)));
    return [
      h("time", moment(assay.sampled)),
      assay.sample ?? NONE,
      assay.target,
      h(assay.withdrawn ? "s" : "strong", reading(assay.value)),
      compared ? amount(assay.estimate, target) : NONE,
      compared ? change(assay.estimate - assay.value, target) : NONE,
      h("span", { title: help }, TONES[fate] ? signed(TONES[fate], label) : h("span.badge", label)),
      h(
        ".row.ends",
        fate === "held" && button("confirm", "confirm"),
        assay.withdrawn && button("restore", "confirm"),
        !assay.withdrawn &&
          target &&
          h("button.action", { onclick: () => page.correct(assay) }, words("correct")),
        !assay.withdrawn && button("withdraw", "withdraw"),
      ),
    ];
  }

  const load = (read) => read(pathOf(page.name, "/assays"), { limit: LISTED });
  const fed = feed(load, (assays) => results.show(assays.map(row)), fault);
  return {
    element: h("section.card.fed.results", fault, refusal, h(".scrolled", results.element)),
    update: fed.soon,
    reload: fed.now,
  };
}
