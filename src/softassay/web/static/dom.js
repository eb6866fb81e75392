// Building elements. Strings always become text, so nothing from a file can turn into markup.

/** h("button.primary", { onclick, disabled }, "Save"). Null and false are left out, lists are flattened. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const settings = content[0]?.constructor === Object ? content.shift() : {};
  fill(element, content);
  for (const [name, value] of Object.entries(settings)) {
    if (value == null || value === false) continue;
    if (name === "class") element.className = `${element.className} ${value}`.trim();
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...content) {
  element.replaceChildren(...content.flat(Infinity).filter((part) => part != null && part !== false));
  return element;
}

/** One of several, as a row of buttons. `options` are pairs of a value and its label. */
export function segments(options, chosen, choose) {
  const button = ([value, label]) =>
    h("button", { type: "button", value, onclick: () => (press(group, value), choose(value)) }, label);
  const group = h(".segments", options.map(button));
  press(group, chosen);
  return group;
}

export function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}
