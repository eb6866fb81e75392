// The catalogue's words, in the language that was chosen here or else in the browser's.
import { segments } from "./dom.js";

const NAMES = { en: "English", zh: "中文" };
const catalogue = {};
export let language = "en";

function remember(chosen) {
  document.cookie = `softassay-language=${chosen}; path=/; max-age=34560000; samesite=lax`;
}

export async function loadWords(...areas) {
  const address = new URL(location);
  if (Object.hasOwn(NAMES, address.searchParams.get("lang"))) {
    remember(address.searchParams.get("lang"));
    address.searchParams.delete("lang");
    history.replaceState(null, "", address);
  }
  const query = new URLSearchParams(["web", ...areas].map((area) => ["area", area]));
  const loaded = await (await fetch(`/static/words.json?${query}`)).json();
  Object.assign(catalogue, loaded.words);
  language = loaded.language;
  document.documentElement.lang = language === "zh" ? "zh-CN" : language;
}

/** say("web.too_deep", { levels: 32 }), as in Python, but without format specifications. */
export function say(code, params = {}) {
  const [area, key] = code.split(".");
  const template = catalogue[area]?.[key];
  if (template === undefined) throw new Error(`No words for ${code}`);
  return template.replace(/\{(\w+)\}/g, (_, name) => params[name]);
}

/** To significant digits, with whole numbers kept whole. */
export function figure(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-6 || size >= 1e12) return value.toPrecision(digits);
  return value.toFixed(Math.max(0, digits - 1 - Math.floor(Math.log10(size))));
}

// Halves go to the even number, as in the sentences that come from Python.
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
export const percent = (share) => (share == null ? "–" : `${WHOLE.format(100 * share)} %`);

export const languageSwitch = () =>
  segments(Object.entries(NAMES), language, (chosen) => (remember(chosen), location.reload()));
