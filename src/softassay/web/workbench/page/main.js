// The frame of the workbench. The address after # names the project and the step, so a reload returns there.
import { release } from "/static/charts.js";
import { fill, h } from "/static/dom.js";
import { Fault, post, request } from "/static/http.js";
import { languageSwitch, loadWords } from "/static/words.js";
import { compareStep } from "./compare.js";
import { dataStep, takeFiles } from "./data.js";
import { action, choice, faultLine, field, t, toast, waiting } from "./parts.js";
import { resultsStep } from "./results.js";
import { setupStep } from "./setup.js";
import { address, catchUp, edit, link, open, refresh, store } from "./store.js";
import { trendsStep } from "./trends.js";
import { adviceStep } from "./advice.js";

const STEPS = new Map([
  ["data", dataStep],
  ["trends", trendsStep],
  ["setup", setupStep],
  ["results", resultsStep],
  ["compare", compareStep],
  ["advice", adviceStep],
]);
const main = document.querySelector("main");
let leaving = new AbortController();
let shownAt;

function navigation(current) {
  const projects = store.projects.map((each) => [each.number, each.name]);
  const go = (number) => (location.hash = `#/${number}/data`);
  const step = (name, place) =>
    h("a", { href: link(name), "aria-current": name === current && "step" }, h("b", place + 1), t(name));
  return [
    h("p.brand", h("img", { src: "/static/icon.svg", alt: "" }), "softassay"),
    h(
      ".project",
      field(t("project"), choice(projects, store.project.number, go)),
      h(
        ".spread",
        action(".quiet", t("new"), async () => go((await post("/api/projects")).number)),
        action(".quiet", t("rename"), rename),
        action(".quiet", t("delete"), remove),
      ),
    ),
    h(".steps", [...STEPS.keys()].map(step)),
    languageSwitch(),
  ];
}

async function rename() {
  const name = prompt(t("project_name"), store.project.name);
  if (name === null) return;
  await edit("PUT", address("/name"), { name: name.slice(0, 80) });
  refresh();
}

async function remove() {
  if (!confirm(t("delete_project", { name: store.project.name }))) return;
  await request("DELETE", address());
  location.hash = "";
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, number, asked, run] = location.hash.split("/");
  const step = STEPS.has(asked) ? asked : "data";
  await open(Number(number));
  if (signal.aborted) return;
  history.replaceState(null, "", link(step, ...(run ? [run] : [])));
  document.title = `${store.project.name} · softassay`;
  fill(document.querySelector("nav"), navigation(step));
  const damaged = store.faults.map(faultLine);
  const replace = (content) => signal.aborted || (release(main), fill(main, damaged, content));
  // A quick answer takes the old page's place without a flash.
  const slow = setTimeout(() => replace(waiting(t("reading"))), 250);
  main.inert = true;
  try {
    replace(await STEPS.get(step)({ run: Number(run), signal }));
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    replace(faultLine(fault.message));
  } finally {
    clearTimeout(slow);
    if (!signal.aborted) main.inert = false;
  }
  if (shownAt !== location.hash) scrollTo(0, 0);
  shownAt = location.hash;
}

await loadWords("workbench", "report", "general");
addEventListener("hashchange", (event) => {
  if (event.isTrusted) toast(null);
  show();
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Fault) toast(event.reason.message);
  if (event.reason instanceof Fault || event.reason?.name === "AbortError") event.preventDefault();
});
addEventListener("focus", () => store.project && catchUp());
// A file that is dropped beside the box must not take the page's place.
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  if (event.dataTransfer.files.length) takeFiles(event.dataTransfer.files);
});
show();
