// Step 3: the recipe. Every control sets one of its settings, and is saved as it changes.
import { fill, h } from "/static/dom.js";
import { get } from "/static/http.js";
import { columnsCard, rangeBoxes, targetsOf } from "./columns.js";
import { action, card, choice, field, heading, nothingYet, t, textBox, tick } from "./parts.js";
import {
  address,
  asShown,
  change,
  entryOf,
  link,
  refresh,
  saved,
  settings,
  store,
  upload,
  withEntry,
} from "./store.js";

const LAYERED = ["lm", "bp", "adaptive-bp", "ga-bp", "wavelet"];
const METHODS = ["auto", "linear", "pls", "trees", ...LAYERED, "rbf"];
const labelled = (prefix, values) => values.map((value) => [value, t(`${prefix}_${value}`)]);
const set = (name) => (value) => change({ [name]: value === "" ? null : value });
const typedField = (name, hint) =>
  field(t(name), textBox(settings()[name], set(name), { placeholder: t(`${name}_example`) }), hint);

export async function setupStep({ signal }) {
  const { tables } = await get(address("/survey"), null, signal);
  if (!tables.length) return [heading("setup"), nothingYet(t("no_data"), link("data"), t("data"))];
  const targets = h(".stack");
  const showTargets = () => fill(targets, targetFields());
  showTargets();
  const names = [...new Set(tables.flatMap((table) => table.columns.map(({ name }) => name)))];
  // Nothing in a table without times tells whether its rows follow one another, and much depends on it.
  const isUntimed = tables.every(({ timed }) => !timed);
  return [
    heading("setup", action(".primary", t("train"), train)),
    h(
      ".setup",
      h(".stack", columnsCard(tables, showTargets), recipeCard(signal)),
      h(
        ".stack",
        isUntimed && card(null, orderField(t("order_help"))),
        card(t("lab"), typedField("lab_delay", t("lab_delay_help")), targets),
        methodCard(),
        moreCard(names, !isUntimed && orderField()),
      ),
    ),
  ];
}

async function train() {
  await saved();
  // A refusal reaches its control just after the edit has ended.
  await new Promise((resolve) => setTimeout(resolve));
  const refused = document.querySelector("main :invalid");
  refused?.closest("details")?.setAttribute("open", "");
  if (refused) return refused.reportValidity();
  location.hash = link("results", (await asShown("POST", address("/runs"))).number);
}

function orderField(hint) {
  const orders = [
    [false, t("ordered")],
    [true, t("unordered")],
  ];
  return field(t("order"), choice(orders, settings().unordered ?? false, set("unordered")), hint);
}

function targetFields() {
  const row = (name) => {
    const tolerances = entryOf(settings().hit, name) ?? [];
    const listed = (text) => text.normalize("NFKC").split(/(?:\+\/?-|,\s|[\s;、±])+/).filter(Boolean);
    const save = (text) => change(({ hit }) => ({ hit: withEntry(hit, name, text && listed(text)) }));
    const placeholder = settings().hit?.["*"]?.join(" ") ?? "±";
    const tolerance = textBox(tolerances.join(" "), save, {
      placeholder,
      "aria-label": `${name}: ${t("tolerance")}`,
    });
    return [h("span.clipped", { title: name }, name), tolerance, rangeBoxes("spec", name)];
  };
  const names = targetsOf(settings());
  if (!names.length) return h("p.notice", t("pick_target"));
  const heads = ["target", "tolerance", "spec"].map((key) => h("small", { title: t(`${key}_help`) }, t(key)));
  return h(".targets", heads, names.map(row));
}

function methodCard() {
  const details = h(".stack");
  const setNetwork = (name) => (value) =>
    change(({ network }) => ({ network: withEntry(network, name, value) }));
  const preset = ["", t("preset")];

  function showDetails() {
    const { model = "auto", network = {} } = settings();
    const pick = (name, values) =>
      field(t(name), choice([preset, ...labelled("unit", values)], network[name], setNetwork(name)));
    const hidden = textBox(network.hidden, (text) => setNetwork("hidden")(text.normalize("NFKC")), {
      placeholder: preset[1],
    });
    const layers = LAYERED.includes(model) && [
      pick("activation", ["tanh", "logistic", "morlet", "mexican-hat"]),
      pick("output_activation", ["linear", "logistic", "tanh"]),
    ];
    fill(
      details,
      h("small", t(`method_${model}_help`)),
      (layers || model === "rbf") && h(".thirds", field(t("hidden"), hidden), layers),
    );
  }

  // One method's network settings seldom suit another.
  const setMethod = (model) => change({ model, network: null }).then(showDetails);
  const { model = "auto", effort = "normal", portable } = settings();
  showDetails();
  return card(
    null,
    h(
      ".method",
      field(t("method"), choice(labelled("method", METHODS), model, setMethod)),
      field(t("effort"), choice(labelled("effort", ["quick", "normal", "thorough"]), effort, set("effort"))),
    ),
    details,
    tick(t("portable"), portable, set("portable")),
  );
}

function moreCard(names, order) {
  const key = field(t("key"), choice([["", "–"], ...names], settings().key, set("key")));
  const fields = [
    ...["horizon", "test_from", "downtime", "seed", "unsure_below"].map((name) => typedField(name)),
    key,
    typedField("estimate_at"),
  ];
  const ticks = [
    tick(t("lab_stamp"), settings().lab_stamp, (is) => change({ lab_stamp: is ? "reported" : null })),
    tick(t("smooth_target"), settings().smooth_target, set("smooth_target")),
  ];
  return h("details.card", h("summary", t("more")), h(".stack", h(".halves", fields), order, ticks));
}

function recipeCard(signal) {
  const text = h("textarea", {
    rows: 14,
    spellcheck: "false",
    "aria-label": t("recipe_text"),
    value: store.project.recipe,
  });
  let shown = text.value;
  const follow = () => {
    if (text.value === shown) text.value = shown = store.project.recipe;
  };
  addEventListener("edited", follow, { signal });
  const apply = () => upload(new Blob([text.value]), "recipe.toml").then(refresh);
  const tools = h(".spread", h("small", t("recipe_text_help")), action("", t("apply"), apply));
  return h("details.card", h("summary", t("recipe_text")), h(".stack", text, tools));
}
