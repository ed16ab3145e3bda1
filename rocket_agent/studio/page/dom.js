// DOM helpers. Text is always inserted as text, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** Create a `tag` element with these properties and `children`. `style` may include custom properties. */
export function createElement(tag, { style = {}, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children);
  return element;
}

/** Set the text of `node`, and hide it while `text` is empty. */
export function setOptionalText(node, text) {
  setText(node, text || "");
  node.hidden = !text;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const renderedValues = new WeakMap();

/** Replace the children of `node` if `value` has changed, and return whether it has. A needless replacement would drop a click in progress. */
export function renderIfChanged(node, value, children) {
  const serialized = JSON.stringify(value);
  if (renderedValues.get(node) === serialized) return false;
  renderedValues.set(node, serialized);
  node.replaceChildren(...children());
  return true;
}

/** Scroll the parent list, and none of its ancestors, until `item` is visible. */
export function scrollIntoList(item) {
  if (!item) return;
  const list = item.parentElement;
  const [itemBox, listBox] = [item.getBoundingClientRect(), list.getBoundingClientRect()];
  if (itemBox.top < listBox.top || itemBox.bottom > listBox.bottom) list.scrollTop += itemBox.top - listBox.top - list.clientHeight / 3;
}

export async function drawImageBlob(canvas, jpeg) {
  const bitmap = await createImageBitmap(jpeg);
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

export const createBadge = (text, tone = "", title = "") => createElement("span", { className: `badge ${tone}`, title }, text);

/** Create the badges for a run's `seed`, `parts` and `assists`. The latter get none if they equal `allAssists`. */
export function createRunBadges({ seed, parts = {}, assists }, allAssists) {
  const entries = Object.entries(parts).filter(([kind, name]) => kind !== "explorer" && !(kind === "graph" && name === "default"));
  const createPartBadge = ([kind, name]) => {
    if (kind === "guide") return createBadge("a person pointed", "notable");
    return createBadge(["oracle", "none"].includes(name) ? `${kind}: ${name}` : name, "", kind); // several kinds have these
  };
  const assistBadges = assists?.length < allAssists.length ? [createBadge(`assists: ${assists.join(", ") || "none"}`)] : [];
  return [...(seed ? [createBadge(`seed ${seed}`)] : []), ...entries.map(createPartBadge), ...assistBadges];
}

/** Create the line under a run's heading: its directory, its options, a changed tick limit and related runs. */
export function createOriginLine({ name, options = {}, max_ticks, default_max_ticks, forked_from, parents = {} }) {
  const createLink = (text, href) => createElement("a", { href }, text);
  const items = Object.entries(options).flatMap(([kind, values]) =>
    Object.entries(values).map(([option, value]) => `${kind}.${option}=${typeof value === "string" ? value : JSON.stringify(value)}`),
  );
  if (default_max_ticks) items.push(createElement("b", {}, `tick limit ${formatNumber(max_ticks)}, not ${formatNumber(default_max_ticks)}`));
  const [, source, tick] = forked_from?.match(/(.*)@(\d+)$/) ?? [];
  if (source) items.push(createLink(`Forked from ${source} at tick ${tick}`, `#run/${encodeURIComponent(source)}`));
  for (const [kind, parent] of Object.entries(parents)) items.push(createLink(`Its ${kind}`, `#runs?${new URLSearchParams({ query: `${parent}/` })}`));
  return name ? [name, ...items.flatMap((item) => [" · ", item])] : [];
}

export const formatNumber = (value) => value.toLocaleString("en");
export const formatPercent = (value, total) => `${(100 * value) / total}%`;
export const getInteractionColour = (interaction) => `var(--${CSS.escape(interaction)}, var(--soft))`;

let errorTimer;

export function showError(error) {
  setOptionalText($("#toast"), error.message);
  clearTimeout(errorTimer);
  errorTimer = setTimeout(() => setOptionalText($("#toast"), ""), 6000);
}
