// The edits of a card. Each returns a new card. Positions are word indices, with `last` included.
//
// While a mark is being made or resized, `card.run` holds it with the marks that were there before,
// so that a mark which it has swallowed comes back when it shrinks again.

export function cardOf({ spans, ...card }) {
  const marks = spans.map(([start, end, label]) => ({
    first: card.words.findIndex((word) => word.end > start),
    last: card.words.findLastIndex((word) => word.start < end),
    label,
  }));
  return { ...card, marks: marks.sort(inOrder), cursor: null, run: null };
}

/** The marks by the server's own offsets: `[start, end, label]`. */
export const spansOf = ({ marks, words }) =>
  marks.map(({ first, last, label }) => [words[first].start, words[last].end, label]);

export const areSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const sizeOf = (mark) => mark.last - mark.first;
export const overlap = (one, other) => one.first <= other.last && other.first <= one.last;

const inOrder = (one, other) => one.first - other.first || one.last - other.last;
const holds = (outer, inner) => outer.first <= inner.first && inner.last <= outer.last;
const marksAt = (card, index) => card.marks.filter((mark) => holds(mark, { first: index, last: index }));
const without = (card, mark) => card.marks.filter((other) => !areSame(other, mark));

/** Of the marks on a word, the one with the chosen label, or else the shortest. */
export function markAt(card, index, label) {
  const marks = marksAt(card, index).sort((one, other) => sizeOf(one) - sizeOf(other));
  return marks.find((mark) => mark.label === label) ?? marks[0];
}

/** The chosen label, or if the word has that already, the first that it lacks. */
export function freeLabel(card, index, label, labels) {
  const taken = marksAt(card, index).map((mark) => mark.label);
  return [label, ...labels].find((one) => !taken.includes(one)) ?? label;
}

/** Mark from `anchor` to `end`. Of the `others`, those that it touches stay only if they nest with it. */
function place(card, run) {
  const { anchor, end, label, others } = run;
  const mark = { first: Math.min(anchor, end), last: Math.max(anchor, end), label };
  const nests = (other) => other.label !== label && holds(other, mark) !== holds(mark, other);
  const kept = others.filter((other) => !overlap(other, mark) || nests(other));
  return { ...card, marks: [...kept, mark].sort(inOrder), cursor: end, run };
}

export const moveTo = (card, cursor) => ({ ...card, cursor, run: null });

/** A new mark, or a new extent for `mark`. */
export const stretch = (card, { anchor, end, label, mark }) =>
  place(card, { anchor, end, label, others: without(card, mark) });

export const remove = (card, index, label) => ({ ...moveTo(card, index), marks: without(card, markAt(card, index, label)) });

export const toggle = (card, index, label) =>
  markAt(card, index, label) ? remove(card, index, label) : stretch(card, { anchor: index, end: index, label });

/** Move one end of the cursor's mark to the word that `next` gives. On an unmarked word, start a mark. */
export function resize(card, next, label) {
  const { cursor } = card;
  const mark = markAt(card, cursor, label) ?? { first: cursor, last: cursor, label };
  const [anchor, end] = cursor === mark.first ? [mark.last, mark.first] : [mark.first, mark.last];
  const run = card.run ?? { anchor, end, label: mark.label, others: without(card, mark) };
  return place(card, { ...run, end: next(run.end) });
}

/** Give `label` to the mark that is being made, or else to the cursor's, unless one there has it. */
export function relabel(card, label) {
  const mark = card.cursor === null ? null : markAt(card, card.cursor, label);
  if (!mark || mark.label === label) return card.run?.label === label ? card : moveTo(card, card.cursor);
  if (card.run) return place(card, { ...card.run, label });
  return moveTo(stretch(card, { anchor: mark.first, end: mark.last, label, mark }), card.cursor);
}

/** Give `mark` the next label that no mark on its words has. */
export function cycle(card, mark, labels) {
  const at = labels.indexOf(mark.label);
  const taken = card.marks.filter((other) => overlap(other, mark)).map((other) => other.label);
  const label = [...labels.slice(at), ...labels].find((one) => !taken.includes(one)) ?? mark.label;
  return stretch(card, { anchor: mark.first, end: mark.last, label, mark });
}
