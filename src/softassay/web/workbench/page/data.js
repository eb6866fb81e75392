// Step 1: the files, what was read from them, and what is wrong with it.
import { fill, h } from "/static/dom.js";
import { get } from "/static/http.js";
import { figure } from "/static/words.js";
import {
  action,
  bullets,
  card,
  count,
  facts,
  faultLine,
  heading,
  joined,
  moment,
  report,
  t,
  table,
  toast,
  waiting,
} from "./parts.js";
import { heatQuestion, isAnswerable, optionsForm, question, saveEntries } from "./questions.js";
import { address, edit, isRecipe, link, named, refresh, store, upload } from "./store.js";

const MOST_COLUMNS = 300;

/** A failed upload does not say whether the file or the server was at fault. */
async function canRead(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
    return true;
  } catch {
    return false;
  }
}

export async function takeFiles(chosen) {
  // A recipe comes last, because it may only name files that are there.
  const files = [...chosen].sort((one, other) => isRecipe(one.name) - isRecipe(other.name));
  const refused = [];
  for (const file of files) {
    fill(document.querySelector(".drop-status") ?? h("p"), waiting(t("sending", { name: file.name })));
    const refuse = (text) => refused.push(`${file.name}: ${text}`);
    if (await canRead(file)) await upload(file, file.name).catch((fault) => refuse(fault.message));
    else refuse(t("not_a_file"));
  }
  history.replaceState(null, "", link("data"));
  toast(refused.join("\n"));
  refresh();
}

export async function dataStep({ signal }) {
  const survey = await get(address("/survey"), null, signal);
  if (!survey.files.length) return [heading("data"), dropBox("large"), examples()];
  const asked = survey.files
    .flatMap((file) => file.entries.map((entry) => question(file, entry)))
    .filter(Boolean);
  const next = h(
    "a.button",
    { href: link("trends"), class: !asked.length && !survey.heats?.open && "primary" },
    t("next_trends"),
  );
  return [
    heading("data", next),
    survey.fault && faultLine(survey.fault),
    asked,
    survey.heats && heatQuestion(survey),
    h(".files", h("section.card", survey.files.map(fileRow)), dropBox("small")),
    h(".halves", survey.tables.map(tableCard)),
  ];
}

function dropBox(size) {
  const input = h("input", { type: "file", multiple: true, onchange: () => takeFiles(input.files) });
  const words = size === "large" ? [t("drop"), t("drop_help")] : [t("drop_more"), t("drop_more_help")];
  return h(
    "label.drop",
    { class: size },
    input,
    h("i"),
    h("strong", words[0]),
    h("span.muted.drop-status", words[1]),
  );
}

function examples() {
  const example = (plant) =>
    action(
      ".example",
      [h("strong", t(`example_${plant}`)), h("small", t(`example_${plant}_help`))],
      async () => {
        await edit("POST", address("/example"), { plant });
        refresh();
      },
    );
  return card(t("examples"), h(".examples", store.plants.map(example)));
}

function statusOf(entries) {
  if (!entries.length) return [null, "spare"];
  if (entries.some(isAnswerable)) return ["uncertain", "needs_answer"];
  return entries.some(({ fault }) => fault) ? ["bad", "unread"] : ["good", "read"];
}

function fileRow(file) {
  const size =
    file.bytes < 2 ** 20 ? `${Math.ceil(file.bytes / 2 ** 10)} kB` : `${figure(file.bytes / 2 ** 20, 2)} MB`;
  const forms = h(
    ".stack",
    { hidden: true },
    file.entries.map((entry) => optionsForm(file, entry)),
  );
  const runs = joined(file.runs);
  async function remove() {
    if (!confirm(t(runs ? "set_file_aside" : "remove_file", { name: file.name, runs }))) return;
    await edit("DELETE", named(address("/files"), file.name));
    refresh();
  }
  const [tone, status] = statusOf(file.entries);
  return h(
    ".file",
    h(
      ".row",
      h("strong.clipped", { title: file.name }, file.name),
      h("small.grow", size),
      h("span.badge", { class: tone }, t(status)),
      file.entries.length
        ? action(".quiet", t("options"), () => (forms.hidden = !forms.hidden))
        : action(".quiet", t("use"), () => saveEntries(file, [{}])),
      runs && !file.entries.length
        ? h("small", t("kept_for", { runs }))
        : action(".quiet", t("remove"), remove),
    ),
    forms,
  );
}

function tableCard(shown) {
  const troubled = shown.columns.filter(({ problems }) => problems.length);
  const columns = [...new Set([...troubled, ...shown.columns])].slice(0, MOST_COLUMNS);
  const row = ({ name, range, values, problems }) =>
    h(
      "tr",
      h(
        "th",
        name,
        problems.map((text) => h("small.row.doubt", h("i.flag", "!"), text)),
      ),
      h("td.muted.clipped", { title: range }, range),
      h("td.number", count(values)),
    );
  const heads = [report("column"), t("range"), h("th.number", report("usable"))];
  const state = troubled.length
    ? h("span.badge.uncertain", t("problems", { count: troubled.length }))
    : h("span.badge.good", t("no_problems"));
  const gaps = shown.gaps ? t("gaps", { count: count(shown.gaps), longest: shown.longest_gap }) : "0";
  return h(
    "section.card.stack.table",
    h(
      "div",
      h(".spread", h("h2", shown.source), state),
      h("p.muted", shown.timed ? shown.span.map(moment).join(" – ") : t("untimed")),
      shown.in_utc && h("small.doubt", t("in_utc")),
    ),
    facts([
      [report("rows"), count(shown.rows)],
      [report("columns"), count(shown.columns.length)],
      shown.step && [report("usual_step"), shown.step],
      shown.timed && [report("gaps"), gaps],
    ]),
    h(".scroller", table(heads, columns.map(row))),
    bullets(shown.notes),
  );
}
