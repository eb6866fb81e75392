// What a file leaves in doubt is asked, never guessed. Each answer is a reading option of the recipe.
import { h } from "/static/dom.js";
import { action, choice, faultLine, field, joined, t, tick } from "./parts.js";
import { address, change, edit, named, refresh, settings, withEntry } from "./store.js";

export async function saveEntries(file, entries) {
  await edit("PUT", named(address("/files"), file.name), entries);
  refresh();
}

/** Gives an entry these options. Several sets of them make an entry each, as for the sheets of a workbook. */
function answer(file, entry, ...answers) {
  const answered = (given) =>
    Object.entries(given).reduce((all, pair) => withEntry(all, ...pair), entry.options);
  return saveEntries(
    file,
    file.entries.flatMap((each) => (each === entry ? answers.map(answered) : each.options)),
  );
}

function form(content, submit) {
  const onsubmit = (event) => (event.preventDefault(), submit());
  return h("form.answers", { onsubmit }, content, h("button.primary", t("apply")));
}

const oneOf = (option, values, label) => (asked, give) =>
  h(
    ".answers",
    values.map((value) => action("", t(label(value)), () => give({ [option]: value }))),
  );

function sheets(asked, give) {
  const boxes = asked.sheets.map((sheet) => h("input", { type: "checkbox", value: sheet }));
  const ticked = () => boxes.filter((box) => box.checked).map((box) => ({ sheet: box.value }));
  return form(
    boxes.map((box) => h("label.row", box, box.value)),
    () => ticked().length && give(...ticked()),
  );
}

function shifts(asked, give, stated = {}) {
  const names = asked.names ?? [asked.value];
  const starts = names.map(() => h("input", { required: true, placeholder: "08:00", size: 8 }));
  const given = () => Object.fromEntries(names.map((name, place) => [name, starts[place].value]));
  const fields = names.map((name, place) => h("label.row", name, starts[place]));
  return form(fields, () => give({ shifts: { ...stated, ...given() } }));
}

function typed(option, asValue = (text) => text) {
  return (asked, give) => {
    const box = h("input", { required: true, "aria-label": t(option), placeholder: t(`${option}_example`) });
    return form(box, () => give({ [option]: asValue(box.value.trim()) }));
  };
}

const asList = (text) =>
  text
    .split(/[,，、;；]/)
    .map((part) => part.trim())
    .filter(Boolean);
const dateOrder = oneOf("date_order", ["day-first", "month-first"], (order) => order);
const decimalMark = oneOf("decimal", [".", ","], (mark) =>
  mark === "." ? "decimal_point" : "decimal_comma",
);
const ANSWERS = new Map([
  ["reading.ambiguous_date", ["ask_date_order", dateOrder]],
  ["reading.ambiguous_number", ["ask_decimal", decimalMark]],
  ["reading.ambiguous_quality", ["ask_quality", typed("good_quality", asList)]],
  ["reading.several_sheets", ["ask_sheets", sheets]],
  ["reading.unknown_sheet", ["ask_sheets", sheets]],
  ["reading.shifts_need_starts", ["ask_shifts", shifts]],
  ["reading.unknown_shift", ["ask_shifts", shifts]],
  ["reading.mixed_offsets", ["ask_zone", typed("timezone")]],
  ["reading.undecodable", ["ask_encoding", typed("encoding")]],
]);

export const isAnswerable = (entry) => ANSWERS.has(entry.question?.code);

export function question(file, entry) {
  if (!entry.question) return null;
  if (!isAnswerable(entry)) return faultLine(entry.fault);
  const [wording, answers] = ANSWERS.get(entry.question.code);
  const give = (...given) => answer(file, entry, ...given);
  return h(
    "section.card.stack.question",
    h("div", h("h2", file.name), h("p", t(wording, entry.question))),
    answers(entry.question, give, entry.options.shifts),
  );
}

export function optionsForm(file, entry) {
  const given = {};
  const keep = (name) => (value) => (given[name] = value);
  const pick = (name, options) =>
    field(t(name), choice([["", t("automatic")], ...options], entry.options[name], keep(name)));
  const type = (name, asValue = (text) => text.trim()) => {
    const oninput = (event) => keep(name)(asValue(event.target.value));
    const value = [entry.options[name] ?? []].flat().join(", ");
    return field(t(name), h("input", { value, oninput, placeholder: t(`${name}_example`) }));
  };
  const fields = [
    entry.columns ? pick("time", [["none", t("no_time")], ...entry.columns]) : type("time"),
    type("sheet"),
    type("encoding"),
    pick(
      "date_order",
      ["day-first", "month-first"].map((order) => [order, t(order)]),
    ),
    pick("decimal", [
      [".", t("decimal_point")],
      [",", t("decimal_comma")],
    ]),
    type("timezone"),
    type("missing", asList),
    type("good_quality", asList),
    type("text_columns", asList),
    pick(
      "role",
      ["lab", "readings"].map((role) => [role, t(`role_${role}`)]),
    ),
    type("period"),
    type("known_after"),
  ];
  const forget =
    entry.options.shifts && action("", t("forget_shifts"), () => answer(file, entry, { shifts: null }));
  return form([h(".options", fields), forget], () => answer(file, entry, given));
}

export function heatQuestion({ heats, files }) {
  const save = (name) => (value) => change({ [name]: value || null }).then(refresh);
  const { key, estimate_at } = settings();
  const moments = heats.events.flatMap((name) =>
    ["last", "first"].map((end) => [`${end}(\`${name}\`)`, t(`at_${end}`, { name })]),
  );
  const totals = files.flatMap((file) =>
    file.entries.filter((entry) => entry.rows && !entry.time).map((entry) => [file, entry]),
  );
  const known = ([file, entry]) => {
    const box = (option, value) =>
      tick(t(option, { name: file.name }), entry.options[option] === value, (is) =>
        answer(file, entry, { [option]: is && value }),
      );
    return [
      moments.length > 0 ? box("known_at", "estimate") : h("span", file.name),
      box("blank_is_zero", true),
    ];
  };
  return h(
    "section.card.stack",
    { class: heats.open && "question" },
    h(
      "div",
      h("h2", t("heats")),
      h("p", t(heats.keys.length ? "ask_key" : "no_shared_column", { names: joined(heats.untimed) })),
    ),
    h(
      ".answers",
      heats.keys.length > 0 && field(t("key"), choice([["", "–"], ...heats.keys], key, save("key"))),
      key &&
        moments.length > 0 &&
        field(t("estimate_at"), choice([["", "–"], ...moments], estimate_at, save("estimate_at"))),
    ),
    key && h(".totals", totals.map(known)),
  );
}
