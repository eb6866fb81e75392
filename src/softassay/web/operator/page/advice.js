// Asking which settings would reach an aim. The answer is only shown, and never sent to the plant.
import { fill, h } from "/static/dom.js";
import { post } from "/static/http.js";
import { figure, percent } from "/static/words.js";
import { feed } from "./contact.js";
import { attempt, faultLine, pathOf, signed, table } from "./parts.js";
import { amount, change, moment, NONE, reading, span, withUnit, words } from "./wording.js";

const AIMS = ["none", "value", "range", "max", "min"];
const ENDS = ["low", "high", "step"];

export function advicePanel(page) {
  const memory = `softassay advice ${page.name}`;
  const aims = h(".aims");
  const moves = table(["may_move", "#lowest", "#highest", "#step", "#price"], "no_levers");
  const [refused, fault, answer] = [h("details.hint"), faultLine(), h("div", { role: "status" })];
  const submit = h("button.primary", words("get_advice"));
  let levers;

  /** Each control is named by what it sets and for whom, and starts as it was last sent from this browser. */
  function lay(all) {
    const sent = JSON.parse(localStorage.getItem(memory) ?? "{}");
    const control = (part, { name }, settings, fallback) => ({
      name: `${part} ${name}`,
      value: sent[`${part} ${name}`] ?? fallback,
      "aria-label": `${name}: ${words(`label_${part}`)}`,
      ...settings,
    });
    const number = (part, owner, placeholder, fallback) =>
      h(
        `input.${part}`,
        control(part, owner, { placeholder, inputmode: "decimal", autocomplete: "off" }, fallback),
      );
    const aim = (target) => {
      const kind = (target.spec_low ?? target.spec_high) == null ? "value" : "range";
      return h(
        ".row.aim",
        h("strong", withUnit(target)),
        h(
          "select",
          control("kind", target, {}, kind),
          AIMS.map((key) => h("option", { value: key }, words(`aim_${key}`))),
        ),
        number("value", target),
        number("from", target, words("lowest"), target.spec_low),
        number("to", target, words("highest"), target.spec_high),
      );
    };
    const move = (lever) => [
      h(
        "label.row",
        h("input", control("move", lever, { type: "checkbox", checked: `move ${lever.name}` in sent }, "on")),
        withUnit(lever),
      ),
      ...["low", "high"].map((end) => number(end, lever, figure(lever[end], 4))),
      ...["step", "cost"].map((part) => number(part, lever, words("optional"))),
    ];
    levers = all.filter((lever) => !lever.refusal || lever.moves_with.length);
    const fixed = all.filter((lever) => lever.refusal);
    fill(aims, page.sensor.about.map(aim));
    moves.show(levers.map(move));
    const reasons = h(
      "ul",
      fixed.map(({ refusal }) => h("li", refusal.text)),
    );
    fill(refused, h("summary", words("not_movable", { count: fixed.length })), reasons).hidden =
      !fixed.length;
  }

  async function send() {
    const entries = Object.fromEntries(new FormData(form));
    const asked = page.sensor.time;
    localStorage.setItem(memory, JSON.stringify(entries));
    fill(answer);
    const advice = await post(pathOf(page.name, "/advice"), requestFrom(entries, levers, page.sensor.about));
    fill(answer, shown(advice, page.sensor, asked)).scrollIntoView({ block: "nearest" });
  }

  const onsubmit = (event) => (event.preventDefault(), attempt(submit, fault, send));
  // Advice that stayed beside other aims would be taken for theirs.
  const oninput = () => fill(answer);
  const form = h(
    "form.card.stack.advice",
    { onsubmit, oninput },
    h("h2", words("aim")),
    aims,
    h(".scrolled", moves.element),
    refused,
    h(".row", submit, h("span.hint", words("advice_help"))),
    fault,
  );
  const fed = feed((read) => read(pathOf(page.name, "/levers")), lay, fault);
  return { element: h(".stack", form, answer), update: () => levers || fed.soon() };
}

function requestFrom(entries, levers, targets) {
  const entry = (part, { name }) => entries[`${part} ${name}`]?.trim() || null;
  const byName = (owners, value) =>
    Object.fromEntries(owners.map((each) => [each.name, value(each)]).filter(([, given]) => given));
  const aim = (target) => {
    const [kind, from, to] = ["kind", "from", "to"].map((part) => entry(part, target));
    return {
      value: entry("value", target),
      range: (from || to) && `${from ?? ""}:${to ?? ""}`,
      max: "max",
      min: "min",
    }[kind];
  };
  const moved = levers.filter((lever) => entry("move", lever));
  const request = {
    move: byName(moved, (lever) => Object.fromEntries(ENDS.map((end) => [end, entry(end, lever)]))),
    aim: byName(targets, aim),
    cost: byName(moved, (lever) => entry("cost", lever)),
  };
  // The service's own refusal would speak of options for the command line.
  if (!Object.keys(request.aim).length) throw new Error(words("state_an_aim"));
  if (!moved.length) throw new Error(words("tick_an_input"));
  return request;
}

function shown(advice, sensor, time) {
  const settings = table(["input", "#present", "#advised", ""]);
  const results = table(["target", "#unmoved", "#expected", "#difference"]);
  settings.show(
    advice.moves.map((move) => [
      withUnit(move),
      move.present == null ? NONE : figure(move.present, 5),
      h(
        "strong.advised",
        move.advised > move.present ? "↑ " : move.advised < move.present ? "↓ " : "",
        reading(move.advised),
      ),
      move.held_by && h("span.hint", words(`held_by_${move.held_by}`)),
    ]),
  );
  const result = (target) => {
    const expected = advice.expected[target.name];
    const banded = (band, spell) => [
      h("strong", spell(band.estimate, target)),
      h("p.hint", span(band, target)),
    ];
    return [
      withUnit(target),
      banded(expected.unmoved, amount),
      banded(expected, amount),
      banded(expected.change, change),
    ];
  };
  results.show(sensor.about.filter((target) => target.name in advice.expected).map(result));
  const cost =
    advice.cost != null &&
    words("cost", { cost: figure(advice.cost, 4), unmoved: figure(advice.unmoved_cost, 4) });
  const remarks = [advice.when, ...Object.values(advice.declined), ...advice.notes].map(({ text }) => text);
  return h(
    "section.card.stack.answer",
    h(
      ".row",
      advice.reached ? signed("good", words("reached")) : signed("uncertain", words("not_reached")),
      h("h2", advice.headline.text),
    ),
    h(".pair", settings.element, results.element),
    h(
      "ul",
      [cost, ...remarks].map((text) => text && h("li", text)),
    ),
    h("p.hint", words("advice_for", { time: moment(time), level: percent(sensor.level) })),
  );
}
