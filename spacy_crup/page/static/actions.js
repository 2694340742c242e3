// Everything that the user can do.

import { areSame, cardOf, spansOf } from "./marks.js";
import { call, sleep } from "./server.js";
import { enqueue, state, update } from "./store.js";

// Nobody judges a text faster, so an earlier Accept is the second half of a double click.
const READING_MILLISECONDS = 250;
const POLL_MILLISECONDS = 500;
const CONFLICT = 409;
const UNSEEN = "That came before you could see these marks, so it did nothing.";

let cards = 0;

/** Take on a reply. A card that the server has not changed stays the same card. */
function show({ labels, asked, card: sent, progress }, notice = null) {
  const old = state.card;
  let card = sent && { ...cardOf(sent), id: ++cards, shownAt: performance.now() };
  const isSameText = card?.text === old?.text;
  if (card && isSameText) {
    const isSame = areSame(card.marks, old.marks) && card.seen === old.seen;
    card = isSame ? old : { ...card, cursor: old.cursor };
  }
  const explanation = isSameText && progress.learned === state.progress?.learned ? state.explanation : null;
  const label = state.label ?? labels[0];
  update({ labels, label, asked, card, progress, version: progress.version, explanation, notice, drag: null });
}

async function replaceCard(path, body) {
  update({ isLeaving: true });
  const reply = await call(path, body);
  show(reply, reply.undone ? `The last ${reply.undone} was taken back.` : null);
}

/** Queue an action on the card that the user sees now. If another has come by its turn, it is not done. */
function onCard(action) {
  const seen = state.card?.id;
  if (seen) enqueue(() => (state.card?.id === seen ? action(state.card) : update({ notice: UNSEEN })));
}

/** `change` makes a new card of the old. */
export const edit = (change) =>
  onCard(async (old) => {
    const card = change(old);
    update({ card, notice: null });
    if (!areSame(card.marks, old.marks)) await call("edit", { text: card.text, marks: spansOf(card) });
  });

export const choose = (label) => enqueue(() => update({ label }));

function answer(marksOf) {
  if (performance.now() - state.card?.shownAt < READING_MILLISECONDS) return update({ notice: UNSEEN });
  onCard(async (card) => {
    const { text, seen } = card;
    try {
      await replaceCard("answer", { text, seen, marks: marksOf(card) });
    } catch (error) {
      if (error.status === CONFLICT) await replaceCard("look", { text });
      throw error;
    }
    const hits = state.results?.hits.map((hit) => (hit.text === text ? { ...hit, answered: true } : hit));
    update({ results: hits && { ...state.results, hits } });
  });
}

export const accept = () => answer(spansOf);
export const skip = () => state.card?.text === state.asked && answer(() => null);
export const undo = () => enqueue(() => replaceCard("undo", { id: crypto.randomUUID() }));

/** Show `text`, or else the model's question, and then call `then`. */
export const look = (text, then) => enqueue(() => replaceCard("look", { text }).then(then));

/** Show the next answer that the model disagrees with. */
export const review = () =>
  enqueue(() => {
    const texts = state.progress.disagreements.map(({ text }) => text);
    if (!texts.length) return update({ notice: "The model agrees with every answer that it has reviewed." });
    return replaceCard("look", { text: texts[(texts.indexOf(state.card?.text) + 1) % texts.length] });
  });

/** The passages that hold `text`, or in which the model gives it `label`, after the `earlier` ones. */
export const search = (text, label = null, earlier = []) =>
  enqueue(async () => {
    const { total, hits } = await call("search", { text, label, shown: earlier.length });
    update({ results: { text, label, total, hits: [...earlier, ...hits] }, notice: null });
  });

// The next two may wait for the model, so the queue only starts them.

export const explain = () =>
  enqueue(() => {
    if (state.explanation || !state.card) return update({ explanation: null });
    const asking = {};
    update({ explanation: asking });
    call("explain", { text: state.card.text }).then(
      (explanation) => state.explanation === asking && update({ explanation }),
      (error) => update({ explanation: null, notice: error.message }),
    );
  });

export const save = () =>
  enqueue(() => {
    update({ notice: "It is saving the model. You can go on meanwhile." });
    call("save", { finish: false }).then(
      ({ lines: [title, ...lines] }) => update({ notice: `${title}. ${lines.join(" ")}` }),
      (error) => update({ notice: `The model was not saved. ${error.message}` }),
    );
  });

export function askToFinish() {
  const lines = ["This saves the model and its report, and stops. The same command goes on from here."];
  update({ dialog: { title: "Finish?", lines, canChoose: true } });
}

export function finish() {
  update({ dialog: { title: "Saving", lines: ["It is learning from every answer, and measuring the result."] } });
  enqueue(async () => {
    try {
      const [title, ...lines] = (await call("save", { finish: true })).lines;
      update({ isFinished: true, dialog: { title, lines: [...lines, "You can close this tab."] } });
    } catch (error) {
      update({ dialog: { title: "The model was not saved", lines: [error.message], canChoose: true } });
    }
  });
}

/** Follow the model and other tabs. Whatever the user does meanwhile goes first. */
async function poll() {
  const before = state.progress;
  const progress = await call("progress");
  if (state.progress !== before || state.isFinished) return;
  update({ progress });
  if (progress.is_finishing && state.dialog?.title !== "Saving") return finish();
  if (progress.version === state.version || state.waiting || state.drag) return;
  const { card } = state;
  const reply = await call("look", { text: card?.text });
  if (state.card === card && !state.waiting && !state.drag) show(reply, state.notice);
}

export async function start() {
  look(null);
  while (!state.isFinished) {
    await sleep(POLL_MILLISECONDS);
    if (state.progress && !document.hidden && !state.isFinished) {
      await poll().catch((error) => update({ notice: error.message }));
    }
  }
}
