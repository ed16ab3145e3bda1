// The dialog that starts a run: a new one, a fork or a resume. It stays open until the run has started.

import { catalog, enqueueAction, getJson, postAction } from "./api.js";
import { $, $$, createElement, formatNumber, renderIfChanged, setOptionalText, setText, showError } from "./dom.js";
import { liveState, onStateUpdate } from "./feed.js";

const dialog = $("#launcher");
const fields = dialog.querySelector("form").elements;
const errorMessage = dialog.querySelector(".problem");
const kinds = Object.keys(catalog.parts);

let action, sourceRun; // start, fork or resume, and for the last two the run and the tick
let loadingRunNumber = null; // the number of the run that is loading
let submission = null; // the request to start, until it is cancelled or its run has loaded
let pendingFileRead; // the pending read of the selected file

/** Open the dialog for the action `selected`. A fork or a resume takes the stored `run` and the tick `at`. */
export function openLauncher(selected, run, at) {
  if (selected !== "start" || action !== "start") {
    const { stack, assists, parts = catalog.defaults } = run ?? catalog.defaults;
    fields.stack.value = stack;
    setParts({ graph: "default", ...parts });
    for (const checkbox of $$("#assists input")) checkbox.checked = assists.includes(checkbox.value);
    fields.options.value = fields.max_ticks.value = "";
  }
  [action, sourceRun] = [selected, { run: run?.name, at }];
  const titles = { start: "New run", fork: `Fork from tick ${formatNumber(at ?? 0)}`, resume: `Resume from tick ${formatNumber(at ?? 0)}` };
  setText(dialog.querySelector("h1"), titles[action]);
  for (const section of $$("[data-for]")) section.hidden = !section.dataset.for.includes(action);
  finishSubmission("");
  dialog.showModal();
  getJson("catalog").then(renderTasks, showError);
}

function setParts(parts) {
  for (const kind of kinds) fields[kind].value = fields[kind].placeholder = parts[kind];
}

function renderTasks({ tasks }) {
  const selected = fields.task.value;
  const groups = Map.groupBy(tasks, (name) => name.slice(0, name.lastIndexOf("/")));
  const createGroup = ([label, names]) =>
    createElement("optgroup", { label }, ...names.map((name) => new Option(name.slice(label.length + 1), name, false, name === selected)));
  renderIfChanged(fields.task, tasks, () => [...groups].map(createGroup));
}

function buildRequestBody() {
  const common = { options: fields.options.value.split("\n").filter((line) => line.trim()), paced: !fields.flat_out.checked };
  if (action === "resume") return { ...common, run: sourceRun.run };
  const partEntries = kinds.map((kind) => [kind, fields[kind].value.trim() || fields[kind].placeholder]);
  const assists = $$("#assists :checked").map((checkbox) => checkbox.value);
  const choices = { ...common, assists, parts: Object.fromEntries(partEntries), max_ticks: fields.max_ticks.value || null };
  if (action === "fork") return { ...choices, ...sourceRun };
  const source = fields.source.value;
  const taskFields = { [source]: fields[source].value, free_play: fields.free_play.checked };
  return { ...choices, ...taskFields, stack: fields.stack.value, seed: fields.seed.value.trim() };
}

function finishSubmission(cause) {
  loadingRunNumber = submission = null;
  setOptionalText(errorMessage, cause);
  fields.start.disabled = false;
  setText(fields.start, "Start");
  if (cause) fields.start.scrollIntoView({ block: "nearest" });
}

function handleStateUpdate({ number, status, reason }) {
  if (loadingRunNumber === null || number !== loadingRunNumber || status === "loading") return;
  finishSubmission(status === "refused" ? reason : "");
  if (status !== "refused") {
    dialog.close();
    document.activeElement.blur();
    location.hash = "live";
  }
}

dialog.onsubmit = async (event) => {
  event.preventDefault();
  setOptionalText(errorMessage, "");
  fields.start.disabled = true;
  setText(fields.start, "Loading…");
  const current = (submission = {});
  try {
    await pendingFileRead;
    if (submission !== current) return;
    const runNumber = await (await postAction(action, buildRequestBody())).json();
    if (submission !== current) return stopRun(runNumber);
    loadingRunNumber = runNumber;
    handleStateUpdate(liveState);
  } catch (error) {
    if (submission === current) finishSubmission(error.message);
  }
};

const stopRun = (runNumber) => enqueueAction("cancel", {}, { run_number: runNumber });

function cancelSubmission() {
  if (loadingRunNumber !== null) stopRun(loadingRunNumber);
  finishSubmission("");
}

/** Replace the YAML with the chosen file's text. If it cannot be read, no earlier text is left to run. */
function readChosenFile() {
  const [file] = fields.file.files;
  if (!file) return;
  fields.yaml.value = "";
  const fileRead = file.text().then((text) => pendingFileRead === fileRead && (fields.yaml.value = text), showError);
  pendingFileRead = fileRead;
  fields.file.value = ""; // otherwise choosing the same file again fires no change event
}

function showSource() {
  for (const input of $$("[data-source]")) input.hidden = input.dataset.source !== fields.source.value;
}

for (const [kind, names] of Object.entries(catalog.parts)) {
  const input = createElement("input", { name: kind, autocomplete: "off", spellcheck: false });
  // A datalist would suggest only the names that match the field's text.
  const menu = createElement("select", { ariaLabel: `Choose the ${kind}` }, ...[...new Set([...names, catalog.defaults[kind]])].map((name) => new Option(name)));
  menu.selectedIndex = -1;
  menu.onchange = () => {
    input.value = menu.value;
    menu.selectedIndex = -1;
  };
  $("#parts").append(createElement("label", {}, kind, createElement("span", {}, input, menu)));
}
fields.graph.title = "default, or MODULE:FUNCTION";
for (const name of catalog.assists) {
  const checkbox = createElement("input", { type: "checkbox", name: "assists", value: name });
  $("#assists").append(createElement("label", { className: "switch" }, checkbox, name.replaceAll("_", " ")));
}
const presetOptions = Object.entries(catalog.defaults.options).flatMap(([kind, options]) => Object.keys(options).map((name) => `${kind}.${name}`));
setText($("#given-options"), presetOptions.length ? `Set on the command line: ${presetOptions.join(", ")}` : "");
fields.stack.append(...Object.keys(catalog.stacks).map((name) => new Option(name)));
fields.stack.onchange = () => setParts({ ...catalog.stacks[fields.stack.value], graph: fields.graph.value });
fields.file.onchange = readChosenFile;
fields.cancel.onclick = () => {
  cancelSubmission();
  dialog.close();
};
dialog.oncancel = cancelSubmission; // Esc
for (const radio of fields.source) radio.onchange = showSource;
showSource();
renderTasks(catalog);
onStateUpdate(handleStateUpdate);
