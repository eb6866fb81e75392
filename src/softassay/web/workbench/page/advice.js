// Step 6: move inputs and see what the sensor expects, or state an aim and be told the settings.
import { fill, h } from "/static/dom.js";
import { Fault, get, post } from "/static/http.js";
import { withControls } from "./controls.js";
import { action, card, coalesced, faultLine, heading, nothingYet, report, t } from "./parts.js";
import { adviceParts, prospectParts } from "./prospect.js";
import { outdated, runChooser } from "./results.js";
import { isFixed, slider } from "./slider.js";
import { address, entryOf, link, withEntry } from "./store.js";

export async function adviceStep({ run: asked, signal }) {
  const runs = (await get(address("/runs"), null, signal)).filter(({ state }) => state === "done");
  const run = runs.find(({ number }) => number === asked) ?? runs.at(-1);
  if (!run) return [heading("advice"), nothingYet(t("no_runs"), link("setup"), t("setup"))];
  const path = address(`/runs/${run.number}`);
  const top = heading("advice", runChooser(runs, run, "advice"));
  const present = await get(`${path}/levers`, null, signal).catch((fault) => fault);
  if (present instanceof Error) return [top, faultLine(present.message)];

  const outlook = h(".stack");
  let moved = {};
  const foresee = coalesced(async () => {
    const prospect = await post(`${path}/what-if`, moved, signal).catch(asNotice);
    fill(outlook, prospect instanceof Node ? prospect : prospectParts(prospect, present));
  });
  const form = remembered(`softassay-advice-${path}-${run.started}`);
  const levers = present.levers
    .filter(({ low }) => low != null)
    .sort((one, other) => isFixed(one) - isFixed(other));
  const sliders = levers.map((lever) =>
    slider(lever, entryOf(present.readings, lever.name), form, (value) => {
      moved = withEntry(moved, lever.name, value);
      foresee();
    }),
  );
  function setAll(values) {
    moved = values;
    for (const { name, show } of sliders) show(entryOf(values, name));
    foresee();
  }

  const answer = h(".stack");
  let asking;
  // Advice that stayed beside other aims, limits or settings would be taken for theirs.
  const withdraw = () => (asking?.abort(), fill(answer));
  async function ask() {
    asking = new AbortController();
    const movable = sliders.filter(({ name }) => form.get("move", name));
    const typed = (kind, rows) =>
      rows.map(({ name }) => [name, form.get(kind, name)?.trim()]).filter(([, text]) => text);
    const [aim, cost] = [typed("aim", present.targets), typed("price", movable)];
    if (!movable.length || !aim.length)
      return fill(answer, h("p.notice", t(aim.length ? "tick_inputs" : "state_aim")));
    const move = movable.map(({ name }) => [
      name,
      ["low", "high", "step"].map((kind) => form.get(kind, name) ?? ""),
    ]);
    const asked = {
      move: Object.fromEntries(move),
      aim: Object.fromEntries(aim),
      cost: Object.fromEntries(cost),
    };
    const advice = await post(`${path}/advice`, asked, asking.signal).catch(asNotice);
    fill(answer, advice instanceof Node ? advice : adviceParts(advice));
    if (advice.settings) setAll(advice.settings);
  }

  foresee();
  const aims = present.targets.map(({ name }) => [
    h("span.clipped", name),
    form.box("aim", name, t("aim_example")),
  ]);
  const heads = [
    h("th", report("input")),
    h("th", t("setting")),
    h("th"),
    h("th", { title: t("may_move_help") }, t("may_move")),
  ];
  return [
    top,
    outdated(runs, run),
    h(
      ".advice",
      { oninput: withdraw },
      h(
        "section.card.stack.levers",
        h(
          ".spread",
          h("h2", t("what_if")),
          action(".quiet", t("back_to_present"), () => (withdraw(), setAll({}))),
        ),
        h(
          ".scroller",
          h(
            "table",
            h("thead", h("tr", heads)),
            sliders.map(({ rows }) => rows),
          ),
        ),
        h("small", t("only_advice")),
      ),
      h(
        ".stack",
        card(null, outlook),
        card(
          null,
          h(".spread", h("h2", t("aim")), action(".primary", t("ask"), ask)),
          h(".aims", aims),
          answer,
        ),
      ),
    ),
  ];
}

function asNotice(fault) {
  if (!(fault instanceof Fault)) throw fault;
  return h("p.notice", withControls(fault.message));
}

/** What is typed into the advice form outlasts a reload. */
function remembered(memory) {
  const values = new Map(JSON.parse(localStorage.getItem(memory)));
  const get = (kind, name) => values.get(`${kind} ${name}`);
  const set = (kind, name, value) =>
    localStorage.setItem(memory, JSON.stringify([...values.set(`${kind} ${name}`, value)]));
  const box = (kind, name, placeholder) =>
    h("input", {
      value: get(kind, name),
      placeholder,
      "aria-label": `${name}: ${t(kind)}`,
      oninput: (event) => set(kind, name, event.target.value),
    });
  return { get, set, box };
}
