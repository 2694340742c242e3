// The page's one state, and the one queue in which actions change it.

export const state = {
  labels: [],
  /** The label of new marks. */
  label: null,
  /** The text that is shown, with its marks. Its `id` changes whenever the server changes either. */
  card: null,
  /** The text of the model's question, which is the card's unless the user chose another. */
  asked: null,
  /** The progress's `version` when the card was fetched. */
  version: null,
  /** Whether the card is about to be replaced. */
  isLeaving: false,
  /** The mark that the pointer is making, which joins the card on release. */
  drag: null,
  progress: null,
  results: null,
  explanation: null,
  notice: null,
  dialog: null,
  isConnected: true,
  isFinished: false,
  /** The number of actions in the queue. */
  waiting: 0,
};

let render = () => {};
let queue = Promise.resolve();

export function onChange(listener) {
  render = listener;
}

export function update(changes) {
  render(Object.assign(state, changes));
}

/** Run `action` once all earlier ones are done. If it fails, say why. */
export function enqueue(action) {
  update({ waiting: state.waiting + 1 });
  queue = queue
    .then(action)
    .catch((error) => update({ notice: error.message }))
    .finally(() => update({ waiting: state.waiting - 1, isLeaving: false }));
}
