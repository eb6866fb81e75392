// One sensor: its present values and the form for lab results, beside a choice of panels.
import { fill, h } from "/static/dom.js";
import { advicePanel } from "./advice.js";
import { labForm } from "./lab-form.js";
import { labResults } from "./lab-results.js";
import { asOf } from "./overview.js";
import { linkTo, refresh } from "./parts.js";
import { gradeReadout, readout, status } from "./readout.js";
import { inputs } from "./records.js";
import { release, trend } from "./trend.js";
import { upkeep } from "./upkeep.js";
import { clauses, words } from "./wording.js";

const PANELS = { trend: [trend, labResults], inputs: [inputs], advice: [advicePanel], upkeep: [upkeep] };
// For a sensor that only names a grade, or whose file cannot be read.
const WITHOUT_TARGET = ["inputs", "upkeep"];

export function sensorPage(name, firstTab) {
  const heading = h(".row.heading");
  const remarks = h(".stack.remarks");
  const readouts = h(".card.readouts");
  const tabs = h("nav.tabs");
  const stage = h(".stack");
  let panels = [];

  /** What the panels share. Each has an `update()`, and perhaps a `reload()` for when it must not wait. */
  const page = {
    name,
    site: null,
    sensor: null,
    target: null,
    reload: () => panels.forEach((panel) => panel.reload?.()),
    correct: (assay) => form.correct(assay),
  };
  const form = labForm(page);

  const offered = () => (page.target ? Object.keys(PANELS) : WITHOUT_TARGET);

  function open(tab) {
    const link = (key) => {
      const href = linkTo({ sensor: name, tab: key });
      // Without a new page, so that a half-typed lab result stays.
      const onclick = (event) => (
        event.preventDefault(),
        history.replaceState(null, "", href),
        open(key),
        update(page.site)
      );
      return h("a", { href, onclick, "aria-current": key === tab && "page" }, words(key));
    };
    fill(tabs, offered().map(link));
    release(stage);
    panels = PANELS[tab].map((make) => make(page));
    fill(
      stage,
      panels.map((panel) => panel.element),
    );
  }

  function choose(place) {
    page.target = page.sensor.about[place];
    update(page.site);
    page.reload();
  }

  function showValues({ sensor, target }) {
    const several = sensor.about.length > 1;
    // The buttons stay while their values change, so that no click is lost.
    const box = (_, place) => (several ? h("button", { onclick: () => choose(place) }) : h("div"));
    if (readouts.children.length !== sensor.about.length + 1) fill(readouts, sensor.about.map(box), h("div"));
    sensor.about.forEach((each, place) => {
      refresh(readouts.children[place], readout(sensor, each)).ariaPressed = several ? each === target : null;
    });
    refresh(readouts.lastChild, gradeReadout(sensor));
  }

  function update(site) {
    const sensor = site.sensors.find((each) => each.sensor === name);
    body.hidden = tabs.hidden = !sensor;
    if (!sensor) return refresh(heading, h("p.fault", words("no_such_sensor", { name })));
    const target = sensor.about.find((each) => each.name === page.target?.name) ?? sensor.about[0];
    Object.assign(page, { site, sensor, target });
    if (tabs.children.length !== offered().length)
      open(offered().includes(firstTab) ? firstTab : offered()[0]);
    refresh(heading, h("h1", name), status(sensor), h("span.hint", asOf(sensor)));
    refresh(
      remarks,
      sensor.reasons.length > 0 &&
        h(sensor.status === "bad" ? "p.fault" : "p.notice", clauses(sensor.reasons)),
      sensor.alarms.map(({ text }) => h("p.notice", words("alarm", { text }))),
    );
    showValues(page);
    [form, ...panels].forEach((panel) => panel.update());
  }

  const body = h(".sensor", h(".stack", readouts, form.element), h(".stack", remarks, stage));
  return { element: h(".stack", h(".spread", heading, tabs), body), update };
}
