// HTTP requests to the server. A failed one throws an Error with the server's message.

import { $, setOptionalText, showError } from "./dom.js";

// Move the token from the URL to localStorage, which the other tabs of this origin share.
const urlToken = new URLSearchParams(location.search).get("token");
if (urlToken) {
  localStorage.token = urlToken;
  history.replaceState(null, "", location.pathname + location.hash);
}

export const buildApiUrl = (route, query = {}) => `api/${route}?${new URLSearchParams({ ...query, token: localStorage.token ?? "" })}`;

async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server is unreachable.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server failed with status ${response.status}. See its terminal for the cause.`);
}

export const getJson = async (route, query) => (await sendRequest(buildApiUrl(route, query))).json();

let displayedRun = {};

/** Set the run that actions apply to. The server refuses them once another run is live. */
export const setDisplayedRun = (number) => (displayedRun = number === undefined ? {} : { run_number: number });

const buildPostOptions = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const postAction = (action, body = {}, query = displayedRun) => sendRequest(buildApiUrl(`live/${action}`, query), buildPostOptions(body));

/** Ask the server to render the deferred video of the run `name`. Resolves once the video exists. */
export const renderVideo = (name) => sendRequest(buildApiUrl("video", { name }), buildPostOptions({}));

let actionQueue = Promise.resolve();

/** Post `action` after all earlier ones, since parallel requests can be reordered. An error is displayed, and resolves to undefined. */
export const enqueueAction = (action, body, query = displayedRun) => (actionQueue = actionQueue.then(() => postAction(action, body, query)).catch(showError));

/** Request `route` until it succeeds, and display the latest error meanwhile. */
export async function getWithRetry(route) {
  for (;;) {
    try {
      const result = await getJson(route);
      setOptionalText($("#offline"), "");
      return result;
    } catch (error) {
      setOptionalText($("#offline"), error.message);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

export const catalog = await getWithRetry("catalog");
