// Trends above one another on one time axis. The server sends only what the visible range needs.
import { draw } from "/static/charts.js";
import { fill, h } from "/static/dom.js";
import { get } from "/static/http.js";
import { coalesced } from "./parts.js";
import { address, entryOf, settings } from "./store.js";

const MARGIN = { l: 64, r: 16, t: 0, b: 40 };
const LABEL_PIXELS = 26;
const EXCLUDED = {
  type: "rect",
  yref: "paper",
  y0: 0,
  y1: 1,
  fillcolor: "rgba(168,52,31,0.13)",
  line: { width: 0 },
};

/** Times are the plant's own. They are counted as if in UTC, so that the browser's zone cannot shift them. */
function toNumber(place) {
  if (typeof place === "number") return place;
  return Date.parse(`${(place + "0000-01-01T00:00:00".slice(place.length)).replace(" ", "T").slice(0, 23)}Z`);
}

export class Strips {
  box = h(".chart");
  labels = h(".labels");
  band = h(".band", { hidden: true });
  sheet = h(".sheet", { hidden: true, onpointerdown: (event) => this.#select(event) }, this.band);
  element = h(".strips", this.box, this.labels, this.sheet);
  columns = [];
  #listening = false;
  #dragging = false;

  /** `onselect` is given the two ends of a drag, while `sheet` is shown. */
  constructor(tables, onselect, signal) {
    Object.assign(this, { tables, onselect, signal });
    this.box.addEventListener("pointerdown", () => (this.#dragging = true), { capture: true });
    addEventListener("pointerup", () => (this.#dragging = false), { capture: true, signal });
  }

  /** Each column is `{ table, name }`. */
  show(columns) {
    const timed = columns.every((column) => this.tables[column.table].timed);
    if (timed !== this.timed || !timed) this.range = null;
    Object.assign(this, { columns, timed });
    return this.update();
  }

  showAll() {
    this.range = null;
    return this.update();
  }

  update = coalesced(async () => {
    const { columns, timed } = this;
    const ends = columns.flatMap((column) => this.tables[column.table].span.map(toNumber));
    const range = (this.range ??= [Math.min(...ends), Math.max(...ends)]);
    // A width more on each side is there already when the chart is dragged.
    const [width, scale] = [range[1] - range[0], timed ? 1000 : 1];
    const reach = { start: (range[0] - width) * scale, end: (range[1] + width) * scale };
    const ask = ({ table, name }) => get(address("/trend"), { table, column: name, ...reach }, this.signal);
    const charts = await Promise.all(columns.map(ask));
    // Drawing in the middle of a drag would end it. Its own end brings the next update.
    if (range !== this.range || columns !== this.columns || (this.#dragging && this.#listening)) return;
    await this.#draw(columns.map((column, place) => [column, charts[place]]).filter(([, chart]) => chart));
  });

  async #draw(shown) {
    if (!shown.length) return;
    const height = this.box.clientHeight - MARGIN.b;
    const range = this.range.map((end) => (this.timed ? new Date(end).toISOString().slice(0, -1) : end));
    const { xaxis, ...shared } = shown[0][1].layout;
    const excluded = this.timed ? (settings().exclude ?? []) : [];
    const layout = {
      ...shared,
      margin: MARGIN,
      dragmode: "pan",
      hovermode: "x",
      xaxis: { ...xaxis, range, automargin: false, anchor: "free", position: 0 },
      // An empty plot lies behind the strips, so that a drag may start between them too.
      yaxis: { visible: false, fixedrange: true },
      shapes: excluded.map(([x0, x1]) => ({ ...EXCLUDED, x0, x1 })),
    };
    const data = shown.flatMap(([{ name }, chart], place) => {
      const suffix = place + 2;
      const domain = [1 - (place + 1) / shown.length, 1 - place / shown.length - LABEL_PIXELS / height];
      const fitted = { domain, fixedrange: true, automargin: false, range: this.#heights(name, chart) };
      layout[`yaxis${suffix}`] = { ...chart.layout.yaxis, ...fitted };
      return chart.data.map((trace) => ({
        ...trace,
        yaxis: `y${suffix}`,
        hovertemplate: "%{y}<extra></extra>",
      }));
    });
    fill(
      this.labels,
      shown.map(([{ name }]) => h("strong.clipped", name)),
    );
    await draw(
      this.box,
      { data: [{ x: [], y: [] }, ...data], layout },
      { scrollZoom: true, displayModeBar: false, doubleClick: false },
    );
    if (this.#listening) return;
    this.#listening = true;
    this.box.on("plotly_doubleclick", () => this.showAll());
    this.box.on("plotly_relayout", (changed) => {
      if (!("xaxis.range[0]" in changed || "xaxis.range[1]" in changed)) return;
      this.range = this.box.layout.xaxis.range.map(toNumber);
      this.update();
    });
  }

  /** Of the values that are in view and within the column's limits, so that one wild value can be put aside. */
  #heights(name, chart) {
    if (chart.layout.yaxis.range) return chart.layout.yaxis.range;
    const limits = (entryOf(settings().limits, name) ?? ":").split(":");
    const [least, most] = [Number(limits[0] || -Infinity), Number(limits[1] || Infinity)];
    const isSeen = (x) => this.range[0] <= x && x <= this.range[1];
    const seen = chart.data.flatMap(({ x, y }) =>
      y.filter((value, row) => value !== null && least <= value && value <= most && isSeen(toNumber(x[row]))),
    );
    if (!seen.length) return undefined;
    const [low, high] = [Math.min(...seen), Math.max(...seen)];
    const margin = 0.06 * (high - low) || 1;
    return [low - margin, high + margin];
  }

  #select(down) {
    const { left, width } = this.sheet.getBoundingClientRect();
    const ends = (event) =>
      [down, event]
        .map(({ clientX }) => Math.min(Math.max((clientX - left) / width, 0), 1))
        .sort((a, b) => a - b);
    this.sheet.setPointerCapture(down.pointerId);
    this.sheet.onpointermove = (event) => {
      const [from, to] = ends(event);
      Object.assign(this.band.style, { left: `${100 * from}%`, right: `${100 - 100 * to}%` });
      this.band.hidden = false;
    };
    this.sheet.onpointerup = (event) => {
      this.sheet.onpointermove = this.sheet.onpointerup = null;
      this.band.hidden = true;
      const [start, end] = this.range;
      if (Math.abs(event.clientX - down.clientX) > 3)
        this.onselect(ends(event).map((share) => start + share * (end - start)));
    };
  }
}
