// Every string reaches the page as a text node, so users' text can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const TONES = 6;

/** The class that gives a label its colour. */
export const toneOf = (labels, label) => `tone-${labels.indexOf(label) % TONES}`;

/** Words in quotes, each with its own direction. */
export const quoted = (texts) => texts.flatMap((text, index) => [index ? ", “" : "“", element("bdi", {}, text), "”"]);
