// The library's messages name options of the command line. Here they name the page's own controls.
import { language, say } from "/static/words.js";

// Each is the way to a control, as keys of the catalogue. An option with its value comes before itself.
const CONTROLS = new Map([
  ["--time none", "options time no_time"],
  ["--time", "options time"],
  ["--timezone", "options timezone"],
  ["--encoding", "options encoding"],
  ["--sheet", "options sheet"],
  ["--missing", "options missing"],
  ["--category", "options text_columns"],
  ["--day-first", "options day-first"],
  ["--month-first", "options month-first"],
  ["--target", "target"],
  ["--ignore", "ignore"],
  ["--keep", "keep"],
  ["--limits", "limits"],
  ["--spec", "spec"],
  ["--lab-delay", "lab_delay"],
  ["--unordered", "unordered"],
  ["--model lm", "method_lm"],
  ["--model trees", "method_trees"],
  ["--model", "method"],
  ["--portable", "portable"],
  ["--key", "more key"],
  ["--estimate-at", "more estimate_at"],
  ["--horizon", "more horizon"],
  ["--unsure-below", "more unsure_below"],
  ["--lab-stamp reported", "more lab_stamp"],
  ["--smooth-target", "more smooth_target"],
  ["--to onnx", "get_onnx"],
  ["--to st", "get_st"],
]);
const OPTION = new RegExp(`( ?)(?<![\\w“-])(${[...CONTROLS.keys()].join("|")})(?![\\w”-])( ?)`, "g");

export function withControls(text) {
  return text.replace(OPTION, (_, before, option, after) => {
    const keys = CONTROLS.get(option).split(" ");
    const way = `“${keys.map((key) => say(`workbench.${key}`)).join(" › ")}”`;
    return language === "zh" ? way : before + way + after;
  });
}
