// What can be taken away from a run.
import { fill, h } from "/static/dom.js";
import { post } from "/static/http.js";
import { action, bullets, card, faultLine, t, waiting } from "./parts.js";
import { named } from "./store.js";

/** An export may differ from the sensor, so its files are offered beneath the account of how. */
export function downloads(path) {
  const outcome = h(".contents");
  const file = (kind, style) =>
    h("a.button", { href: `${path}/downloads/${kind}`, download: "", class: style }, t(`get_${kind}`));
  const exporter = (to) =>
    action("", t(`get_${to}`), async () => {
      fill(outcome, card(null, waiting(t("exporting"))));
      try {
        const { lines, files } = await post(`${path}/exports`, { to });
        const links = files.map((name) =>
          h("a.button.primary", { href: named(`${path}/exports`, name), download: "" }, name),
        );
        fill(outcome, card(t(`export_${to}`), bullets(lines), h(".row.wrap", links)));
      } catch (fault) {
        fill(outcome, faultLine(fault.message));
      }
    });
  const buttons = h(
    ".row.wrap",
    h("span.muted", t("download")),
    file("sensor", "primary"),
    file("html"),
    file("toml"),
    exporter("onnx"),
    exporter("st"),
  );
  return { buttons, outcome };
}
