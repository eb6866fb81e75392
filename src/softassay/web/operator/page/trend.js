// A target along time, with its interval, lab results, limits and forecast. No user's text enters the chart.
import { h, segments } from "/static/dom.js";
import { get } from "/static/http.js";
import { percent } from "/static/words.js";
import { feed } from "./contact.js";
import { faultLine, pathOf, refresh } from "./parts.js";
import { amount, reading, withUnit, words } from "./wording.js";

const HOURS = { recent: null, hours_8: 8, hours_24: 24, days_7: 168, days_30: 720 };
const MOST_STEPS = 24;
const FEW_POINTS = 40;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
let reach = "recent";
// The library is large, and the list of sensors must not wait for it.
let charts, empty;

export const release = (element) => charts?.release(element);

export function trend(page) {
  const [title, box, fault] = [h("h2"), h(".trend"), faultLine()];

  function load(read) {
    const steps = Math.min(page.sensor.forecast_steps, MOST_STEPS);
    return read(pathOf(page.name, "/trend"), { steps, ...(HOURS[reach] && { hours: HOURS[reach] }) });
  }

  async function show(course) {
    charts ??= await import("/static/charts.js");
    empty ??= await get("/operator/trend.json");
    refresh(title, withUnit(page.target));
    if (box.isConnected) await charts.draw(box, chart(course, page), { displayModeBar: false });
  }

  const fed = feed(load, show, fault);
  const labels = Object.fromEntries(Object.keys(HOURS).map((key) => [key, words(key)]));
  const reaches = segments(Object.entries(labels), reach, (key) => ((reach = key), fed.now()));
  const element = h("section.card.fed", h(".spread", title, reaches), fault, box);
  return { element, update: fed.soon, reload: fed.now };
}

function chart(course, { sensor, target, site }) {
  const hover = `%{x}<br>%{y:.${amount(0, target).split(".")[1]?.length ?? 0}f}<extra></extra>`;
  const ahead = !sensor.stale && course.forecast?.times && course.forecast;
  const interval = words("interval_name", { level: percent(sensor.level) });
  const data = [
    ...banded(course, target, { name: words("estimate"), hovertemplate: hover }, { name: interval }),
    ...(ahead
      ? banded(ahead, target, { name: words("forecast"), hovertemplate: hover }, { showlegend: false }, true)
      : []),
    ...labPoints(course, target),
    ...statusMarks(course),
  ].filter((trace) => trace.x.length);
  const { layout } = structuredClone(empty);
  layout.yaxis2 = { overlaying: "y", range: [0, 1], visible: false, fixedrange: true };
  layout.yaxis.autorangeoptions = { include: beyondLimits(target) };
  layout.shapes = [...[target.spec_low, target.spec_high].flatMap(limitLine), nowLine(site.time)];
  // The operator's zoom outlasts new values, but not another choice of what to show.
  layout.uirevision = `${reach} ${target.name}`;
  return { data, layout };
}

/** A band and a line. Plotly shows a time as it is written, and so in the site's zone. */
function banded({ times, targets, thinned }, target, lineSettings, bandSettings, isForecast) {
  const { estimate = [], low, high } = targets[target.name] ?? {};
  const runs = unbroken(times, estimate, thinned);
  const along = (values) => runs.flatMap((run) => [...run.map((row) => values[row]), null]);
  const around = (out, back) =>
    runs.flatMap((run) => [...run.map((row) => out[row]), ...run.map((row) => back[row]).reverse(), null]);
  const dotted = (run) => run.length === 1 || (times.length <= FEW_POINTS && !isForecast);
  const color = colour("sensor");
  const band = {
    mode: "none",
    fill: "toself",
    fillcolor: color + (isForecast ? "14" : "29"),
    hoverinfo: "skip",
  };
  const line = {
    mode: runs.some(dotted) ? "lines+markers" : "lines",
    line: { color, width: 1.8, dash: isForecast ? "dot" : "solid" },
    marker: { color, opacity: 1, size: runs.flatMap((run) => [...run.map(() => (dotted(run) ? 6 : 0)), 0]) },
  };
  return [
    { ...band, x: around(times, times), y: around(high, low), legendrank: 2, ...bandSettings },
    { ...line, x: along(times), y: along(estimate), legendrank: isForecast ? 3 : 1, ...lineSettings },
  ];
}

/** Lists of rows with no blank and no long pause among them, so that no line is drawn across an outage. */
function unbroken(times, values, thinned) {
  const pauses = times.slice(1).map((time, row) => Date.parse(time) - Date.parse(times[row]));
  const usual = [...pauses].sort((one, other) => one - other)[
    Math.floor((pauses.length - 1) * (thinned ? 0.9 : 0.5))
  ];
  const runs = [];
  values.forEach((value, row) => {
    if (value == null) return;
    if (values[row - 1] == null || pauses[row - 1] > 5 * usual) runs.push([]);
    runs.at(-1).push(row);
  });
  return runs;
}

/** A held result may be ten times the others. It is drawn at their edge, so that it does not flatten them. */
function labPoints({ assays, targets }, target) {
  const own = assays.filter(
    (each) => each.target === target.name && !each.withdrawn && each.fate !== "rejected",
  );
  const [held, trusted] = [true, false].map((isHeld) =>
    own.filter((each) => (each.fate === "held") === isHeld),
  );
  const { low = [], high = [] } = targets[target.name] ?? {};
  const drawn = [...low, ...high, ...trusted.map((each) => each.value)].filter((value) => value != null);
  const [least, most] = [Math.min(...drawn), Math.max(...drawn)];
  const margin = 0.15 * (most - least);
  const inView = (value) => (margin > 0 ? Math.min(Math.max(value, least - margin), most + margin) : value);
  const points = (key, results, settings) => ({
    name: words(key),
    mode: "markers",
    x: results.map((each) => each.sampled),
    y: results.map((each) => inView(each.value)),
    text: results.map((each) => reading(each.value)),
    hovertemplate: "%{x}<br>%{text}<extra></extra>",
    ...settings,
  });
  const color = colour("poor");
  return [
    points("lab_result", trusted, {
      marker: { color: colour("ink"), size: 7, line: { color: "#fff", width: 1 } },
    }),
    points("held_result", held, {
      mode: "markers+text",
      textposition: "middle left",
      textfont: { color },
      marker: { color, size: 10, symbol: "diamond-open", line: { width: 2 } },
    }),
  ];
}

/** Along the foot of the chart, wherever the status was not good. */
function statusMarks({ times, status }) {
  const looks = { uncertain: ["naive", "triangle-up"], bad: ["poor", "x"] };
  return Object.entries(looks).map(([key, [tone, symbol]]) => {
    const x = times.filter((_, row) => status[row] === key);
    const marker = { color: colour(tone), symbol, size: 6 };
    return {
      name: words(key),
      mode: "markers",
      x,
      y: x.map(() => 0.018),
      yaxis: "y2",
      marker,
      hoverinfo: "x+name",
    };
  });
}

/** Room for the marks at the foot, and for a line not to be taken for the frame. */
function beyondLimits({ spec_low: low, spec_high: high, accuracy }) {
  const room = low == null || high == null ? accuracy.validated_rmse : 0.08 * (high - low);
  return [...(low == null ? [] : [low - room]), ...(high == null ? [] : [high + room])];
}

function limitLine(limit, isHigh) {
  if (limit == null) return [];
  const color = colour("poor");
  const text = words(isHigh ? "high_limit" : "low_limit", { limit: reading(limit) });
  const label = {
    text,
    textposition: "start",
    yanchor: isHigh ? "top" : "bottom",
    font: { color, size: 11 },
  };
  return {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: limit,
    y1: limit,
    line: { color, width: 1, dash: "dash" },
    label,
  };
}

/** It also stretches the axis, so that an estimate which has stopped is seen to fall behind. */
function nowLine(time) {
  return {
    type: "line",
    yref: "paper",
    x0: time,
    x1: time,
    y0: 0,
    y1: 1,
    line: { color: colour("edge"), width: 1 },
  };
}
