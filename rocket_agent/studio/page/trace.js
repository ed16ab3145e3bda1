// A stored run's trace, and the latest model call at the current tick.

import { $, createElement, scrollIntoList, setText } from "./dom.js";

const ROUTINE_EVENTS = ["locate", "segment", "verify", "explore"]; // frequent, so hidden by default
const EVENT_CLASSES = { model_call: "notable", person: "notable", step_failed: "failed" };

const LAYOUT_FRAME_COUNT = 6;

let scrollRequest;
let events = [];
let visibleEvents = [];
let onSeek;

/** Format `value` without empty entries or quotes, and with numbers rounded to two decimals. */
function formatValue(value) {
  if (typeof value === "number") return `${Math.round(value * 100) / 100}`;
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  return value && typeof value === "object" ? `{${formatFields(value)}}` : `${value}`;
}

function formatFields(fields) {
  const pairs = Object.entries(fields ?? {}).map(([name, value]) => [name, formatValue(value)]);
  return pairs.filter(([, text]) => !["null", "", "{}", "[]"].includes(text)).map((pair) => pair.join(": ")).join(", ");
}

const joinValues = (...parts) => parts.filter(Boolean).map(formatValue).join(" ");

export function summarizeEvent({ tick, event, ...fields }) {
  const { step, steps, order } = fields;
  if (event === "step" && step) return joinValues(step.interaction ?? step.kind, step.count, step.target ?? step.item ?? step.waypoint ?? step.name);
  if (event === "plan" && Array.isArray(steps)) return steps.join("; ") || "nothing is left to do";
  if (event === "task_step") return joinValues(step, fields.status, fields.reason);
  if (event === "inventory") return formatFields(fields.inventory) || "empty";
  if (event === "model_call") return joinValues(fields.part, fields.purpose ?? fields.model, fields.error);
  if (order === "Prompt") return joinValues(fields.interaction, "at", ...(fields.cue?.points ?? []), fields.frame < tick && `of tick ${fields.frame}`);
  if (order === "Perform") return `orders ${step?.kind}`;
  if (order === "HandBack") return "hands back";
  if (event === "report" || event === "end") return joinValues(...Object.values(fields));
  return formatFields(fields);
}

export function showTrace(allEvents, seek) {
  [events, onSeek] = [allEvents, seek];
  visibleEvents = events.filter(({ event }) => $("#every-event").checked || !ROUTINE_EVENTS.includes(event));
  const createRow = (event) => {
    const onclick = () => {
      seek(event.tick);
      selectEvent(event); // several may share its tick
    };
    const name = createElement("b", { className: EVENT_CLASSES[event.event] ?? event.outcome ?? "" }, event.event.replaceAll("_", " "));
    const cells = [createElement("span", { className: "figure" }, event.tick), name, createElement("span", {}, summarizeEvent(event))];
    return createElement("li", {}, createElement("button", { onclick }, ...cells));
  };
  $("#trace").replaceChildren(...visibleEvents.map(createRow));
  $("#call").hidden = !events.some(isModelCall);
}

export const followTrace = (tick) => selectEvent(visibleEvents.findLast((event) => event.tick <= tick));

const isModelCall = ({ event }) => event === "model_call";

function selectEvent(event) {
  const index = visibleEvents.indexOf(event);
  const row = $("#trace").children[index];
  $("#trace .now")?.classList.remove("now");
  row?.classList.add("now");
  showCall(visibleEvents.findLast((earlier, eventIndex) => eventIndex <= index && isModelCall(earlier)));
  keepCurrentRowVisible();
}

/** Rows get their real heights only after they scroll into view, which can push the current one out again. */
function keepCurrentRowVisible(frameCount = LAYOUT_FRAME_COUNT) {
  cancelAnimationFrame(scrollRequest);
  scrollIntoList($("#trace .now"));
  if (frameCount) scrollRequest = requestAnimationFrame(() => keepCurrentRowVisible(frameCount - 1));
}

function showCall(call) {
  const cost = call && `${(call.input_tokens ?? 0) + (call.output_tokens ?? 0)} tokens, ${formatValue(call.seconds ?? 0)} s`;
  setText($("#call-title"), call ? `${call.part}, tick ${call.tick} · ${cost}` : "No model has been called yet");
  setText($("#call-prompt"), `${call?.prompt ?? ""}`);
  setText($("#call-reply"), `${call?.reply ?? call?.error ?? ""}`);
}

$("#every-event").onchange = () => {
  showTrace(events, onSeek);
  followTrace($("#scrub").valueAsNumber);
};
