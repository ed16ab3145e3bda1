// The live view's map, which is drawn over the frame and reloaded while the player moves.

import { buildApiUrl } from "./api.js";
import { $ } from "./dom.js";
import { liveState } from "./feed.js";

const RELOAD_INTERVAL_MS = 1000;
const image = $("#live-map");
let requestedUrl;

function reloadMap() {
  const { number, tick, status } = liveState;
  const isShown = $("#show-map").checked && tick !== undefined && status !== "ended";
  const url = isShown ? buildApiUrl("live/map", { run_number: number, tick }) : undefined;
  if (!isShown) image.hidden = true;
  if (url !== requestedUrl && url) image.src = url;
  requestedUrl = url;
}

image.onload = image.onerror = ({ type }) => (image.hidden = type === "error" || !requestedUrl);
$("#show-map").onchange = reloadMap;
setInterval(reloadMap, RELOAD_INTERVAL_MS);
