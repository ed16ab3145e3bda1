// The form for a step that a person orders, such as crafting. Its fields come from the server's schemas.

import { catalog, enqueueAction } from "./api.js";
import { $, $$, createElement } from "./dom.js";
import { onStateUpdate } from "./feed.js";

function createField([name, { required, description = "", example }]) {
  const placeholder = example === null ? name : `${name}: ${example}`;
  return createElement("input", { name, required, placeholder, title: description || name, ariaLabel: name, autocomplete: "off" });
}

function showFields() {
  const { description, fields } = catalog.steps[$("#step-kind").value];
  $("#step-kind").title = description;
  $("#step-fields").replaceChildren(...Object.entries(fields).map(createField));
}

$("#step-form").onsubmit = (event) => {
  event.preventDefault();
  const entries = $$("#step-fields input").map(({ name, value }) => [name, value.trim()]);
  document.activeElement.blur();
  enqueueAction("step", { kind: $("#step-kind").value, fields: Object.fromEntries(entries.filter(([, value]) => value)) });
};
$("#step-kind").append(...Object.keys(catalog.steps).map((kind) => new Option(kind.replaceAll("_", " "), kind)));
$("#step-kind").onchange = showFields;
showFields();
onStateUpdate(({ takes_orders }) => ($("#step-form fieldset").disabled = !takes_orders));
