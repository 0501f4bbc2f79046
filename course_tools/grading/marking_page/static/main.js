// Chooses the view from the address, hands it the keys, and says whether everything is saved.

import { stacks, step } from "./actions.js";
import { homeView } from "./home.js";
import { events, outbox, send, state, sync } from "./marks.js";
import { $, counted, element, folder, notice, recall, remember } from "./page.js";
import { questionView } from "./question.js";
import { submissionsView } from "./submissions.js";

let view = {};
let opened = 0;

async function flush() {
  do await sync();
  while (outbox.length && !state.lost);
}

// Each view fetches what it needs, and gives a function that puts it on the page.
async function route(student) {
  const turn = ++opened;
  const [name, encoded] = location.hash.slice(1).split("/");
  const exercise = decodeURIComponent(encoded ?? "");
  view = {};
  if (name === "question" && !recall(`joined ${exercise} ${state.who}`, false)) {
    remember(`joined ${exercise} ${state.who}`, true);
    send({ kind: "share", exercise, has_share: true });
  }
  try {
    const fetching = name === "question" ? questionView(exercise) : name ? submissionsView(name === "flagged") : homeView();
    const [open] = await Promise.all([fetching, flush()]);
    if (turn !== opened) return;
    view = open();
    if (student) view.reveal?.(student);
  } catch (error) {
    if (turn !== opened) return;
    const text = error.status ? error.message : "This needs the server, and opens when that is back.";
    document.querySelector("main").replaceChildren(element("p", { className: "alert" }, text));
    view = { isWaiting: !error.status };
  }
}

const isTyping = () => document.activeElement.matches("textarea, input:not([type=checkbox])");

function draw() {
  const waiting = outbox.filter(({ kind }) => kind !== "share").length;
  const files = state.files.problem ? "the upload is held back" : state.files.current ? "grades are up to date" : "updating the grades";
  $("saving").textContent = state.lost ? "Not connected" : waiting ? "Saving…" : `Saved; ${files}`;
  const kept = state.isStored ? "kept in this browser" : "kept only while this tab stays open, as the browser's storage is full";
  $("lost").textContent = `${state.lost} You can go on: your changes (${waiting} so far) are ${kept}, and are sent when the server is back.`;
  $("lost").hidden = !state.lost;
  $("undo").disabled = !stacks.undo.length;
  $("redo").disabled = !stacks.redo.length;
  const hasNewWork = view.edition && view.edition !== state.edition;
  const isOld = view.isWaiting || hasNewWork || (view.runs ?? state.files.runs) !== state.files.runs;
  if (!isOld || state.lost || isTyping()) return view.draw?.();
  if (hasNewWork) notice("The class was graded again, and the page now shows the new work.");
  route();
}

function undo(from, to) {
  const last = step(from, to);
  if (!last) return;
  const [student] = Object.keys(last.change.answers ?? {});
  if (last.view === location.hash) return student && view.reveal?.(student);
  history.pushState(null, "", last.view);
  route(student);
}

const everywhere = {
  Z: (event) => (event.shiftKey ? undo("redo", "undo") : undo("undo", "redo")),
  N: () => $("names").click(),
};

// Digits go by their place on the keyboard, and so do the letters of other alphabets.
function keyOf({ key, code }) {
  const [, digit, letter] = /^(?:(?:Digit|Numpad)(\d)|Key([A-Z]))$/.exec(code) ?? [];
  if (key.length > 1) return { ArrowLeft: "←", ArrowRight: "→" }[key] ?? key;
  return digit ?? (/[a-z\d]/i.test(key) ? key.toUpperCase() : letter);
}

function onKey(event) {
  if ($("who").open || event.isComposing || !event.key) return;
  if (isTyping()) {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    return event.target.blur();
  }
  const key = keyOf(event);
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "Z");
  const action = view.keys?.[key] ?? everywhere[key];
  if (!action || isShortcut || (key === "Enter" && event.target.matches("a, button, summary"))) return;
  event.preventDefault();
  if (!event.repeat || "←→".includes(key)) action(event);
}

function askName() {
  const others = [...new Set(Object.values(state.markers).flat())];
  $("who-else").textContent = others.length ? `${counted(others.length, "marker")} so far: ${others.join(", ")}.` : "";
  $("who-name").value = state.who;
  $("who").showModal();
}

function useName(name) {
  if (!name) return askName();
  state.who = $("marker").textContent = name;
  remember("who", name);
  localStorage.setItem(`${folder} who`, name);
  route();
}

$("who").onclose = () => useName($("who-name").value.trim() || state.who);
$("marker").onclick = askName;
$("undo").onclick = () => undo("undo", "redo");
$("redo").onclick = () => undo("redo", "undo");
$("names").checked = false;
$("names").onchange = () => document.body.classList.toggle("names", $("names").checked);
events.addEventListener("change", draw);
addEventListener("keydown", onKey);
addEventListener("focusout", () => setTimeout(draw));
// After a click, Enter should mean "next" again, and not press the same button.
addEventListener("click", ({ detail, target }) => detail && target.closest("button, summary, [type=checkbox]")?.blur());
addEventListener("hashchange", () => route());
addEventListener("beforeunload", (event) => state.lost && outbox.length && event.preventDefault());
state.who = recall("who", localStorage.getItem(`${folder} who`)) ?? "";
await sync();
useName(state.who);
