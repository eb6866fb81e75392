// Draws each chart when it nears the screen, so that a page with hundreds of them opens at once.
(() => {
  const config = JSON.parse(document.getElementById("chart-config").textContent);
  const sources = new Map();
  const drawnWidths = new Map();
  const nearby = new Set();

  function draw(box) {
    const size = { width: box.clientWidth, height: box.clientHeight };
    if (!size.width || drawnWidths.get(box) === size.width) return;
    // A chart that is drawn already keeps the reader's zoom.
    const { data, layout } = drawnWidths.has(box) ? box : JSON.parse(sources.get(box));
    drawnWidths.set(box, size.width);
    const displayModeBar = box.matches(".small, .strip") ? false : "hover";
    Plotly.newPlot(box, data, { ...layout, ...size }, { ...config, displayModeBar });
  }

  const watcher = new IntersectionObserver(
    (changes) => {
      for (const { target, isIntersecting } of changes) {
        if (isIntersecting) nearby.add(target);
        else nearby.delete(target);
      }
      nearby.forEach(draw);
    },
    { rootMargin: "400px" },
  );
  for (const box of document.querySelectorAll(".chart")) {
    sources.set(box, box.firstElementChild.textContent);
    box.replaceChildren();
    watcher.observe(box);
  }

  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(() => nearby.forEach(draw), 100);
  });

  // Scripts cannot measure the printed page, so the screen takes the paper's layout while it prints.
  addEventListener("beforeprint", () => {
    document.documentElement.classList.add("paper");
    for (const box of sources.keys()) if (!box.closest("details:not([open])")) draw(box);
  });
  addEventListener("afterprint", () => {
    document.documentElement.classList.remove("paper");
    nearby.forEach(draw);
  });
})();
