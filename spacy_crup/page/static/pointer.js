// Marking by mouse or touch.

import { edit } from "./actions.js";
import { byId } from "./dom.js";
import { cycle, freeLabel, markAt, stretch, toggle } from "./marks.js";
import { wordAt } from "./passage.js";
import { state, update } from "./store.js";

// How far from a word a press may be, which covers the spaces and the edge of a mark's box.
const REACH_PIXELS = 10;
const sheet = byId("sheet");

/** A drag from a mark's tag, or from either of its ends, resizes it. Any other makes a new mark. */
function press(event) {
  const { card, labels } = state;
  const { index, distance } = wordAt(event.clientX, event.clientY);
  const tagged = event.target.mark;
  if (event.button !== 0 || !card || (distance > REACH_PIXELS && !tagged)) return;
  const under = event.shiftKey ? undefined : markAt(card, index, state.label);
  const mark = tagged ?? ([under?.first, under?.last].includes(index) ? under : undefined);
  const label = mark?.label ?? freeLabel(card, index, state.label, labels);
  sheet.setPointerCapture(event.pointerId);
  update({ drag: { from: index, mark, label, isTag: Boolean(tagged), isNew: event.shiftKey } });
}

function pull({ clientX, clientY }) {
  const { drag } = state;
  if (!drag) return;
  const { from, mark, isTag } = drag;
  // A tag lies below its line, and nearer to the next.
  const end = wordAt(clientX, clientY - (isTag ? REACH_PIXELS : 0)).index;
  if (end === (drag.end ?? from)) return;
  const movesStart = isTag ? end < mark.first : from === mark?.first;
  update({ drag: { ...drag, end, anchor: !mark ? from : movesStart ? mark.last : mark.first } });
}

function release() {
  const { drag } = state;
  if (!drag) return;
  const { from, mark, isTag, isNew } = drag;
  if (drag.end !== undefined || isNew) edit((card) => stretch(card, { anchor: from, end: from, ...drag }));
  else edit((card) => (isTag ? cycle(card, mark, state.labels) : toggle(card, from, state.label)));
  update({ drag: null });
}

sheet.addEventListener("pointerdown", press);
sheet.addEventListener("pointermove", pull);
sheet.addEventListener("pointerup", release);
sheet.addEventListener("pointercancel", () => update({ drag: null }));
