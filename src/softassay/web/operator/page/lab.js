// Entering lab results, and correcting, confirming or withdrawing those that are known.
import { fill, h } from "/static/dom.js";
import { get, post } from "/static/http.js";
import { feed } from "./contact.js";
import { action, ask, attempt, faultLine, field, pathOf, refresh, signed, table } from "./parts.js";
import { amount, change, moment, NONE, reading, withUnit, words } from "./wording.js";

const TONES = { used: "good", held: "uncertain", rejected: "bad" };
const LISTED = 50;

export function labForm(page) {
  const input = (name, settings) => h("input", { name, autocomplete: "off", maxlength: 300, ...settings });
  const value = input("value", { required: true, inputmode: "decimal" });
  // No time is filled in: the sample is seldom of this moment, and a wrong time would mislead the sensor.
  const sampled = input("sampled", { required: true, placeholder: words("sampled_example") });
  const sample = input("sample", { placeholder: words("optional") });
  const [title, label, outcome, fault] = [h("h2"), h("span"), h("p", { role: "status" }), faultLine()];
  const save = h("button.primary", words("save"));
  const cancel = h("button", { type: "button", onclick: () => begin(null) }, words("cancel"));
  let correcting = null;

  /** A result is known by its sample's name or else by its time, so a correction cannot change that. */
  function begin(assay) {
    correcting = assay;
    value.value = assay?.value ?? "";
    sampled.value = assay ? moment(assay.sampled) : "";
    sample.value = assay?.sample ?? "";
    sample.disabled = Boolean(assay);
    sampled.disabled = Boolean(assay && !assay.sample);
    cancel.hidden = !assay;
    fill(title, words(assay ? "correct_result" : "enter_result"));
    fill(outcome).className = "";
    fill(fault);
  }

  function entered() {
    const unchanged = correcting && sampled.value === moment(correcting.sampled);
    return {
      target: page.target.name,
      value: value.value,
      sampled: unchanged ? correcting.sampled : withDate(sampled.value, page.site.time),
      sample: sample.value.trim() || null,
    };
  }

  async function mayReplace(assay) {
    const isSame = (known) =>
      assay.sample ? known.sample === assay.sample : !known.sample && moment(known.sampled) === assay.sampled;
    const listed = await get(pathOf(page.name, "/assays"), { limit: LISTED });
    const known = listed.find((each) => each.target === assay.target && isSame(each));
    return !known || ask(words("replace_question", described(known)), words("replace"));
  }

  async function send() {
    const assay = entered();
    fill(outcome).className = "";
    if (!correcting && !(await mayReplace(assay))) return;
    const stored = await post(pathOf(page.name, "/assays"), assay);
    begin(null);
    fill(outcome, words("saved", { ...described(stored), fate: words(`fate_${stored.fate}_help`) }));
    outcome.className = `outcome ${TONES[stored.fate] ?? ""}`;
    page.reload();
  }

  const onsubmit = (event) => (event.preventDefault(), attempt(save, fault, send));
  const fields = h(".pair", h("label.field", label, value), field("sample", sample));
  const element = h(
    "form.card.stack.entry",
    { onsubmit },
    title,
    fields,
    field("sampled", sampled),
    h(".row", save, cancel),
    fault,
    outcome,
  );
  begin(null);
  return {
    element,
    update() {
      element.hidden = !page.target;
      if (correcting && correcting.target !== page.target.name) begin(null);
      if (page.target) refresh(label, withUnit(page.target));
    },
    correct(assay) {
      page.choose(assay.target);
      begin(assay);
      value.select();
      value.focus();
    },
  };
}

/** A time of day alone is the last such time before `now`. The service reads, or refuses, any other spelling. */
function withDate(typed, now) {
  const text = typed.normalize("NFKC").trim();
  const [, date, hour, minute, second = "00"] =
    text.match(/^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):(\d\d)(?::(\d\d))?$/) ?? [];
  if (!hour) return text;
  const time = `${hour.padStart(2, "0")}:${minute}:${second}`;
  const day = new Date(`${now.slice(0, 10)}T00:00Z`);
  if (time > now.slice(11, 19)) day.setUTCDate(day.getUTCDate() - 1);
  return `${date ?? day.toISOString().slice(0, 10)} ${time}`;
}

const described = ({ target, value, sampled }) => ({ target, value: reading(value), time: moment(sampled) });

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
