// The first click of a double click can replace what is under the pointer, so the later ones are dropped.

const SINGLE_CLICK_TARGETS = "button:not(#turns *), a, #live-frame";

let isRepeatIgnored = false;

function dropRepeatedClick(event) {
  if (event.detail === 1) isRepeatIgnored = event.target.closest(SINGLE_CLICK_TARGETS) !== null;
  if (event.detail > 1 && isRepeatIgnored) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", dropRepeatedClick, { capture: true });
