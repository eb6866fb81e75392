// What the report says first, for one target at a time.
import { release } from "/static/charts.js";
import { fill, h, segments } from "/static/dom.js";
import { percent } from "/static/words.js";
import { withControls } from "./controls.js";
import { bar, bullets, card, chartBox, facts, quantity, report, t, table } from "./parts.js";

export function verdictCards(verdicts, buttons, outcome) {
  const body = h(".stack");
  const tabs = segments(
    verdicts.map(({ name }, place) => [`${place}`, name]),
    "0",
    show,
  );
  function show(place) {
    release(body);
    const judged = verdicts[place];
    fill(
      body,
      conclusion(judged),
      judged.chart && estimates(judged),
      workings(judged),
      trainings(judged.trainings ?? []),
    );
  }
  show("0");
  return [h(".spread.wrap", verdicts.length > 1 ? tabs : h("h2", verdicts[0].name), buttons), outcome, body];
}

function conclusion({ skill, badge, headline, verdict, errors, shares, unit }) {
  const longest = errors ? Math.max(...errors.map(([, error]) => error)) || 1 : 1;
  const compared = (errors ?? shares).map(([key, value], place) => [
    h(place ? "span" : "strong", report(key)),
    bar(value / longest, place ? "naive" : null),
    h("span.number", errors ? quantity(value, unit) : percent(value)),
  ]);
  return h(
    "section.card.verdict",
    { class: skill ? "good" : "bad" },
    h("div", h(".row.wrap", h("p.headline", headline), h("span.badge", badge)), h("p", verdict)),
    h(".comparison", h("small", report(errors ? "comparison" : "grade_comparison")), compared),
  );
}

function estimates({ chart, scores, unit, level, skill }) {
  const figures = facts([
    [report("rmse_title"), quantity(scores.rmse, unit)],
    [report("max_error_title"), quantity(scores.max_error, unit)],
    [report("r2_title"), scores.r2?.toFixed(3) ?? "–"],
    [report("coverage_title", { level: percent(level) }), percent(scores.coverage)],
    ...scores.hits.map((hit) => [
      report("within", { tolerance: `${hit.tolerance} ${unit}` }),
      percent(hit.rate),
    ]),
  ]);
  return card(null, figures, chartBox(chart, "large"), !skill && h("small", report("compare_with_guess")));
}

function workings({ inputs = [], skill, notes, method, winner, dropped }) {
  const input = ({ name, share, direction, timing }) =>
    h(
      "tr",
      h("th", name, timing && h("small.block", timing)),
      h("td", h(".row.measured", bar(share), h("span.number", percent(share)))),
      h("td", report(`direction_${direction}`)),
    );
  const influences = table([report("input"), report("share"), report("direction")], inputs.map(input));
  const leftOut = table(
    [report("column"), report("reason")],
    dropped.map(([name, why]) => h("tr", h("th", name), h("td", withControls(why)))),
  );
  return h(
    ".halves",
    inputs.length > 0 &&
      card(report("inputs"), !skill && h("p.notice", report("inputs_without_skill")), influences),
    h(
      ".stack",
      card(report("notes"), bullets([...notes, method, winner].filter(Boolean))),
      dropped.length > 0 && card(report("left_out"), h(".scroller.short.left-out", leftOut)),
    ),
  );
}

function trainings(runs) {
  const figure = ({ title, stop, chart }) =>
    h("figure", h("h3", title), h("small", stop), chartBox(chart, "small"));
  return runs.length > 0 && card(t("training_curves"), h(".halves", runs.map(figure)));
}
