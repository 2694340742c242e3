// Requests. Each may safely be sent twice, so one that gets no reply is sent until it does.

import { update } from "./store.js";

const RETRY_MILLISECONDS = 1000;
// A program that was started again has another token.
const FORBIDDEN = 403;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function send(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, body && { method: "POST", headers, body: JSON.stringify(body) });
  return { status: response.status, ok: response.ok, text: await response.text() };
}

export async function call(path, body) {
  for (;;) {
    const reply = await send(path, body).catch(() => null);
    const isConnected = reply !== null && reply.status !== FORBIDDEN;
    update({ isConnected });
    if (isConnected && reply.ok) return JSON.parse(reply.text);
    if (isConnected) throw Object.assign(new Error(reply.text), { status: reply.status });
    await sleep(RETRY_MILLISECONDS);
  }
}
