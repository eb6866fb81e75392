// Drawing the charts that the server makes. The library is large, so it loads while the page already shows.
const loaded = new Promise((resolve, reject) => {
  const script = Object.assign(document.createElement("script"), { onload: resolve, onerror: reject });
  script.src = "/static/plotly.min.js";
  document.head.append(script);
});
const config = fetch("/static/chart-config.json").then((response) => response.json());

/** Draws `chart` in `box`, or updates the one that is there. The box's height comes from the style sheet. */
export async function draw(box, { data, layout }, settings = {}) {
  await loaded;
  return Plotly.react(box, data, layout, { ...(await config), responsive: true, ...settings });
}

/** Frees the charts inside an element that is about to be removed. */
export function release(element) {
  for (const box of element.querySelectorAll(".js-plotly-plot")) Plotly.purge(box);
}
