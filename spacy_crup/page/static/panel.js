// The side panel: how good the model is, where it disagrees with the user, and what it finds.

import * as actions from "./actions.js";
import { byId, counted, element, quoted, toneOf } from "./dom.js";

const [WIDTH, TOP, BOTTOM] = [260, 4, 84];
const SHORTEST_CURVE = 20;
const LISTED_DISAGREEMENTS = 4;

const points = (share) => Math.round(100 * share);

export function drawOutlook({ answered, skipped, mentions, outlook, curve, is_measuring, measuring_error }, labels) {
  const counts = [counted(answered, "answer"), counted(mentions, "mention")];
  byId("counts").textContent = [...counts, ...(skipped ? [`${skipped} skipped`] : [])].join(" · ");
  const rows = Object.entries(outlook?.scores ?? {}).map(([label, { precision, recall }]) => {
    const name = element("th", { className: toneOf(labels, label) }, element("bdi", {}, label));
    return element("tr", {}, name, scoreCell(precision), scoreCell(recall));
  });
  byId("score-rows").replaceChildren(...rows);
  byId("measured").hidden = !curve.length;
  drawCurve("precision", curve);
  drawCurve("recall", curve);

  const when = outlook ? `Measured at ${counted(outlook.answers, "answer")}.` : "It is measured after five answers and a mention.";
  const trouble = measuring_error ? ` Measuring failed: ${measuring_error}` : "";
  byId("measuring").textContent = is_measuring ? `${outlook ? when : ""} It is measuring now.` : when + trouble;
  byId("verdict").className = outlook?.status ?? "";
  byId("verdict").replaceChildren(...(outlook ? [element("b", {}, outlook.headline), ` ${outlook.reason}`] : []));
}

const scoreCell = ([value, low, high]) =>
  element("td", {}, element("b", {}, points(value)), element("small", {}, ` ${points(low)}–${points(high)}`));

/** The score as a line, and its interval as a band. A first point is drawn as a short stroke. */
function drawCurve(name, curve) {
  const step = WIDTH / Math.max(curve.at(-1)?.[0] ?? 0, SHORTEST_CURVE);
  const all = curve.length === 1 ? [[curve[0][0] - 1, curve[0][1]], ...curve] : curve;
  const line = (part) => all.map(([answers, scores]) => `${answers * step},${BOTTOM - scores[name][part] * (BOTTOM - TOP)}`);
  const [path, band] = ["polyline", "polygon"].map((shape) => byId("curve").querySelector(`${shape}.${name}`));
  path.setAttribute("points", line(0).join(" "));
  band.setAttribute("points", [...line(1), ...line(2).reverse()].join(" "));
}

export function drawDisagreements(disagreements) {
  const items = disagreements.slice(-LISTED_DISAGREEMENTS).reverse().map(({ text, missed, added }) => {
    const words = missed.length ? ["Misses ", ...quoted(missed)] : ["Also marks ", ...quoted(added)];
    return element("li", {}, element("button", { onclick: () => actions.look(text) }, ...words));
  });
  byId("disagreeing").hidden = !items.length;
  byId("review-count").textContent = counted(disagreements.length, "disagreement");
  byId("disagreements").replaceChildren(...items);
}

export function drawFinds(finds, wordsRead, labels) {
  const items = finds.map(({ text, label, count, is_new }) => {
    const className = `chip ${toneOf(labels, label)} ${is_new ? "new" : ""}`;
    const properties = { className, title: `${label}: show where`, onclick: () => actions.search(text, label) };
    return element("li", {}, element("button", properties, element("bdi", {}, text), element("small", {}, count)));
  });
  byId("finds").replaceChildren(...items);
  byId("finds-note").textContent = finds.length
    ? `The commonest in ${counted(wordsRead, "word")}. Those in bold are new: you never gave them.`
    : "Nothing yet. Mark a mention, or search for one.";
}
