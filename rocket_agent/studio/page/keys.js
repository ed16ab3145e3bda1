// Keyboard shortcuts. Most click a button, so they apply only while that button is visible and enabled.

import { $ } from "./dom.js";
import { skipTicks } from "./replay.js";

const SHORTCUTS = {
  live: { " ": "#play", Enter: "#go", Escape: "#clear" },
  replay: { " ": "#watch" },
};
const SKIPPED_TICKS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -20, ArrowDown: 20 };
const TEXT_FIELDS = "textarea, input:not([type=range], [type=radio], [type=checkbox])";

// A control that was reached with Tab keeps its own keys. One that was clicked does not.
let isFocusFromKeyboard = false;
addEventListener("pointerdown", () => (isFocusFromKeyboard = false), { capture: true });

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Tab") isFocusFromKeyboard = true;
  if ($("dialog[open]") || event.altKey || event.ctrlKey || event.metaKey || target.matches(TEXT_FIELDS)) return;
  const isArrow = key in SKIPPED_TICKS;
  const nativeKeyTargets = isArrow ? "[type=range], [type=radio], select" : key === " " ? "button, [type=checkbox], select" : "button, a";
  if (isFocusFromKeyboard && key !== "Escape" && target.matches(nativeKeyTargets)) return;
  const view = $("main:not([hidden])").id;
  if (!(isArrow ? SHORTCUTS[view] : SHORTCUTS[view]?.[key])) return;
  event.preventDefault();
  if (!isFocusFromKeyboard) target.blur(); // otherwise releasing Space would click it
  if (isArrow && view === "replay") return skipTicks(SKIPPED_TICKS[key]);
  const button = $(isArrow ? `#turns [data-key=${key}]` : SHORTCUTS[view][key]);
  if (button.offsetParent && !event.repeat) button.click(); // key repeat would queue turns faster than they execute
});
