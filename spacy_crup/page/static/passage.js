// The text on the card. Marks are drawn behind it, so that no word ever moves under the pointer.

import { byId, element, toneOf } from "./dom.js";
import { overlap, sizeOf } from "./marks.js";

const MOST_LANES = 3;
const passage = byId("passage");
const overlay = byId("marks");
const words = () => [...passage.children];

export function drawText(card) {
  const parts = (card?.words ?? []).flatMap(({ gap, text }) => [gap, element("span", { className: "word" }, text)]);
  passage.replaceChildren(...parts);
}

export function drawMarks(card, labels) {
  const marks = [...(card?.marks ?? [])].sort((one, other) => sizeOf(one) - sizeOf(other));
  passage.style.setProperty("--lanes", Math.min(labels.length, MOST_LANES));
  words().forEach((word, index) => word.classList.toggle("cursor", index === card.cursor));
  // A mark lies one lane below those inside it.
  const lanes = new Map();
  for (const mark of marks) {
    const inner = marks.filter((other) => lanes.has(other) && overlap(other, mark));
    lanes.set(mark, Math.max(-1, ...inner.map((other) => lanes.get(other))) + 1);
  }
  overlay.replaceChildren(...(card?.marks ?? []).map((mark) => drawn(mark, lanes.get(mark), labels)));
}

function drawn(mark, lane, labels) {
  const origin = overlay.getBoundingClientRect();
  const range = new Range();
  range.setStartBefore(words()[mark.first]);
  range.setEndAfter(words()[mark.last]);
  const boxes = joined([...range.getClientRects()]).map(({ left, top, right, bottom }) => {
    const box = element("span", { className: "box" });
    const place = { left: left - origin.left, top: top - origin.top, width: right - left, height: bottom - top };
    for (const [name, pixels] of Object.entries(place)) box.style[name] = `${pixels}px`;
    return box;
  });
  boxes[0]?.append(element("bdi", { className: "tag", title: mark.label, mark }, mark.label));
  const made = element("mark", { className: toneOf(labels, mark.label), ariaLabel: range.toString() }, ...boxes);
  made.style.setProperty("--lane", lane);
  return made;
}

const middle = (box) => (box.top + box.bottom) / 2;
const shareLine = (one, other) => one.top < middle(other) && middle(other) < one.bottom;

/** One box for those that touch. In text of mixed directions, a mark can have several on a line. */
function joined(rectangles) {
  const boxes = [];
  const byPlace = (one, other) => (shareLine(one, other) ? one.left - other.left : one.top - other.top);
  for (const { left, top, right, bottom } of rectangles.filter(({ width }) => width).sort(byPlace)) {
    const last = boxes.at(-1);
    if (last && shareLine(last, { top, bottom }) && left < last.right + 1) last.right = Math.max(last.right, right);
    else boxes.push({ left, top, right, bottom });
  }
  return boxes;
}

/** The word nearest to a point, on its line if it can be, and how many pixels away it is. */
export function wordAt(x, y) {
  let nearest = { index: null, distance: Infinity, rank: Infinity };
  words().forEach((word, index) => {
    for (const { left, top, right, bottom } of word.getClientRects()) {
      const [across, down] = [Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom)];
      const rank = across + down * passage.clientWidth;
      if (rank < nearest.rank) nearest = { index, distance: Math.hypot(across, down), rank };
    }
  });
  return nearest;
}

/** The word that the eye finds to the right (1) or the left (-1) of a word, or on the next line. */
export function beside(index, step) {
  const forward = getComputedStyle(passage).direction === "rtl" ? -1 : 1;
  const boxes = words().map((word) => word.getClientRects()[0]);
  const order = [...boxes.keys()].sort((one, other) =>
    shareLine(boxes[one], boxes[other]) ? forward * (boxes[one].left - boxes[other].left) : one - other,
  );
  return order[order.indexOf(index) + step * forward] ?? index;
}

/** The nearest word on the line below (1) or above (-1). */
export function below(index, step) {
  const boxes = words().map((word) => word.getClientRects()[0]);
  const own = boxes[index];
  const next = (step > 0 ? boxes.slice(index) : boxes.slice(0, index).reverse()).find((box) => !shareLine(own, box));
  return next ? wordAt((own.left + own.right) / 2, middle(next)).index : index;
}
