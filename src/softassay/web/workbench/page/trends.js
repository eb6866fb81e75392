// Step 2: look at the columns, and drag across a period to leave it out.
import { fill, h, press, segments } from "/static/dom.js";
import { get } from "/static/http.js";
import { action, heading, nothingYet, report, t, textBox } from "./parts.js";
import { address, change, link, settings, store } from "./store.js";
import { Strips } from "./strips.js";

const MOST_STRIPS = 5;
const MOST_LISTED = 200;
const MINUTE = 60_000;

export async function trendsStep({ signal }) {
  const { tables } = await get(address("/survey"), null, signal);
  const columns = tables.flatMap((shown, table) =>
    shown.columns.filter(({ kind }) => kind === "number").map((column) => ({ ...column, table })),
  );
  if (!columns.length) return [heading("trends"), nothingYet(t("no_data"), link("data"), t("data"))];

  const periods = h(".periods");
  const strips = new Strips(tables, (ends) => setPeriods((all) => [...all, asPeriod(ends)]), signal);
  const modes = segments(
    [
      ["pan", t("pan")],
      ["exclude", t("exclude")],
    ],
    "pan",
    setMode,
  );
  const hint = h("small.grow");

  function setMode(mode) {
    press(modes, mode);
    strips.sheet.hidden = mode === "pan";
    fill(hint, t(`${mode}_help`));
  }

  async function setPeriods(changed) {
    await change(({ exclude = [] }) => ({ exclude: changed(exclude) }));
    fill(periods, periodList(setPeriods));
    await strips.update();
  }

  const memory = `softassay-trends-${store.project.number}`;
  let chosen = firstChoice(columns, JSON.parse(localStorage.getItem(memory)) ?? []);
  const list = h(".column-list");
  const search = h("input", { type: "search", placeholder: t("search"), oninput: listColumns });

  function choose(columns) {
    // Rows and times share no axis, and neither do the rows of two tables.
    const last = columns.at(-1);
    const fits = ({ table }) => table === last.table || (tables[table].timed && tables[last.table].timed);
    chosen = columns.filter(fits).slice(-MOST_STRIPS);
    localStorage.setItem(memory, JSON.stringify(chosen.map(({ table, name }) => [table, name])));
    modes.hidden = !tables[last.table].timed;
    setMode(modes.hidden || strips.sheet.hidden ? "pan" : "exclude");
    for (const box of list.querySelectorAll("input")) box.checked = chosen.includes(box.column);
    strips.show(chosen);
  }

  function columnRow(column) {
    const onchange = () => {
      const others = chosen.filter((each) => each !== column);
      choose(box.checked || !others.length ? [...others, column] : others);
    };
    const box = Object.assign(h("input", { type: "checkbox", checked: chosen.includes(column), onchange }), {
      column,
    });
    const title = [column.name, column.range, ...column.problems].join("\n");
    return h(
      "label.row",
      { title },
      box,
      h("span.clipped.grow", column.name),
      column.problems.length > 0 && h("i.flag", "!"),
    );
  }

  function listColumns() {
    const found = columns.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const groups = found
      .slice(0, MOST_LISTED)
      .map((column, place) => [
        column.table !== found[place - 1]?.table && h("h3.clipped", tables[column.table].source),
        columnRow(column),
      ]);
    fill(
      list,
      groups,
      found.length > MOST_LISTED && h("small", t("search_more", { count: found.length - MOST_LISTED })),
    );
  }

  listColumns();
  choose(chosen);
  fill(periods, periodList(setPeriods));
  const tools = h(
    ".row",
    modes,
    hint,
    action("", t("show_all"), () => strips.showAll()),
  );
  return [
    heading("trends", h("a.button.primary", { href: link("setup") }, t("next_setup"))),
    tables.some(({ in_utc }) => in_utc) && h("p.notice", t("in_utc")),
    h(
      ".trends",
      h("section.card.stack", search, list),
      h("section.card.stack", tools, strips.element, periods),
    ),
  ];
}

/** Those of the last visit, or else the targets and the first few others. */
function firstChoice(columns, remembered) {
  const again = remembered.flatMap(([table, name]) =>
    columns.filter((each) => each.table === table && each.name === name),
  );
  const targets = columns.filter(({ name }) => settings().target?.includes(name));
  return again.length ? again : [...new Set([...targets.slice(0, 2), ...columns])].slice(0, 4);
}

/** To whole minutes, unless it is shorter than an hour. */
function asPeriod([start, end]) {
  const unit = end - start > 60 * MINUTE ? MINUTE : 1000;
  const ends = [Math.floor(start / unit), Math.ceil(end / unit)];
  return ends.map((units) => new Date(units * unit).toISOString().slice(0, 19).replace("T", " "));
}

function periodList(setPeriods) {
  const chip = (period, place) => {
    const end = (side) => {
      const changed = (text) => (side ? [period[0], text] : [text, period[1]]);
      const save = (text) =>
        setPeriods((all) => all.map((each, at) => (at === place ? changed(text) : each)));
      const label = report(side ? "last_row" : "first_row");
      return textBox(period[side].replace(/(:\d\d):00$/, "$1"), save, { "aria-label": label });
    };
    const remove = () => setPeriods((all) => all.filter((_, at) => at !== place));
    return h(".period", end(0), "–", end(1), action(".quiet", "✕", remove, { "aria-label": t("remove") }));
  };
  const periods = settings().exclude ?? [];
  return [
    h("strong", t("excluded")),
    periods.length ? periods.map(chip) : h("span.muted", t("none_excluded")),
  ];
}
