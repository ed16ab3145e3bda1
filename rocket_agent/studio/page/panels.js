// The live view's side panels: the task's steps, the plan and the inventory.

import { enqueueAction } from "./api.js";
import { $, $$, createElement, renderIfChanged, scrollIntoList } from "./dom.js";
import { onStateUpdate } from "./feed.js";

const ACTIVE_STATUSES = ["running", "waiting", "retrying"];
const MAX_NAMED_ITEMS = 6; // more are shown as icons, so that all fit

const createListItem = (className, ...children) => createElement("li", { className }, ...children);

function showSteps(list, value, items) {
  if (renderIfChanged(list, value, items)) scrollIntoList([...list.querySelectorAll(".running, .waiting, .retrying")].at(-1));
}

/** Return `status`, unless the episode ended with `outcome` while the step was active. */
const getShownStatus = (status, outcome) => (outcome && ACTIVE_STATUSES.includes(status) ? (outcome === "success" ? "done" : "stopped") : status);

function showTask({ outline = [], task_steps: statuses = {}, outcome }) {
  const createRow = ([path, text]) => {
    const names = path.split("/");
    const item = createListItem(getShownStatus(statuses[path] ?? "", outcome), createElement("b", {}, names.at(-1)), text);
    item.style.setProperty("--depth", names.length - 1);
    return item;
  };
  const visibleSteps = outline.filter(([path]) => !/\/fallback(\/|$)/.test(path) || path in statuses);
  $("#task-card").hidden = !outline.length;
  showSteps($("#task"), [outline, statuses, outcome], () => visibleSteps.map(createRow));
}

function showPlan({ plan, free_play, success, outcome }) {
  const { done = [], steps = [] } = plan ?? {};
  const placeholder = free_play ? `You make the plan.${success ? ` To succeed: ${success}.` : ""}` : "None at present";
  const currentClass = getShownStatus("running", outcome);
  const createRows = () => [
    ...done.map((text) => createListItem("done", text)),
    ...steps.map((text, index) => createListItem(index ? "" : currentClass, text)),
  ];
  showSteps($("#plan"), [plan, placeholder, currentClass], () => (done.length + steps.length ? createRows() : [createListItem("remark", placeholder)]));
}

function showInventory({ inventory = {}, held, takes_orders, adjusting }) {
  const createSlot = ([item, count]) =>
    createElement(
      "button",
      { value: item, title: `Hold ${item}`, onclick: () => enqueueAction("hold", { item }) },
      createElement("img", { className: "icon", src: `icon?${new URLSearchParams({ item })}`, alt: "" }),
      createElement("span", {}, item.replaceAll("_", " ")),
      createElement("b", { className: "figure" }, count),
    );
  const stacks = Object.entries(inventory);
  renderIfChanged($("#inventory"), inventory, () => (stacks.length ? stacks.map(createSlot) : [createElement("p", { className: "soft" }, "Empty")]));
  $("#inventory").classList.toggle("dense", stacks.length > MAX_NAMED_ITEMS);
  for (const button of $$("#inventory button")) button.classList.toggle("held", button.value === held);
  $("#inventory").disabled = !takes_orders && !adjusting;
}

for (const show of [showTask, showPlan, showInventory]) onStateUpdate(show);
