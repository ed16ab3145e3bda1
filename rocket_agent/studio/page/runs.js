// The list of past runs.

import { getJson } from "./api.js";
import { $, $$, createBadge, createElement, formatNumber, renderIfChanged, setText, showError } from "./dom.js";
import { liveState } from "./feed.js";

const POLL_INTERVAL_MS = 2000;
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

function createRunRow({ name, goal = "Cannot be read", outcome, reason, parts = {}, seed, ticks, started }) {
  const isLive = outcome === "unfinished" && name === liveState.name;
  const { guide, graph = "default", ...agent } = parts;
  const partNames = [...(guide ? ["a person"] : []), ...Object.values(agent), ...(graph === "default" ? [] : [graph])].join(" · ");
  const createNumberCell = (text) => createElement("span", { className: "figure soft" }, text || "");
  return createElement(
    "a",
    { href: isLive ? "#live" : `#run/${encodeURIComponent(name)}` },
    isLive ? createBadge("live", "notable") : createBadge(outcome, outcome),
    createElement("span", {}, createElement("b", {}, goal), createElement("small", { className: "soft" }, name)),
    createElement("span", { className: "soft" }, reason ?? partNames),
    createNumberCell(seed && `seed ${seed}`),
    createNumberCell(ticks && `${formatNumber(ticks)} ticks`),
    createNumberCell(started && DATE_FORMAT.format(new Date(started))),
  );
}

const readFilter = () => Object.fromEntries($$("#run-filter [data-field]").map((input) => [input.dataset.field, input.value]));

/** List the runs that match the form. With `query`, list those whose directory name contains it instead. */
export async function showRuns(query) {
  if (query) {
    $("#run-filter").reset();
    $("[data-field=query]").value = query;
  }
  const filter = readFilter();
  const { total, runs } = await getJson("runs", filter);
  if (JSON.stringify(filter) !== JSON.stringify(readFilter())) return;
  setText($("#count"), total > runs.length ? `the newest ${runs.length} of ${formatNumber(total)}` : total ? `${total}` : "None found");
  renderIfChanged($("#run-list"), [runs, liveState.name], () => runs.map(createRunRow));
}

/** Refresh the list while it is visible. The header already reports an unreachable server. */
async function pollRuns() {
  if (!document.hidden && !$("#runs").hidden) await showRuns().catch(() => {});
  setTimeout(pollRuns, POLL_INTERVAL_MS);
}

$("#run-filter").oninput = () => showRuns().catch(showError);
$("#run-filter").onsubmit = (event) => event.preventDefault();
setTimeout(pollRuns, POLL_INTERVAL_MS);
