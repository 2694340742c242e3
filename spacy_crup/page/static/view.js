// The state, drawn. Nothing here moves the focus, except into and out of the dialog.

import * as actions from "./actions.js";
import { byId, counted, element, quoted, toneOf } from "./dom.js";
import { areSame, markAt, spansOf, stretch } from "./marks.js";
import { drawDisagreements, drawFinds, drawOutlook } from "./panel.js";
import { drawMarks, drawText } from "./passage.js";

const UNREACHABLE =
  "The program does not answer. This page keeps trying. If the program has stopped, run the same command again: all that it had received is saved.";

const drawn = new Map();

/** Call `draw` if its arguments have changed. Drawing a list again would take the focus from its buttons. */
function redraw(draw, ...parts) {
  if (!areSame(drawn.get(draw), parts)) draw(...parts);
  drawn.set(draw, parts);
}

export function render(state) {
  const { card, drag, labels, label, progress } = state;
  const shown = drag?.end === undefined ? card : stretch(card, drag);
  const notice = state.isConnected || state.isFinished ? state.notice : UNREACHABLE;
  document.body.ariaBusy = state.waiting > 0;
  byId("card").classList.toggle("leaving", state.isLeaving);
  redraw(drawNotice, notice);
  redraw(drawStatus, ...statusOf(state));
  redraw(drawDialog, state.dialog);
  if (!progress) return;
  redraw(drawLabels, labels, label);
  redraw(drawCard, card && { words: card.words });
  redraw(drawMarks, shown && { marks: shown.marks, cursor: shown.cursor, id: shown.id }, labels, byId("sheet").clientWidth);
  redraw(drawCursor, card?.words[card.cursor]?.text, card?.cursor, card && markAt(card, card.cursor ?? -1, label)?.label);
  redraw(drawPrompt, promptFor(state), Boolean(card), !card || card.text === state.asked);
  redraw(drawDifference, progress.disagreements.find(({ text }) => text === card?.text));
  redraw(drawExplanation, state.explanation, labels);
  redraw(drawResults, state.results);
  redraw(drawOutlook, { ...progress, finds: null, disagreements: null }, labels);
  redraw(drawDisagreements, progress.disagreements);
  redraw(drawFinds, progress.finds, progress.words_read, labels);
}

function drawNotice(notice) {
  byId("notice").textContent = notice ?? "";
}

function statusOf({ isFinished, isConnected, progress }) {
  if (isFinished) return ["Finished", ""];
  if (!isConnected) return ["Not connected", "damaged"];
  if (progress?.error) return [`Learning failed: ${progress.error}`, "damaged"];
  const activity = progress?.activity ?? (progress?.learned < progress?.answered ? "Learning" : null);
  return activity ? [activity, "draft"] : ["Up to date", ""];
}

function drawStatus(textContent, className) {
  Object.assign(byId("activity"), { textContent, className });
}

function drawLabels(labels, chosen) {
  const buttons = labels.map((name, index) => {
    const key = labels.length > 1 && index < 9 ? [" ", element("kbd", {}, index + 1)] : [];
    const properties = { className: toneOf(labels, name), ariaPressed: name === chosen, onclick: () => actions.choose(name) };
    return element("button", properties, element("bdi", {}, name), ...key);
  });
  byId("labels").replaceChildren(...buttons);
  for (const hint of document.querySelectorAll(".several")) hint.hidden = labels.length < 2;
}

function drawCard(card) {
  drawText(card);
  const isTyping = document.activeElement.matches("input");
  if (!isTyping && byId("card").getBoundingClientRect().top < 0) byId("card").scrollIntoView();
}

function drawCursor(word, index, label) {
  byId("spoken").textContent = [word, label].filter(Boolean).join(", ");
  if (index !== null) document.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
}

function promptFor({ card }) {
  if (!card) return "There is nothing left to ask. Try a sentence, or finish.";
  if (card.accepted && areSame(card.accepted, spansOf(card))) return "This is your answer. You can change it.";
  if (card.accepted) return "You answered this otherwise. Accept to change your answer.";
  return card.marks.length ? "Is every mention marked, and nothing else?" : "Is there anything to mark?";
}

function drawPrompt(prompt, hasCard, isAsked) {
  byId("prompt").textContent = prompt;
  for (const id of ["accept", "skip", "explain"]) byId(id).disabled = !hasCard;
  byId("skip").hidden = !isAsked;
  byId("back").hidden = isAsked;
}

function drawDifference(disagreement) {
  const { missed = [], added = [] } = disagreement ?? {};
  const parts = [...(missed.length ? ["misses ", ...quoted(missed)] : [])];
  if (added.length) parts.push(missed.length ? ", and marks " : "also marks ", ...quoted(added));
  byId("difference").replaceChildren(...(parts.length ? ["The model ", ...parts, "."] : []));
}

function drawExplanation(explanation, labels) {
  const items = explanation?.candidates?.map(({ text, label, probability, status, reason }) => {
    const name = element("bdi", { className: `chip ${toneOf(labels, label)}`, title: label }, text);
    return element("li", { className: status }, name, ` ${label} ${probability ?? ""} `, element("span", { className: "note" }, reason));
  });
  const nothing = items ? "The model considers no words here." : "Asking the model.";
  byId("explanation").hidden = !explanation;
  byId("explanation").replaceChildren(...(items?.length ? items : [element("li", { className: "note" }, nothing)]));
}

function drawResults(results) {
  byId("results").hidden = !results;
  if (!results) return;
  const { text, label, total, hits } = results;
  byId("result-count").textContent = `${label ? "The model marks it" : "It occurs"} in ${counted(total, "passage")}.`;
  const items = hits.map(({ text, before, found, after, answered }) => {
    const onclick = () => (byId("passage").focus(), actions.look(text));
    const properties = { dir: "auto", className: answered ? "done" : "", onclick };
    return element("li", {}, element("button", properties, before, element("b", {}, found), after));
  });
  const more = element("button", { onclick: () => actions.search(text, label, hits) }, "Show more");
  byId("result-list").replaceChildren(...items, ...(hits.length < total ? [element("li", {}, more)] : []));
}

function drawDialog(dialog) {
  const box = byId("finishing");
  if (!dialog) {
    if (box.open) box.close(), byId("passage").focus();
    return;
  }
  byId("finish-title").textContent = dialog.title;
  byId("finish-lines").replaceChildren(...dialog.lines.map((line) => element("p", {}, line)));
  byId("finish-buttons").hidden = !dialog.canChoose;
  if (!box.open) box.showModal();
  if (dialog.canChoose) byId("confirm").focus();
}
