// Step 6: move inputs and see what the sensor expects, or state an aim and be told the settings.
import { fill, h } from "/static/dom.js";
import { Fault, get, post } from "/static/http.js";
import { figure } from "/static/words.js";
import { action, bullets, card, coalesced, heading, nothingYet, percent, quantity, report, t, table } from "./parts.js";
import { runChooser } from "./results.js";
import { address, entryOf, link, withEntry } from "./store.js";

const SLIDER_STEPS = 200;

export async function adviceStep({ run: asked, signal }) {
  const runs = (await get(address("/runs"), null, signal)).filter(({ state }) => state === "done");
  const run = runs.find(({ number }) => number === asked) ?? runs.at(-1);
  if (!run) return [heading("advice"), nothingYet(t("no_runs"), link("setup"), t("setup"))];
  const path = address(`/runs/${run.number}`);
  const top = heading("advice", runChooser(runs, run, "advice"));
  const present = await get(`${path}/levers`, null, signal).catch((fault) => fault);
  if (present instanceof Error) return [top, h("p.fault", present.message)];

  const outlook = h(".stack");
  let moved = {};
  const foresee = coalesced(async () => {
    const prospect = await post(`${path}/what-if`, moved, signal).catch(asNotice);
    fill(outlook, prospect instanceof Node ? prospect : prospectParts(prospect, present));
  });
  const form = remembered(`softassay-advice-${path}-${run.started}`);
  const levers = present.levers.filter(({ low }) => low != null).sort((one, other) => isFixed(one) - isFixed(other));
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
  async function ask() {
    const move = sliders.filter(({ name }) => form.get("move", name)).map(({ name }) => [name, form.range(name)]);
    const aim = present.targets.map(({ name }) => [name, form.get("aim", name)?.trim()]).filter(([, text]) => text);
    if (!move.length || !aim.length) return fill(answer, h("p.notice", t(move.length ? "state_aim" : "tick_inputs")));
    const advice = await post(`${path}/advice`, { move: Object.fromEntries(move), aim: Object.fromEntries(aim) }, signal).catch(asNotice);
    fill(answer, advice instanceof Node ? advice : adviceParts(advice));
    if (advice.settings) setAll(advice.settings);
  }

  foresee();
  const aims = present.targets.map(({ name }) => [h("span.clipped", name), form.box("aim", name, t("aim_example"))]);
  const heads = [report("input"), t("setting"), "", h("th", { title: t("may_move_help") }, t("may_move"))];
  return [
    top,
    h(
      ".advice",
      h(
        "section.card.stack.levers",
        h(".spread", h("h2", t("what_if")), action(".quiet", t("back_to_present"), () => setAll({}))),
        h(".scroller", table(heads, sliders.map(({ row }) => row))),
      ),
      h(
        ".stack",
        card(null, outlook),
        card(null, h(".spread", h("h2", t("aim")), action(".primary", t("ask"), ask)), h(".aims", aims), answer),
        h("small", t("only_advice"), " ", present.simulated && report("simulated")),
      ),
    ),
  ];
}

const isFixed = ({ refusal, moves_with }) => Boolean(refusal) && !moves_with.length;

function asNotice(fault) {
  if (!(fault instanceof Fault)) throw fault;
  return h("p.notice", fault.message);
}

/** What is typed into the advice form outlasts a reload. */
function remembered(memory) {
  const values = new Map(JSON.parse(localStorage.getItem(memory)));
  const get = (kind, name) => values.get(`${kind} ${name}`);
  const set = (kind, name, value) => localStorage.setItem(memory, JSON.stringify([...values.set(`${kind} ${name}`, value)]));
  const box = (kind, name, placeholder) =>
    h("input", { value: get(kind, name), placeholder, "aria-label": `${name}: ${t(kind)}`, oninput: (event) => set(kind, name, event.target.value) });
  return { get, set, box, range: (name) => ({ low: get("low", name), high: get("high", name) }) };
}

function slider(lever, reading, form, onmove) {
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
  const range = h("input", { type: "range", ...ends, disabled: isFixed(lever), "aria-label": name, oninput });
  const shown = h("td.number");
  function show(value) {
    range.value = value ?? start;
    const isMoved = value != null && (reading == null || spelt(value) !== spelt(reading));
    const now = reading == null ? "–" : spelt(reading);
    fill(shown, isMoved ? [h("strong.moved", spelt(value)), h("small.block", t("now", { value: now }))] : now);
  }
  show();

  const limits = h(".range", form.box("low", name, spelt(low)), "–", form.box("high", name, spelt(high)));
  const allow = () => (limits.style.visibility = may.checked ? "" : "hidden");
  const onchange = () => (form.set("move", name, may.checked), allow());
  const may = h("input", { type: "checkbox", checked: form.get("move", name), "aria-label": `${name}: ${t("may_move")}`, onchange });
  allow();
  const title = h(".row", h("span.clipped", { title: name }, name), refusal && h("i.flag", { title: refusal }, "!"));
  const choice = isFixed(lever) ? h("small.clipped.block", { title: refusal }, refusal) : h(".row", may, limits);
  return { name, show, row: h("tr", h("th", title), h("td", range), shown, h("td", choice)) };
}

function prospectParts({ expected, supported, when, notes }, { targets, level }) {
  const gauge = ({ name, low, high }) => {
    const own = entryOf(expected, name);
    if (!own) return null;
    const [from, to] = [Math.min(low, own.low), Math.max(high, own.high)];
    const at = (value) => `${(100 * (value - from)) / (to - from)}%`;
    // As many digits as the interval's width bears.
    const digits = Math.min(Math.max(3, 2 + Math.ceil(Math.log10(Math.abs(own.estimate) / (own.high - own.low)) || 0)), 7);
    const change = own.change.estimate;
    return h(
      ".expected",
      h(".spread", h("strong.clipped", name), change !== 0 && h("span.badge.moved", `${change > 0 ? "+" : "−"}${quantity(Math.abs(change), own.unit, 2)}`)),
      h(
        ".spread",
        h("span.big", quantity(own.estimate, own.unit, digits)),
        h("small", `${report("interval", { level: percent(level) })} ${figure(own.low, digits)} – ${figure(own.high, digits)}`),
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
  return [h(".spread", h("h2", t("expected")), badge), targets.map(gauge), h("small", [when, ...notes].join(" "))];
}

function adviceParts({ headline, reached, moves, declined, notes }) {
  const move = ({ name, unit, present, advised }) =>
    h("tr", h("th", name), h("td.number", present == null ? "–" : figure(present, 4)), h("td.number", h("strong.moved", `${advised} ${unit}`)));
  const heads = [report("input"), ...["present", "advised"].map((key) => h("th.number", t(key)))];
  return [h("p.notice", { class: reached && "reached" }, headline), table(heads, moves.map(move)), bullets([...Object.values(declined), ...notes])];
}
