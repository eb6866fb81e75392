// Step 5: runs side by side, on the lab results that all of them were tested on.
import { release } from "/static/charts.js";
import { fill, h } from "/static/dom.js";
import { get } from "/static/http.js";
import { percent } from "/static/words.js";
import {
  action,
  bar,
  card,
  chartBox,
  choice,
  coalesced,
  count,
  heading,
  joined,
  nothingYet,
  quantity,
  report,
  t,
  table,
} from "./parts.js";
import { deleteRun, isPresent, methodName, runName } from "./results.js";
import { address, change, entryOf, link, settings } from "./store.js";

const MOST_COMPARED = 6;
const FIRST_COMPARED = 3;

export async function compareStep({ signal }) {
  const runs = (await get(address("/runs"), null, signal)).filter(({ state }) => state === "done").reverse();
  if (!runs.length) return [heading("compare"), nothingYet(t("no_runs"), link("setup"), t("setup"))];
  const targets = [...new Set(runs.flatMap((run) => Object.keys(run.scores)))];
  const [list, overlay] = [h(".scroller.short"), h(".contents")];
  let target, ticked;

  const compare = coalesced(async () => {
    const chosen = [...ticked].sort((one, other) => other.number - one.number);
    const query = [["target", target], ...chosen.map(({ number }) => ["run", number])];
    const compared = chosen.length > 0 && (await get(address("/comparison"), query, signal));
    release(overlay);
    fill(overlay, compared && overlayCard(chosen, compared, chosen[0].scores[target].unit));
  });

  function row(run, all) {
    const { skill, unit, rmse, r2, gain, accuracy, scored } = run.scores[target];
    const onchange = ({ target: box }) => {
      box.checked &&= ticked.size < MOST_COMPARED;
      ticked[box.checked ? "add" : "delete"](run);
      compare();
    };
    const box = h("input", {
      type: "checkbox",
      checked: ticked.has(run),
      disabled: rmse == null,
      onchange,
      "aria-label": runName(run),
    });
    const differing = differences(run, all);
    return h(
      "tr",
      h("th", h(".row", box, h("a", { href: link("results", run.number) }, runName(run)))),
      h("td", methodName(run), differing && h("small.block.clipped", { title: differing }, differing)),
      h("td", h("span.badge", { class: skill ? "good" : "bad" }, t(skill ? "skill" : "no_skill"))),
      h(
        "td.number",
        h("strong", rmse == null ? t("right", { share: percent(accuracy) }) : quantity(rmse, unit)),
      ),
      [r2?.toFixed(3), gain != null && percent(gain), count(scored)].map((text) =>
        h("td.number", text || "–"),
      ),
      h("td.number", t("seconds", { count: Math.round(run.seconds) })),
      h(
        "td.number",
        action(".quiet", t("reuse"), () => reuse(run, runs)),
        action(".quiet", t("delete"), () => deleteRun(run)),
      ),
    );
  }

  function show(name) {
    target = name;
    const own = runs.filter((run) => entryOf(run.scores, name));
    ticked = new Set(own.filter((run) => run.scores[name].rmse != null).slice(0, FIRST_COMPARED));
    const numbers = [report("rmse"), "R²", t("gain"), t("tested_on"), t("took"), ""].map((text) =>
      h("th.number", text),
    );
    fill(
      list,
      table(
        [t("run"), t("method"), report("verdict"), ...numbers],
        own.map((run) => row(run, own)),
      ),
    );
    return compare();
  }

  await show(targets[0]);
  const chooser = choice(
    targets.map((name) => [name, name || report("grade")]),
    target,
    show,
    { "aria-label": t("target") },
  );
  return [heading("compare", chooser), h("section.card.runs", list), overlay];
}

async function reuse(run, runs) {
  if (!runs.some(isPresent) && !confirm(t("replace_recipe", { number: run.number }))) return;
  const cleared = Object.fromEntries(Object.keys(settings()).map((name) => [name, null]));
  await change({ ...cleared, ...run.settings });
  location.hash = link("setup");
}

/** Those of a run's settings that not all runs share, under their names in a recipe. */
function differences(run, all) {
  const spelt = (value) =>
    JSON.stringify(value)
      ?.replaceAll('":', ": ")
      .replaceAll('"', "")
      .replaceAll(",", ", ")
      .replace(/^[{[]|[}\]]$/g, "");
  const differs = ([name, value]) =>
    name !== "model" && all.some((other) => spelt(other.settings[name]) !== spelt(value));
  return joined(
    Object.entries(run.settings)
      .filter(differs)
      .map(([name, value]) => `${name} = ${spelt(value)}`),
  );
}

function overlayCard(runs, { shared, errors, colors, chart }, unit) {
  const worst = Math.max(...errors) || 1;
  const line = (error, place) => [
    h("span", runName(runs[place])),
    h("span", { style: `--sensor: ${colors[place]}` }, bar(error / worst)),
    h("span.number", quantity(error, unit)),
  ];
  const side = shared
    ? h(
        ".stack",
        h("h2", report("comparison")),
        h(".comparison", errors.map(line)),
        h("small", t("shared", { count: count(shared) })),
      )
    : h("p.notice", t("nothing_shared"));
  return card(null, h(".overlay", chartBox(chart, "large"), side));
}
