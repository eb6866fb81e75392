// The plain lists: connections, the audit trail and a sensor's inputs.
import { h } from "/static/dom.js";
import { feed } from "./contact.js";
import { faultLine, linkTo, pathOf, section, signed, table } from "./parts.js";
import { moment, NONE, reading, words } from "./wording.js";

const EVENTS_LISTED = 200;

export function connections() {
  const list = table(["connection", "state", "since", "reason"], "no_connections");
  const row = ({ name, connected, since, reason }) => [
    h("strong", name),
    h("span.present", connected ? signed("good", words("connected")) : signed("bad", words("disconnected"))),
    h("time", moment(since)),
    reason?.text ?? NONE,
  ];
  return {
    element: section("connections", list.element),
    update: (site) => list.show(site.connections.map(row)),
  };
}

/** Of one sensor, or without a name of them all. */
export function auditTrail(name) {
  const list = table(["time", ...(name ? [] : ["sensor"]), "event", "source"], "no_events");
  const link = (sensor) => (sensor ? h("a", { href: linkTo({ sensor }) }, sensor) : NONE);
  const row = ({ time, sensor, event, source }) => [
    h("time", moment(time)),
    ...(name ? [] : [link(sensor)]),
    event.text,
    source,
  ];
  const fault = faultLine();
  const load = (read) => read("/audit", { limit: EVENTS_LISTED, ...(name && { sensor: name }) });
  const fed = feed(load, (events) => list.show(events.map(row)), fault);
  return { element: section("audit", fault, list.element), update: fed.soon, reload: fed.now };
}

export function inputs(page) {
  const list = table(["input", "tag", "#last_reading", "unit"], "no_inputs");
  const row = ({ name, tag, value, unit }) => [
    name,
    h("span.muted", tag),
    value == null
      ? signed("bad", words("no_reading"))
      : h("strong.reading", { class: page.sensor.stale && "void" }, reading(value)),
    unit,
  ];
  const fault = faultLine();
  const fed = feed(
    (read) => read(pathOf(page.name)),
    (detail) => list.show(detail.inputs.map(row)),
    fault,
  );
  return { element: h("section.card.fed", fault, list.element), update: fed.soon };
}
