// Input queues actions, actions change the state, and the view draws it. The server holds all work.

import * as actions from "./actions.js";
import { byId } from "./dom.js";
import "./keyboard.js";
import "./pointer.js";
import { onChange, state, update } from "./store.js";
import { render } from "./view.js";

const dismiss = () => state.dialog?.canChoose && update({ dialog: null });

const CLICKS = {
  accept: actions.accept,
  skip: actions.skip,
  back: () => actions.look(null),
  explain: actions.explain,
  undo: actions.undo,
  review: actions.review,
  save: actions.save,
  finish: actions.askToFinish,
  confirm: actions.finish,
  cancel: dismiss,
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = () => action();

// A button that kept the focus after a click would take the next Enter or Space for itself.
document.addEventListener("click", ({ target, detail }) => {
  if (detail && !state.dialog && target.closest("button")) byId("passage").focus({ preventScroll: true });
});

byId("finishing").oncancel = (event) => (event.preventDefault(), dismiss());
// A browser closes a dialog at the second Escape, whatever the page says.
byId("finishing").onclose = () => state.dialog && byId("finishing").showModal();

byId("query").oninput = () => update({ results: null });
byId("search").onsubmit = (event) => (event.preventDefault(), actions.search(byId("query").value));

byId("try").onsubmit = (event) => {
  const [box, text] = [byId("sentence"), byId("sentence").value];
  event.preventDefault();
  // Whoever has gone on typing keeps the box.
  actions.look(text, () => document.activeElement === box && box.value === text && byId("passage").focus());
};

onChange(render);
addEventListener("resize", () => update({}));
actions.start();
