// The live view's heading, its transport buttons, and the frame's text overlays.

import { catalog, enqueueAction, postAction } from "./api.js";
import { $, createElement, createOriginLine, createRunBadges, formatNumber, getInteractionColour, renderIfChanged, setOptionalText, setText, showError } from "./dom.js";
import { liveState, onStateUpdate } from "./feed.js";
import { openLauncher } from "./launcher.js";

const ACTIVE_STATUSES = ["loading", "playing", "paused", "pointing", "asking"];
const ANSWER_DELAY_MS = 500; // a click sooner than this was aimed at what the question replaced
const STATUS_LABELS = { paused: "Paused", pointing: "Your turn", asking: "Waiting for approval" };
const OUTCOME_LABELS = {
  success: "Success",
  failure: "Failure",
  timeout: "Out of time",
  unverified: "Finished",
  stopped: "Stopped",
  error: "Error",
};

const isGuided = () => liveState.node === "guided" || liveState.free_play;
const createButton = (text, onclick, className = "") => createElement("button", { onclick, className }, text);
const createNewRunButton = () => createButton("New run", () => openLauncher("start"), "primary");

/** Create the buttons that answer the question `questionId`, and no later one. */
function createAnswerButtons(questionId) {
  const sendAnswer = (action) => {
    setDisabled(true);
    postAction(action, { question_id: questionId }).catch((error) => {
      showError(error);
      setDisabled(false);
    });
  };
  const buttons = [createButton("Refuse", () => sendAnswer("refuse")), createButton("Approve", () => sendAnswer("approve"), "primary")];
  const setDisabled = (disabled) => buttons.forEach((each) => (each.disabled = disabled));
  setDisabled(true);
  setTimeout(setDisabled, ANSWER_DELAY_MS, false);
  return buttons;
}

/** Return the title, text and buttons of the notice over the frame, or undefined if there is none. */
function getNoticeContent({ status, outcome, reason, question, question_id, name, tick }) {
  const review = createElement("a", { className: "button", href: `#run/${encodeURIComponent(name)}` }, "Review");
  switch (status) {
    case "idle":
      return ["Plan, point, track, act", "Give the agent a goal, or point at things yourself.", createNewRunButton()];
    case "loading":
      return ["Loading…", "The world and the models"];
    case "asking":
      return ["Approve this step?", question, ...createAnswerButtons(question_id)];
    case "refused":
      return ["It did not start", reason, createNewRunButton()];
    case "ended":
      return [OUTCOME_LABELS[outcome], reason || `After ${formatNumber(tick)} ticks`, review, createNewRunButton()];
  }
}

function showNotice(liveState) {
  const [title, text, ...buttons] = getNoticeContent(liveState) ?? [];
  const { status, name, outcome = "" } = liveState;
  Object.assign($("#notice"), { hidden: !title, className: outcome });
  setText($("#notice h2"), title ?? "");
  setText($("#notice p"), text ?? "");
  renderIfChanged($("#notice .row"), [status, name, liveState.question_id], () => buttons);
}

function getHint({ status, takes_orders, takeover_pending }) {
  if (takeover_pending) return "A scripted controller is running. You get control when it ends.";
  if (takes_orders) return "Click the target. Right-click what is not part of it.";
  if (status === "paused") return "A scripted controller is running. Take over waits until you can point.";
  return status === "playing" ? "Click the frame to point." : "";
}

const tickSamples = [];

/** Record a sample, and format the ticks per second over the last two seconds. */
function formatTickRate({ status, tick }) {
  const now = performance.now() / 1000;
  if (status !== "playing" || tick < tickSamples.at(-1)?.tick) tickSamples.length = 0;
  tickSamples.push({ now, tick });
  while (now - tickSamples[0].now > 2) tickSamples.shift();
  const span = now - tickSamples[0].now;
  return span > 0.5 ? ` · ${Math.round((tick - tickSamples[0].tick) / span)}/s` : "";
}

let paced;

onStateUpdate((liveState) => {
  const { status, tick, goal = "No run yet" } = liveState;
  const isActive = ACTIVE_STATUSES.includes(status);
  setText($("#goal"), goal);
  $("#goal").title = goal;
  renderIfChanged($("#facts"), [liveState.seed, liveState.parts, liveState.assists], () => createRunBadges(liveState, catalog.assists));
  renderIfChanged($("#origin"), [liveState.name, liveState.number], () => createOriginLine(liveState));
  $("#live-frame").hidden = tick === undefined;
  setOptionalText($("#caption"), isActive && status !== "pointing" && liveState.caption);
  $("#caption").style.setProperty("--tone", getInteractionColour(liveState.interaction));
  setOptionalText($("#status"), liveState.takeover_pending ? "Waiting to take over…" : STATUS_LABELS[status]);
  showNotice(liveState);

  $("#transport").disabled = !isActive;
  setText($("#play"), status === "paused" ? "Play" : "Pause");
  $("#play").disabled = !["playing", "paused"].includes(status);
  setText($("#take-over"), liveState.takeover_pending ? "Waiting…" : liveState.free_play ? "Finish" : isGuided() ? "Hand back" : "Take over");
  $("#take-over").disabled = liveState.takeover_pending || (!isGuided() && (liveState.takes_orders || $("#play").disabled));
  if (liveState.paced !== paced) $("#flat-out").checked = liveState.paced === false; // otherwise a stale update would undo a click
  paced = liveState.paced;
  setText($("#hint"), getHint(liveState));
  setText($("#clock"), tick === undefined ? "" : `tick ${formatNumber(tick)} of ${formatNumber(liveState.max_ticks)}${formatTickRate(liveState)}`);
});

$("#play").onclick = () => enqueueAction(liveState.status === "paused" ? "play" : "pause");
$("#take-over").onclick = () => enqueueAction(isGuided() ? "hand-back" : "take-over");
$("#stop").onclick = () => enqueueAction("stop");
$("#flat-out").onchange = ({ target }) => enqueueAction(target.checked ? "flat-out" : "pace");
