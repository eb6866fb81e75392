// How a sensor has done against the lab, its bias, its versions, and what was changed.
import { h } from "/static/dom.js";
import { post, request } from "/static/http.js";
import { percent } from "/static/words.js";
import { feed } from "./contact.js";
import { action, faultLine, pathOf, refresh, section, signed, table } from "./parts.js";
import { auditTrail } from "./records.js";
import { amount, change, moment, withUnit, words } from "./wording.js";

const isUnproven = ({ verdicts }) => verdicts.some(({ code }) => /\.(no_skill|unproven|misses)$/.test(code));

export function upkeep(page) {
  const accuracy = table([
    "target",
    "#compared",
    "#rmse",
    "#validated_rmse",
    "#mean_error",
    "#coverage",
    "#bias",
    "",
  ]);
  const versions = table(["version", "since", "origin", "#rmse_alike"]);
  const [fault, biasRefusal, versionRefusal] = [faultLine(), faultLine(), faultLine()];
  const buttons = h(".row");
  const audit = auditTrail(page.name);
  const sending = (send) => async () => (await send(), reload());

  function accuracyRow(target) {
    const { count, rmse, validated_rmse, mean_error, coverage } = target.accuracy;
    const button = (key) => {
      const send = () => post(pathOf(page.name, "/bias"), { action: key, target: target.name });
      return action(key, biasRefusal, sending(send), words(`${key}_question`, { target: target.name }));
    };
    return [
      withUnit(target),
      `${count}`,
      h("strong", amount(rmse, target)),
      amount(validated_rmse, target),
      change(mean_error, target),
      percent(coverage),
      [target.frozen && signed("uncertain", words("frozen")), " ", change(target.bias, target)],
      target.uses_lab
        ? h(".row.ends", button(target.frozen ? "unfreeze" : "freeze"), button("reset"))
        : h("span.hint", words("no_feedback")),
    ];
  }

  function versionRow({ role, number, since, origin, verdicts, accuracy }) {
    const scored = page.sensor.about.filter((target) => accuracy[target.name]?.count);
    const score = (target) => {
      const { rmse, count } = accuracy[target.name];
      return h("p", words("score_of", { target: target.name, rmse: amount(rmse, target), count }));
    };
    return [
      h(".row", h("strong", `${number}`), h("span.badge", { class: role }, words(`role_${role}`))),
      h("time", moment(since)),
      [
        h("p", origin.text, " ", isUnproven({ verdicts }) && signed("uncertain", words("no_skill"))),
        h("p.hint", verdicts.map(({ text }) => text).join(" ")),
      ],
      scored.length ? scored.map(score) : h("span.hint", words("not_compared")),
    ];
  }

  function show(detail) {
    const numbers = Object.fromEntries(detail.versions.map(({ role, number }) => [role, number]));
    const button = (key, method, path) => {
      const send = () => request(method, pathOf(page.name, path));
      const question = words(`${key}_question`, numbers);
      const isRash = key === "promote" && isUnproven(detail.versions.find(({ role }) => role === "shadow"));
      return action(
        key,
        versionRefusal,
        sending(send),
        isRash ? words("promote_unproven", { question }) : question,
      );
    };
    accuracy.show(detail.about.map(accuracyRow));
    versions.show(detail.versions.map(versionRow));
    refresh(
      buttons,
      detail.refitting
        ? h("span.badge", { role: "status" }, words("refitting"))
        : button("refit", "POST", "/refit"),
      "shadow" in numbers && [button("promote", "POST", "/promote"), button("discard", "DELETE", "/shadow")],
      "previous" in numbers && button("rollback", "POST", "/rollback"),
    );
  }

  const fed = feed((read) => read(pathOf(page.name)), show, fault);
  const reload = () => (fed.now(), audit.reload());
  const element = h(
    ".stack.fed",
    fault,
    section("accuracy", accuracy.element, biasRefusal),
    h(
      "section.card.stack",
      h(".spread", h("h2", words("versions")), buttons),
      versionRefusal,
      versions.element,
    ),
    audit.element,
  );
  return { element, update: () => (fed.soon(), audit.update()), reload };
}
