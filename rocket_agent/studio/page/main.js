// Shows the view that the URL fragment selects: #live, #runs, #runs?query=TEXT or #run/NAME.

import { $, $$, showError } from "./dom.js";
import { connectLiveFeed } from "./feed.js";
import { openLauncher } from "./launcher.js";
import { leaveReplay, showReplay } from "./replay.js";
import { showRuns } from "./runs.js";
import "./clicks.js";
import "./graph.js";
import "./keys.js";
import "./live.js";
import "./map.js";
import "./panels.js";
import "./pointing.js";
import "./steps.js";

async function showCurrentView() {
  const name = location.hash.match(/^#run\/(.+)/)?.[1];
  const view = name ? "replay" : location.hash.match(/^#runs(\?|$)/) ? "runs" : "live";
  for (const main of $$("main")) main.hidden = main.id !== view;
  $("#to-live").ariaCurrent = view === "live";
  $("#to-runs").ariaCurrent = view !== "live";
  leaveReplay();
  if (view === "runs") await showRuns(new URLSearchParams(location.hash.split("?")[1]).get("query"));
  if (view === "replay") await showReplay(decodeURIComponent(name));
}

onhashchange = () => showCurrentView().catch(showError);
Object.assign($("#new-run"), { disabled: false, onclick: () => openLauncher("start") }); // this module runs only after the catalog has loaded
onhashchange();
connectLiveFeed();
