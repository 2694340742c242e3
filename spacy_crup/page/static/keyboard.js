// What the keys do.

import * as actions from "./actions.js";
import { byId } from "./dom.js";
import { freeLabel, moveTo, relabel, remove, resize, stretch, toggle } from "./marks.js";
import { below, beside } from "./passage.js";
import { state } from "./store.js";

const focus = (id) => (byId(id).focus(), byId(id).select());

const COMMANDS = {
  enter: actions.accept,
  s: actions.skip,
  u: actions.undo,
  e: actions.explain,
  r: actions.review,
  f: actions.askToFinish,
  escape: () => actions.look(null),
  "/": () => focus("query"),
  t: () => focus("sentence"),
};

const ARROWS = {
  arrowright: (index) => beside(index, 1),
  arrowleft: (index) => beside(index, -1),
  arrowdown: (index) => below(index, 1),
  arrowup: (index) => below(index, -1),
};

const removeAtCursor = (card) => remove(card, card.cursor, state.label);
const EDITS = {
  " ": (card) => toggle(card, card.cursor, state.label),
  backspace: removeAtCursor,
  delete: removeAtCursor,
  n: ({ cursor }) => {
    const label = freeLabel(state.card, cursor, state.label, state.labels);
    return stretch(state.card, { anchor: cursor, end: cursor, label });
  },
};

/** The key's own name, or for other alphabets and for digits that need Shift, that of its place. */
function nameOf({ key, code }) {
  if (/^([a-z\d/ ]|\w\w+)$/i.test(key)) return key.toLowerCase();
  return code === "Slash" ? "/" : code.replace(/^(Key|Digit)/, "").toLowerCase();
}

/** What a key makes of a card. The first press only shows the cursor. */
function editFor(key, isShifted) {
  if (key === "home" || key === "end") return (card) => moveTo(card, key === "home" ? 0 : card.words.length - 1);
  const next = ARROWS[key];
  const move = (card) => (isShifted ? resize(card, next, state.label) : moveTo(card, next(card.cursor)));
  const change = next ? move : EDITS[key];
  return change && ((card) => (card.cursor === null ? moveTo(card, card.marks[0]?.first ?? 0) : change(card)));
}

/** Within the search, the arrows go from the box through its results. */
function stepThroughResults(target, key) {
  const stops = [byId("query"), ...byId("results").querySelectorAll("button")];
  const step = { arrowdown: 1, arrowup: -1 }[key];
  if (!step || !stops.includes(target)) return false;
  stops[stops.indexOf(target) + step]?.focus();
  return true;
}

/** Act on a key, and return whether it was one of ours. */
function handle(event) {
  const { target } = event;
  const key = nameOf(event);
  if (event.ctrlKey || event.metaKey) return key === "s" && !event.altKey && (event.repeat || actions.save(), true);
  if (event.altKey || event.isComposing) return false;
  if (key === "escape" && target.matches("input, button")) return byId("passage").focus(), true;
  if (stepThroughResults(target, key)) return true;
  if (target.matches("input") || (target.matches("button") && ["enter", " "].includes(key))) return false;

  const label = /^\d$/.test(key) ? state.labels[key - 1] : undefined;
  const change = label === undefined ? editFor(key, event.shiftKey) : (card) => relabel(card, label);
  if (label !== undefined) actions.choose(label);
  if (change) {
    actions.edit(change);
    byId("passage").focus({ preventScroll: true });
  } else if (!event.repeat) {
    // A key that is held down must not accept text after text.
    COMMANDS[key]?.();
  }
  return Boolean(change || COMMANDS[key]);
}

document.addEventListener("keydown", (event) => {
  if (!state.dialog && handle(event)) event.preventDefault();
});
