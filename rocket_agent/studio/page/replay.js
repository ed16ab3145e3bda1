// The replay view: a stored run's video and timeline, synchronized with its trace.

import { buildApiUrl, catalog, getJson, renderVideo } from "./api.js";
import { $, createBadge, createElement, createOriginLine, createRunBadges, formatNumber, formatPercent, getInteractionColour, setOptionalText, setText } from "./dom.js";
import { openLauncher } from "./launcher.js";
import { followTrace, showTrace, summarizeEvent } from "./trace.js";

const EMPTY_RUN = { goal: "", events: [], checkpoints: [], problems: [] };
const video = $("#video");
let run = EMPTY_RUN;
let requestedName;

const getCurrentTick = () => $("#scrub").valueAsNumber;
const getResumeTick = () => run.checkpoints.at(-1) ?? 0;
const findForkTick = () => run.checkpoints.findLast((checkpointTick) => checkpointTick <= getCurrentTick());

export async function showReplay(name) {
  requestedName = name;
  renderRun(EMPTY_RUN);
  const details = await getJson("run", { name }).catch((error) => ({ ...EMPTY_RUN, goal: name, problems: [error.message] }));
  if (requestedName === name) renderRun(details);
}

export const leaveReplay = () => video.pause();

/** Load the video of the run `details`, after the server has rendered it if it was deferred. */
async function loadVideo(details) {
  let message = details.name && !details.video && "This run has no video.";
  if (details.video_pending) {
    $("#watch").disabled = video.hidden = true;
    setOptionalText($("#no-video"), `Rendering the video of ${formatNumber(details.ticks)} ticks…`);
    message = await renderVideo(details.name).then(() => "", (error) => error.message);
    if (run !== details) return;
  }
  setOptionalText($("#no-video"), message);
  $("#watch").disabled = video.hidden = !details.name || Boolean(message);
  if (video.hidden) return;
  video.src = buildApiUrl("video", { name: details.name });
  if (details.video_pending) seekVideo(getCurrentTick()); // the user may have scrubbed meanwhile
}

function renderRun(details) {
  run = details;
  const lastTick = run.ticks ?? run.events.at(-1)?.tick ?? 0;
  setText($("#past-goal"), run.goal);
  $("#past-goal").title = run.goal;
  $("#past-facts").replaceChildren(...(run.outcome ? [createBadge(run.outcome, run.outcome), ...createRunBadges(run, catalog.assists)] : []));
  $("#past-origin").replaceChildren(...createOriginLine(run));
  setOptionalText($("#past-reason"), run.reason);
  setOptionalText($("#problems"), run.problems.join("\n"));
  setOptionalText($("#resume"), run.resumable && `Resume from tick ${formatNumber(getResumeTick())}…`);
  loadVideo(run);
  $("#map-card").hidden = !run.map;
  if (run.map) $("#map-card a").href = $("#map-card img").src = buildApiUrl("map", { name: run.name, ticks: run.ticks });

  const getPosition = (tick) => ({ left: formatPercent(tick, lastTick || 1) });
  const createSpan = ([from, event], index, all) => {
    const width = formatPercent((all[index + 1]?.[0] ?? lastTick) - from, lastTick || 1);
    const colour = getInteractionColour(event.interaction ?? event.step?.interaction ?? "craft");
    return createElement("i", { style: { ...getPosition(from), width, "--tone": colour } }, summarizeEvent(event));
  };
  $("#spans").replaceChildren(...[...listActivities(run.events)].map(createSpan));
  $("#checkpoints").replaceChildren(...run.checkpoints.map((checkpointTick) => createElement("i", { style: getPosition(checkpointTick) })));
  $("#scrub").max = lastTick;
  showTrace(run.events, seekVideo);
  setCurrentTick(0);
}

/** Yield [tick, event] for each tick at which a step or a person's prompt became active. */
function* listActivities(events) {
  let step;
  for (const event of events) {
    if (event.event === "step") step = event;
    if (event.order === "Prompt") yield [event.tick, event];
    else if (event === step || (event.order === "HandBack" && step)) yield [event.tick, step];
  }
}

function setCurrentTick(targetTick) {
  $("#scrub").value = targetTick;
  const from = findForkTick();
  setText($("#past-clock"), `tick ${formatNumber(getCurrentTick())} of ${formatNumber(Number($("#scrub").max))}`);
  setText($("#fork"), from === undefined ? "No checkpoint" : `Fork from tick ${formatNumber(from)}…`);
  $("#fork").disabled = from === undefined;
  $("#checkpoints .chosen")?.classList.remove("chosen");
  $("#checkpoints").children[run.checkpoints.indexOf(from)]?.classList.add("chosen");
  followTrace(getCurrentTick());
}

function seekVideo(targetTick) {
  video.pause();
  video.currentTime = (targetTick + 0.5) / catalog.ticks_per_second; // the middle of that frame
  setCurrentTick(targetTick);
}

function followVideo() {
  if (video.paused) return;
  const videoTick = Math.floor(video.currentTime * catalog.ticks_per_second);
  if (videoTick !== getCurrentTick()) setCurrentTick(videoTick);
  requestAnimationFrame(followVideo);
}

export const skipTicks = (count) => seekVideo(Math.min(Math.max(getCurrentTick() + count, 0), Number($("#scrub").max)));

video.onplay = video.onpause = video.onemptied = () => {
  setText($("#watch"), video.paused ? "Play" : "Pause");
  followVideo();
};
video.onended = () => setCurrentTick(Number($("#scrub").max));
video.onerror = () => setOptionalText($("#no-video"), `The video cannot be played: ${video.error.message}`);
video.onclick = $("#watch").onclick = () => (video.paused ? video.play().catch(() => {}) : video.pause());
$("#scrub").oninput = () => seekVideo(getCurrentTick());
$("#fork").onclick = () => openLauncher("fork", run, findForkTick());
$("#resume").onclick = () => openLauncher("resume", run, getResumeTick());
