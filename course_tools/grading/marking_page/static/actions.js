// What a marker can do, and the stacks from which it is undone and done again.

import { isAnothers, markOf, pointsOf, rubricOf, scoreOf, send, state } from "./marks.js";
import { notice, number, parsePoints, recall, remember } from "./page.js";

const DEPTH = 200;
const TYPING_MS = 300;
export const stacks = recall("undo", { undo: [], redo: [] });

// The change that would put back what this one is about to replace.
function inverse({ kind, exercise, answers, item, score, comment }) {
  if (kind === "item") {
    const before = rubricOf(exercise).find((each) => each.item.id === item.id)?.item;
    return { kind, exercise, item: before ?? { ...item, removed: true }, before: item };
  }
  const mark = markOf(Object.keys(answers)[0], exercise);
  const saw = Object.entries(answers).map(([id, answer]) => [id, markOf(id, exercise).answer || answer]);
  return {
    kind,
    exercise,
    answers: Object.fromEntries(saw),
    score: score && scoreOf(mark),
    comment: comment === undefined ? undefined : mark.comment,
  };
}

function record(stack, change) {
  stacks[stack] = [...stacks[stack], { change: inverse(change), view: location.hash }].slice(-DEPTH);
  remember("undo", stacks);
}

export function act(change, delay) {
  if (!change.id) {
    stacks.redo = [];
    record("undo", change);
  }
  send(change, delay);
}

// `answers` has the digest of the answer on screen for each student who gets the mark.
export const markChange = (exercise, answers, what) => ({ kind: "mark", exercise, answers, seen: state.head, ...what });

// Returns what was undone or redone, so that it can be shown.
export function step(from, to) {
  const last = stacks[from].pop();
  if (!last) return null;
  const { change } = last;
  const others = Object.keys(change.answers ?? {}).map((id) => markOf(id, change.exercise)).filter(isAnothers);
  if (others.length) {
    remember("undo", stacks);
    notice(`That mark is now from ${others[0].who}, so it was left as it is.`);
    return last;
  }
  record(to, change);
  stacks[to].at(-1).view = last.view;
  send({ ...change, seen: state.head });
  return last;
}

// Saves a field at each keystroke. All that is typed on one visit to it is one step to undo, and
// is judged against what the field showed when the visit began.
function saveAsTyped(field, begin, write, read) {
  let change;
  let before;
  field.addEventListener("focus", () => {
    change = begin();
    before = markOf(Object.keys(change.answers)[0], change.exercise);
    if (field.value !== write(before, change)) field.value = write(before, change);
  });
  field.addEventListener("input", () => act(Object.assign(change, read(before)), TYPING_MS));
}

export function commentField(field, begin) {
  saveAsTyped(field, begin, (mark) => mark.comment, () => ({ comment: field.value.toWellFormed?.() ?? field.value }));
}

// While the field holds no valid points, the mark is what it was before: 15 must not leave a 1.
export function pointsField(field, begin, least, most) {
  const write = (mark, { exercise }) => number(pointsOf(mark, exercise, most));
  saveAsTyped(field, begin, write, (before) => {
    const points = parsePoints(field.value);
    const isValid = points === null || (points >= least && points <= most);
    field.ariaInvalid = String(!isValid);
    return { score: isValid ? { ticks: [], points } : scoreOf(before) };
  });
  field.addEventListener("focus", () => field.select());
  field.addEventListener("blur", () => {
    if (field.ariaInvalid !== "true") return;
    notice(`“${field.value}” was not saved: the points are a number from ${number(least)} to ${number(most)}.`);
    field.ariaInvalid = "false";
  });
}

// Nothing is written into a field that is being typed in.
export function show(field, text) {
  if (field !== document.activeElement) field.value = text;
}
