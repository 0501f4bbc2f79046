// The marks as this page knows them: the server's, with the changes that it has not yet confirmed.
// Each change waits in the browser's storage until then, so a reload or a lost connection loses none.

import { folder, notice, request, withdraw } from "./page.js";

const BLANK = { points: null, ticks: [], comment: "", answer: "", conflict: "", who: "" };
const PREFIX = `${folder} change `;
const BATCH = 200;
const POLL_MS = 1500;

export const state = { who: "", head: 0, edition: "", markers: {}, files: {}, lost: "", isStored: true };
export const events = new EventTarget();
const confirmed = new Map();
let pending = new Map();
let rubrics = {};
export let outbox = Object.keys(localStorage)
  .filter((key) => key.startsWith(PREFIX))
  .map((key) => JSON.parse(localStorage.getItem(key)))
  .sort((a, b) => a.order - b.order);

const placeOf = (id, exercise) => `${id} ${exercise}`;

export function markOf(id, exercise) {
  const place = placeOf(id, exercise);
  return pending.get(place) ?? confirmed.get(place) ?? BLANK;
}

export function rubricOf(exercise) {
  const items = new Map((rubrics[exercise] ?? []).map((each) => [each.item.id, each]));
  for (const { kind, item, exercise: own } of outbox) {
    if (kind !== "item" || own !== exercise) continue;
    const known = items.get(item.id);
    items.set(item.id, { item, html: known?.item.text === item.text ? known.html : null });
  }
  return [...items.values()];
}

export function pointsOf(mark, exercise, most) {
  if (!mark.ticks.length) return mark.points;
  const ticked = rubricOf(exercise).filter(({ item }) => !item.removed && mark.ticks.includes(item.id));
  return Math.min(Math.max(ticked.reduce((sum, { item }) => sum + item.worth, 0), 0), most);
}

export const isScored = (mark) => mark.points !== null || mark.ticks.length > 0;
export const scoreOf = (mark) => ({ ticks: mark.ticks, points: mark.ticks.length ? null : mark.points });
export const isAnothers = (mark) => mark.who !== "" && mark.who !== state.who;

// Whether the answer, or what it is worth, is no longer what the marker saw.
export const hasChanged = (mark, answer, most) =>
  isScored(mark) && (mark.answer !== answer || (mark.out_of ?? most) !== most);

function changed() {
  pending = new Map();
  for (const { kind, exercise, answers, score, comment, who } of outbox) {
    for (const [id, answer] of kind === "mark" ? Object.entries(answers) : []) {
      const scored = score && { ...score, answer, out_of: null, conflict: "" };
      const mark = { ...markOf(id, exercise), ...scored, who };
      pending.set(placeOf(id, exercise), { ...mark, comment: comment ?? mark.comment });
    }
  }
  events.dispatchEvent(new Event("change"));
}

// A change that is given again is a later draft of itself, as when a comment is being typed.
export function send(change, delay = 0) {
  change.id ??= Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("-");
  change.revision = (change.revision ?? 0) + 1;
  change.order = Math.max(Date.now(), (outbox.at(-1)?.order ?? 0) + 1);
  change.who = state.who;
  outbox = [...outbox.filter(({ id }) => id !== change.id), structuredClone(change)];
  try {
    localStorage.setItem(PREFIX + change.id, JSON.stringify(change));
  } catch {
    state.isStored = false;
  }
  changed();
  syncIn(delay);
}

let timer;
let running;

function syncIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(sync, delay);
}

// One request at a time, so that changes arrive in order.
export function sync() {
  running ??= exchange().finally(() => {
    running = null;
    syncIn(outbox.length && !state.lost ? 50 : POLL_MS);
  });
  return running;
}

async function exchange() {
  const changes = outbox.slice(0, BATCH);
  let news;
  try {
    news = await request("sync", { since: state.head, changes }, state.head ? 10 : 60);
  } catch (error) {
    state.lost = error.status ? error.message : "The connection to the server is lost.";
    return events.dispatchEvent(new Event("change"));
  }
  for (const change of changes) {
    const reason = news.refused[change.id];
    if (reason) notice(`Not saved: ${reason}${change.comment ? `\nYour comment was: ${change.comment}` : ""}`);
    if (outbox.includes(change)) localStorage.removeItem(PREFIX + change.id);
  }
  outbox = outbox.filter((change) => !changes.includes(change));
  for (const mark of news.marks) {
    const before = confirmed.get(placeOf(mark.id, mark.exercise));
    confirmed.set(placeOf(mark.id, mark.exercise), mark);
    const differs = before?.points !== mark.points || before.comment !== mark.comment;
    if (before?.who === state.who && isAnothers(mark) && !mark.conflict && differs) {
      notice(`${mark.who} has changed a mark of yours in ${mark.exercise}.`);
    }
    const dispute = `You and another marker gave different points in ${mark.exercise}. Both are kept, and no upload is written until one of you settles it.`;
    const isMyDispute = ({ exercise, conflict }) => exercise === mark.exercise && `${conflict} `.includes(` from ${state.who} `);
    if (isMyDispute(mark)) notice(dispute);
    else if (before?.conflict && ![...confirmed.values()].some(isMyDispute)) withdraw(dispute);
  }
  rubrics = news.rubrics;
  const { head, edition, markers, files } = news;
  Object.assign(state, { head, edition, markers, files, lost: "" });
  state.isStored ||= !outbox.length;
  changed();
}
