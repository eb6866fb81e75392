// All the sensors at a glance, worst first.
import { h, segments } from "/static/dom.js";
import { linkTo, refresh } from "./parts.js";
import { gradeReadout, isOff, readout, status } from "./readout.js";
import { clauses, moment, words } from "./wording.js";

const TILES_AT_ONCE = 60;
// In the order in which they are shown.
const KINDS = {
  bad: (sensor) => sensor.status === "bad",
  off_limits: (sensor) => sensor.about.some((target) => isOff(sensor, target)),
  alarmed: (sensor) => sensor.alarms.length > 0,
  uncertain: (sensor) => sensor.status === "uncertain",
  all: () => true,
};
const rank = (sensor) => Object.values(KINDS).findIndex((isOfKind) => isOfKind(sensor));
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const folded = (text) => text.normalize("NFKC").toLowerCase();

// These outlive the view, so that the way back from a sensor leads to the same list.
const wanted = { kind: "all", text: "" };

export function overview() {
  const counts = Object.fromEntries(["all", ...Object.keys(KINDS)].map((kind) => [kind, h("b")]));
  const labels = Object.fromEntries(Object.keys(counts).map((kind) => [kind, [words(kind), counts[kind]]]));
  const narrow = (change) => (Object.assign(wanted, change), (most = TILES_AT_ONCE), show());
  const oninput = () => narrow({ text: search.value });
  const search = h("input", {
    type: "search",
    value: wanted.text,
    placeholder: words("search"),
    "aria-label": words("search"),
    oninput,
  });
  const more = h("button.more", { hidden: true, onclick: () => ((most += 4 * TILES_AT_ONCE), show()) });
  const grid = h(".tiles");
  const tiles = new Map();
  let sensors = [];
  let most = TILES_AT_ONCE;

  function tile(sensor) {
    if (!tiles.has(sensor.sensor))
      tiles.set(sensor.sensor, h("a", { href: linkTo({ sensor: sensor.sensor }) }));
    const link = tiles.get(sensor.sensor);
    link.className = `card tile ${KINDS.off_limits(sensor) ? "off" : sensor.status}`;
    link.title = clauses([...sensor.alarms, ...sensor.reasons]);
    return refresh(link, tileContent(sensor));
  }

  function show() {
    for (const [kind, count] of Object.entries(counts)) {
      const number = sensors.filter(KINDS[kind]).length;
      refresh(count, `${number}`).className = number ? kind : "";
    }
    const found = sensors.filter((sensor) => KINDS[wanted.kind](sensor) && matches(sensor, wanted.text));
    found.sort((one, other) => rank(one) - rank(other) || byName(one.sensor, other.sensor));
    const shown = found.length ? found.slice(0, most).map(tile) : [h("p.muted", words("no_match"))];
    // Only a tile that is out of place is moved, since moving takes away the focus.
    shown.forEach(
      (each, place) => grid.children[place] === each || grid.insertBefore(each, grid.children[place] ?? null),
    );
    while (grid.children.length > shown.length) grid.lastChild.remove();
    refresh(more, words("show_more", { count: found.length - most })).hidden = found.length <= most;
  }

  const filters = segments(Object.entries(labels), wanted.kind, (kind) => narrow({ kind }));
  return {
    element: h(".stack", h(".spread.filters", filters, search), grid, more),
    update: (site) => ((sensors = site.sensors), show()),
  };
}

function matches(sensor, text) {
  const names = folded([sensor.sensor, ...sensor.about.flatMap(({ name, tag }) => [name, tag])].join(" "));
  return folded(text)
    .split(" ")
    .every((word) => names.includes(word));
}

function tileContent(sensor) {
  return [
    h(".spread", h("h2", sensor.sensor), status(sensor)),
    sensor.about.map((target) => readout(sensor, target)),
    gradeReadout(sensor),
    sensor.alarms.length > 0 && h("p.why.alarm", words("alarm", { text: clauses(sensor.alarms) })),
    sensor.reasons.length > 0 && h("p.why", clauses(sensor.reasons)),
    h("p.hint.stamp", asOf(sensor)),
  ];
}

export function asOf(sensor) {
  return sensor.time
    ? words(sensor.stale ? "last_at" : "as_of", { time: moment(sensor.time) })
    : words("no_estimate");
}
