// Manual localization: points on a recent frame, the tracker's mask for them, and submitting the prompt.

import { catalog, enqueueAction, postAction } from "./api.js";
import { $, $$, createElement, drawImageBlob, formatPercent, getInteractionColour, setOptionalText, setText } from "./dom.js";
import { liveState, onStateUpdate } from "./feed.js";

const TURNS = { ArrowLeft: { right: -40 }, ArrowRight: { right: 40 }, ArrowUp: { down: -20 }, ArrowDown: { down: 20 } };

let points = []; // each {x, y, negative}, in the frame's pixels
let draftVersion = 0; // incremented on each change, to detect stale previews
let isPreviewing = false;
let previewResult = {}; // for the current draft: {masked} or {problem}
let isSubmitting = false; // Go was pressed for the current draft, possibly before its preview returned
let pausedAt = null; // the run number and tick that the points belong to

const getInteraction = () => $("#interactions :checked").value;
const getRewindTicks = () => -$("#rewind").valueAsNumber;

function buildCue() {
  const getCoordinates = (negative) => points.filter((point) => point.negative === negative).map(({ x, y }) => [x, y]);
  return { tick: liveState.tick - getRewindTicks(), points: getCoordinates(false), negatives: getCoordinates(true), interaction: getInteraction() };
}

/** Request previews one at a time, since the tracker may be slow. Changes made meanwhile go in the next request. */
async function updatePreview() {
  if (isPreviewing) return;
  isPreviewing = true;
  for (let previewedVersion; previewedVersion !== draftVersion && (points.length || getRewindTicks()); ) {
    previewedVersion = draftVersion;
    const cue = buildCue();
    const fetchPreview = async (form) => drawImageBlob($("#preview"), await (await postAction("preview", form)).blob());
    let result = { masked: cue.points.length > 0 };
    try {
      await fetchPreview(cue);
    } catch (error) {
      result = { problem: error.message };
      await fetchPreview({ ...cue, points: [] }).catch(() => {}); // the frame, without the last mask
    }
    if (previewedVersion === draftVersion) previewResult = result;
    $("#preview").hidden = !(points.length || getRewindTicks());
  }
  isPreviewing = false;
  if (isSubmitting) submitPrompt();
  renderControls();
}

/** Submit the prompt once its preview has returned a mask. */
async function submitPrompt() {
  isSubmitting = isPreviewing || Boolean(previewResult.masked);
  renderControls();
  if (isPreviewing || !isSubmitting) return;
  const submittedVersion = draftVersion;
  const response = await enqueueAction("prompt", buildCue());
  if (draftVersion !== submittedVersion) return;
  isSubmitting = false;
  if (response) clearPoints();
  else renderControls(); // the points are kept for another try
}

function setPoints(newPoints = points) {
  [points, previewResult, isSubmitting] = [newPoints, {}, false];
  draftVersion += 1;
  const { width, height } = $("#live-frame");
  const createMarker = (point) =>
    createElement("i", {
      className: point.negative ? "negative" : "",
      title: "Click to remove",
      style: { left: formatPercent(point.x + 0.5, width), top: formatPercent(point.y + 0.5, height) },
      onclick: () => setPoints(points.filter((other) => other !== point)),
    });
  $("#dots").replaceChildren(...points.map(createMarker));
  if (points.length || getRewindTicks()) updatePreview();
  else $("#preview").hidden = true;
  renderControls();
}

function clearPoints() {
  $("#rewind").value = 0;
  setPoints([]);
}

function renderControls() {
  const acceptsCommands = Boolean(liveState.takes_orders);
  const rewindTicks = getRewindTicks();
  $("#pointing").disabled = !acceptsCommands;
  $("#screen").classList.toggle("open", acceptsCommands);
  $("#screen").style.setProperty("--chosen", getInteractionColour(getInteraction()));
  $("#turns").hidden = !(acceptsCommands || liveState.adjusting) || points.length > 0 || rewindTicks > 0;
  $("#go").disabled = isSubmitting || Boolean(previewResult.problem) || points.every((point) => point.negative);
  $("#clear").disabled = !points.length && !rewindTicks;
  setText($("#ago"), rewindTicks ? `${rewindTicks} back` : "now");
  const waiting = isPreviewing && points.length && "Segmenting…";
  setOptionalText($("#note"), previewResult.problem || waiting || (acceptsCommands && !points.length && liveState.note));
}

function addPoint(event) {
  event.preventDefault();
  if (!liveState.takes_orders) {
    if (["playing", "paused"].includes(liveState.status)) enqueueAction("take-over");
    return;
  }
  const { width, height } = $("#live-frame");
  const box = event.target.getBoundingClientRect();
  const toPixel = (offset, extent, pixels) => Math.min(Math.max(Math.floor((offset / extent) * pixels), 0), pixels - 1);
  const [x, y] = [toPixel(event.clientX - box.left, box.width, width), toPixel(event.clientY - box.top, box.height, height)];
  document.activeElement.blur(); // so that Enter means Go, and not the last button again
  setPoints([...points, { x, y, negative: event.type === "contextmenu" || event.shiftKey }]);
}

onStateUpdate(({ takes_orders, number, tick, oldest }) => {
  const now = takes_orders ? `${number} ${tick}` : null;
  if (now !== pausedAt) {
    pausedAt = now;
    Object.assign($("#rewind"), { min: oldest - tick || -1, disabled: oldest === tick });
    clearPoints();
  }
  renderControls();
});

for (const [name, rgb] of Object.entries(catalog.colours)) {
  document.documentElement.style.setProperty(`--${name}`, `rgb(${rgb})`);
  const radio = createElement("input", { type: "radio", name: "interaction", value: name, checked: name === "mine" });
  $("#interactions").append(createElement("label", { style: { "--tone": getInteractionColour(name) } }, radio, name));
}
$("#live-frame").onclick = $("#live-frame").oncontextmenu = addPoint;
for (const button of $$("#turns button")) button.onclick = () => enqueueAction("turn", TURNS[button.dataset.key]);
$("#interactions").onchange = () => setPoints();
$("#rewind").oninput = () => setPoints([]);
$("#clear").onclick = clearPoints;
$("#go").onclick = submitPrompt;
