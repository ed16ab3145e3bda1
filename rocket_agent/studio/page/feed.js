// The live run's WebSocket feed. Each update is requested, so none queue up behind a slow tab.

import { buildApiUrl, getWithRetry, setDisplayedRun } from "./api.js";
import { $, drawImageBlob } from "./dom.js";

const listeners = [];

export let liveState = { status: "idle" };

export const onStateUpdate = (listener) => listeners.push(listener);

export function connectLiveFeed() {
  const socket = new WebSocket(`ws://${location.host}/${buildApiUrl("live")}`);
  const requestUpdate = () => socket.readyState === WebSocket.OPEN && socket.send("next");
  let renderQueue = Promise.resolve();

  async function handleMessage(data) {
    if (data instanceof Blob) return drawImageBlob($("#live-frame"), data);
    liveState = JSON.parse(data);
    setDisplayedRun(liveState.number);
    requestAnimationFrame(requestUpdate); // deferred while the tab is hidden
    for (const listener of listeners) listener(liveState);
  }

  socket.onopen = () => {
    requestUpdate();
    requestUpdate(); // keeps one update in flight while another is rendered
  };
  socket.onmessage = ({ data }) => (renderQueue = renderQueue.then(() => handleMessage(data)).catch(reportError));
  socket.onclose = () => getWithRetry("catalog").then(() => setTimeout(connectLiveFeed, 1000)); // a WebSocket reports no cause of failure
}
