// The table in which each column gets its part: target, input or neither, with its limits and delay.
import { fill, h, press, segments } from "/static/dom.js";
import { action, checkBox, report, t, table, textBox } from "./parts.js";
import { change, entryOf, settings, withEntry } from "./store.js";

const MOST_LISTED = 150;
const BY_COLUMN = ["limits", "delay", "window", "hold", "spike", "frozen", "direction", "hit", "spec"];

export const targetsOf = ({ target = [], spec = {} }) => [...new Set([...target, ...Object.keys(spec)])];

function roleOf(name, given) {
  if (targetsOf(given).includes(name)) return "target";
  return (given.inputs ? given.inputs.includes(name) : !given.ignore?.includes(name)) ? "input" : "ignore";
}

/** A recipe lists either the inputs to use or those to leave out. Whichever it does is kept to. */
function withRole(names, role, given) {
  const listed = (list = [], wanted) => [
    ...list.filter((name) => !names.includes(name)),
    ...(wanted ? names : []),
  ];
  const without = (entries) => names.reduce((left, name) => withEntry(left, name, null), entries);
  return {
    target: listed(given.target, role === "target"),
    ignore: listed(given.ignore, role === "ignore"),
    keep: role === "input" ? given.keep : listed(given.keep, false),
    inputs: given.inputs && listed(given.inputs, role === "input"),
    ...(role !== "target" && { hit: without(given.hit), spec: without(given.spec) }),
  };
}

/** The files' columns, those that the recipe makes, and any that it names although no file has them. */
function allColumns(tables) {
  const given = settings();
  const columns = new Map();
  const add = (name, column) => columns.has(name) || columns.set(name, { ...column, name });
  for (const { source, columns: own } of tables) {
    for (const column of own) if (column.kind !== "time") add(column.name, { ...column, source });
  }
  for (const [name, range] of Object.entries({ ...given.derived, ...given.per_heat }))
    add(name, { range, source: t("derived") });
  const names = [
    given.target,
    given.inputs,
    given.ignore,
    BY_COLUMN.map((each) => Object.keys(given[each] ?? {})),
  ];
  for (const name of names.flat(2)) if (name && name !== "*") add(name, { absent: true });
  columns.delete(given.key);
  const isTarget = ({ name }) => roleOf(name, given) === "target";
  return [...columns.values()].sort((one, other) => isTarget(other) - isTarget(one));
}

/** Two boxes for the one setting "LOW:HIGH". */
export function rangeBoxes(setting, name) {
  const ends = (entryOf(settings()[setting], name) ?? ":").split(":");
  const box = (side) =>
    textBox(ends[side], save, {
      placeholder: t(side ? "high" : "low"),
      "aria-label": `${name}: ${t(side ? "high" : "low")}`,
    });
  const boxes = [box(0), box(1)];
  async function save() {
    const text = boxes.map((each) => each.value.trim()).join(":");
    await change((given) => ({ [setting]: withEntry(given[setting], name, text === ":" ? null : text) }));
    for (const each of boxes) each.setCustomValidity("");
  }
  return h(".range", boxes[0], "–", boxes[1]);
}

export function columnsCard(tables, onchange) {
  const body = h(".scroller");
  const search = h("input", { type: "search", placeholder: t("search"), oninput: list });
  let columns = allColumns(tables);
  const found = () => columns.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));

  async function forget(name) {
    const others = (list) => list?.filter((each) => each !== name);
    await change((given) => ({
      ...Object.fromEntries(
        ["target", "inputs", "ignore", "keep"].map((each) => [each, others(given[each])]),
      ),
      ...Object.fromEntries(BY_COLUMN.map((each) => [each, withEntry(given[each], name, null)])),
    }));
    columns = allColumns(tables);
    list();
    onchange();
  }

  function row({ name, source, range, kind, problems = [], absent }) {
    const roles = segments(
      ["target", "input", "ignore"].map((role) => [role, t(role)]),
      null,
      async (role) => {
        await change((given) => withRole([name], role, given)).finally(mark);
        onchange();
      },
    );
    const saveDelay = (text) => change((given) => ({ delay: withEntry(given.delay, name, text) }));
    const delay = textBox(entryOf(settings().delay, name), saveDelay, {
      placeholder: t("found"),
      "aria-label": `${name}: ${t("delay")}`,
    });
    const saveKeep = (is) =>
      change(({ keep = [] }) => ({ keep: [...keep.filter((each) => each !== name), ...(is ? [name] : [])] }));
    const keep = checkBox(false, saveKeep, { "aria-label": `${name}: ${t("keep")}` });
    const about = absent
      ? [h("small.doubt", t("absent")), action(".quiet", t("remove"), () => forget(name))]
      : h("small.clipped", { title: range }, [range, source].filter(Boolean).join(" · "));
    const flag = problems.length > 0 && h("i.flag", { title: problems.join("\n") }, "!");
    const title = h(".row", h("span", { title: name }, name), flag);
    const element = h(
      "tr",
      { class: kind === "category" && kind },
      h("th", title, about),
      h("td", roles),
      h("td", rangeBoxes("limits", name)),
      h("td.delay", delay),
      h("td.keep", keep),
    );
    function mark() {
      press(roles, (element.dataset.role = roleOf(name, settings())));
      keep.checked = settings().keep?.includes(name);
    }
    mark();
    return element;
  }

  function list() {
    const all = found();
    const head = (key) => h("th", { title: t(`${key}_help`) }, t(key));
    const rows = table(
      [report("column"), ...["part", "limits", "delay", "keep"].map(head)],
      all.slice(0, MOST_LISTED).map(row),
    );
    fill(
      body,
      rows,
      all.length > MOST_LISTED && h("small", t("search_more", { count: all.length - MOST_LISTED })),
    );
  }

  const setAll = (role) => async () => {
    const names = found().filter(({ name, absent }) => !absent && roleOf(name, settings()) !== "target");
    await change((given) =>
      withRole(
        names.map(({ name }) => name),
        role,
        given,
      ),
    );
    list();
  };
  list();
  const tools = [
    action(".quiet", t("use_all"), setAll("input")),
    action(".quiet", t("ignore_all"), setAll("ignore")),
    search,
  ];
  return h("section.card.stack.columns", h(".row", h("h2.grow", t("columns")), tools), body);
}
