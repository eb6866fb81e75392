// Entering the results of a sample, or correcting one.
import { fill, h } from "/static/dom.js";
import { get, post } from "/static/http.js";
import { described, TONES } from "./lab-results.js";
import { ask, attempt, faultLine, field, pathOf } from "./parts.js";
import { moment, withUnit, words } from "./wording.js";

const CHECKED_FOR_REPEATS = 200;

export function labForm(page) {
  const input = (name, settings) => h("input", { name, autocomplete: "off", maxlength: 300, ...settings });
  // No time is filled in: the sample is seldom of this moment, and a wrong time would mislead the sensor.
  const sampled = input("sampled", { required: true, placeholder: words("sampled_example") });
  const sample = input("sample", { placeholder: words("optional") });
  const [title, fields, outcomes, fault] = [
    h("h2"),
    h(".pair"),
    h(".stack", { role: "status" }),
    faultLine(),
  ];
  const save = h("button.primary", words("save"));
  const cancel = h("button", { type: "button", onclick: () => begin(null) }, words("cancel"));
  let values = new Map();
  let correcting = null;

  /** A result is known by its sample's name or else by its time, so a correction cannot change that. */
  function begin(assay) {
    correcting = assay;
    for (const [target, value] of values) {
      value.value = assay?.target === target ? assay.value : "";
      value.disabled = Boolean(assay) && assay.target !== target;
    }
    sampled.value = assay ? moment(assay.sampled) : "";
    sample.value = assay?.sample ?? "";
    sample.disabled = Boolean(assay);
    sampled.disabled = Boolean(assay && !assay.sample);
    cancel.hidden = !assay;
    fill(title, words(assay ? "correct_result" : "enter_result"));
    fill(fault);
  }

  function entered() {
    const unchanged = correcting && sampled.value === moment(correcting.sampled);
    const ofSample = {
      sampled: unchanged ? correcting.sampled : withDate(sampled.value, page.site.time),
      sample: sample.value.trim() || null,
    };
    const assays = [...values].map(([target, { value }]) => ({ target, value: value.trim(), ...ofSample }));
    return assays.filter((assay) => assay.value);
  }

  /** The service would take a second result for a sample as a correction, without a word. */
  async function mayReplace(assay) {
    const isMoved = (known) => assay.sample && known.value === Number(assay.value);
    const isSame = (known) =>
      (known.sample ?? null) === assay.sample && (moment(known.sampled) === assay.sampled || isMoved(known));
    const listed = await get(pathOf(page.name, "/assays"), { limit: CHECKED_FOR_REPEATS });
    const known = listed.find((each) => each.target === assay.target && isSame(each));
    return !known || ask(words("replace_question", described(known)), words("replace"));
  }

  async function send() {
    const assays = entered();
    fill(outcomes);
    if (!assays.length) throw new Error(words("enter_a_value"));
    for (const assay of assays) {
      if (!correcting && !(await mayReplace(assay))) return;
      const stored = await post(pathOf(page.name, "/assays"), assay);
      // With another time it may have been taken for a new sample of the same name.
      if (correcting && stored.id !== correcting.id) await post(`/assays/${correcting.id}/withdraw`);
      // If a later one is refused, only that is left to be sent again.
      values.get(assay.target).value = "";
      const told = words("saved", { ...described(stored), fate: words(`fate_${stored.fate}_help`) });
      outcomes.append(h("p.outcome", { class: TONES[stored.fate] }, told));
      page.reload();
    }
    begin(null);
  }

  function update() {
    const targets = page.sensor.about;
    element.hidden = !targets.length;
    if (targets.length === values.size && targets.every(({ name }) => values.has(name))) return;
    values = new Map(targets.map(({ name }) => [name, input("value", { inputmode: "decimal" })]));
    const labelled = (target) =>
      h("label.field", h("span", { title: target.name }, withUnit(target)), values.get(target.name));
    fill(fields, targets.map(labelled), field("sample", sample));
    begin(null);
  }

  function correct(assay) {
    begin(assay);
    fill(outcomes);
    values.get(assay.target).focus();
    values.get(assay.target).select();
  }

  const onsubmit = (event) => (event.preventDefault(), attempt(save, fault, send));
  const content = [title, fields, field("sampled", sampled), h(".row", save, cancel), fault, outcomes];
  const element = h("form.card.stack.entry", { onsubmit }, content);
  return { element, update, correct };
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
