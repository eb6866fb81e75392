// Step 4: one run, while it trains and afterwards.
import { draw } from "/static/charts.js";
import { fill, h } from "/static/dom.js";
import { get, post, request } from "/static/http.js";
import { percent } from "/static/words.js";
import { downloads } from "./downloads.js";
import { action, bar, card, choice, faultLine, heading, nothingYet, report, t, waiting } from "./parts.js";
import { address, link, refresh, settings } from "./store.js";
import { verdictCards } from "./verdict.js";

const POLL_MILLISECONDS = 250;

export const runName = (run) => t("run_number", { number: run.number });
export const methodName = (run) => t(`method_${run.settings.model ?? "auto"}`);
export const isPresent = (run) => JSON.stringify(run.settings) === JSON.stringify(settings());

/** Whoever changes the recipe and comes straight here would take the newest run for its result. */
export const outdated = (runs, run) =>
  run === runs.at(-1) &&
  !isPresent(run) &&
  h("p.notice", t("outdated", run), " ", h("a", { href: link("setup") }, t("back_to_setup")));

export function runChooser(runs, run, step) {
  const label = (each) =>
    [runName(each), methodName(each), each.state !== "done" && t(each.state)].filter(Boolean).join(" · ");
  const go = (number) => (location.hash = link(step, number));
  return choice(runs.map((each) => [each.number, label(each)]).reverse(), run.number, go, {
    "aria-label": t("run"),
  });
}

export async function deleteRun(run) {
  if (!confirm(t("delete_run", { number: run.number }))) return;
  await request("DELETE", address(`/runs/${run.number}`));
  refresh();
}

export async function resultsStep({ run: asked, signal }) {
  const runs = await get(address("/runs"), null, signal);
  const run = runs.find(({ number }) => number === asked) ?? runs.at(-1);
  if (!run) return [heading("results"), nothingYet(t("no_runs"), link("setup"), t("setup"))];
  const path = address(`/runs/${run.number}`);
  const chooser = runChooser(runs, run, "results");
  if (run.state === "running") return [heading("results", chooser), trainingCard(run, path, signal)];
  if (run.state !== "done") {
    const why = run.fault ? faultLine(run.fault) : h("p.muted", t(`${run.state}_help`));
    const ways = h(
      ".row",
      h("a.button.primary", { href: link("setup") }, t("back_to_setup")),
      action("", t("delete"), () => deleteRun(run)),
    );
    return [heading("results", chooser), card(`${runName(run)} · ${t(run.state)}`, why, ways)];
  }
  const { simulated, verdicts } = await get(path, null, signal);
  const { buttons, outcome } = downloads(path);
  return [
    heading("results", chooser),
    outdated(runs, run),
    verdictCards(verdicts, buttons, outcome),
    simulated && h("p.notice", report("simulated")),
  ];
}

function trainingCard(run, path, signal) {
  const [doing, meter, counts] = [h("div.grow"), h("div"), h("span.muted")];
  const caption = h("p.muted", t("no_curve_yet"));
  const chart = h(".chart.tall", { hidden: true });

  const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));

  /** Null once the run has ended or is gone. It waits out a restart of the workbench, or a lost network. */
  async function progress() {
    try {
      return await get(`${path}/progress`, null, signal);
    } catch (fault) {
      if (fault.status === 404) return null;
      if (fault.status !== 0) throw fault;
      fill(doing, faultLine(fault.message));
      return pause().then(progress);
    }
  }

  async function follow() {
    while (!signal.aborted) {
      const now = await progress();
      if (!now) return refresh();
      const seconds = Math.max(0, Math.round(Date.now() / 1000 - run.started));
      if (doing.textContent !== now.doing) fill(doing, waiting(now.doing));
      fill(meter, bar(now.share));
      fill(counts, `${percent(now.share)} · ${t("seconds", { count: seconds })}`);
      if (now.chart && chart.isConnected) {
        fill(caption, t("live_curve", { count: now.networks }));
        chart.hidden = false;
        await draw(chart, now.chart, { displayModeBar: false });
      }
      await pause();
    }
  }

  follow();
  const cancel = action("", t("cancel"), () => post(`${path}/cancel`));
  return [
    card(null, h(".row", doing, counts, cancel), meter),
    card(null, h("div", h("h2", report("training")), caption), chart),
  ];
}
