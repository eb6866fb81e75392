// The frame of the page. The address names a view, which is an element and an `update(site)`.
import { fill, h } from "/static/dom.js";
import { languageSwitch, loadWords } from "/static/words.js";
import { watchService } from "./contact.js";
import { overview } from "./overview.js";
import { linkTo, refresh, signed } from "./parts.js";
import { auditTrail, connections } from "./records.js";
import { sensorPage } from "./sensor.js";
import { release } from "./trend.js";
import { moment, words } from "./wording.js";

await loadWords("operator", "grades", "general");

const VIEWS = { sensors: overview, connections, audit: auditTrail };
const navigation = h("nav.tabs");
const clock = h(".row.clock");
const lost = h("p.lost-contact", { role: "alert" });
const alarms = h(".stack.alarms");
const stage = h("div");
let site, view;

function place() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const name = Object.hasOwn(VIEWS, asked.view) ? asked.view : "sensors";
  const alone = name === "sensors" && site.sensors.length === 1 ? site.sensors[0].sensor : undefined;
  return { name, sensor: asked.sensor ?? alone, tab: asked.tab };
}

function open() {
  const { name, sensor, tab } = place();
  release(stage);
  view = sensor === undefined ? VIEWS[name]() : sensorPage(sensor, tab);
  fill(stage, view.element);
}

function show() {
  const down = site.connections.filter((each) => !each.connected);
  const bad = site.sensors.filter((each) => each.status === "bad");
  const faults = { sensors: bad.length, connections: down.length };
  const link = (name) =>
    h(
      "a",
      { href: linkTo({ view: name }), "aria-current": name === place().name && "page" },
      words(name),
      faults[name] > 0 && signed("bad", faults[name]),
    );
  refresh(navigation, Object.keys(VIEWS).map(link));
  const simulated = site.speed === 1 ? words("simulated") : words("simulated_fast", { speed: site.speed });
  refresh(clock, site.simulated && h("span.badge.uncertain", simulated), h("time.number", moment(site.time)));
  refresh(
    alarms,
    site.alarms.map((alarm) => h("p.fault", alarm.text)),
  );
  view.update(site);
}

function onAnswer(answer) {
  site = answer;
  if (!view) open();
  show();
}

function onContact(fault) {
  document.body.classList.toggle("lost", Boolean(fault));
  document.title = `${words(fault ? "lost_title" : "title")} · softassay`;
  const since = site && words("lost", { time: moment(site.time) });
  refresh(lost, fault && [h("strong", `✕ ${since ?? words("lost_title")}`), h("span", fault)]);
}

document.body.append(
  h("header", h(".bar", h("a.brand", { href: "#" }, "softassay"), navigation, clock, languageSwitch()), lost),
  h("main", alarms, stage),
);
addEventListener("hashchange", () => site && (open(), show(), scrollTo(0, 0)));
watchService(onAnswer, onContact);
