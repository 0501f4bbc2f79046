// A question's rubric: the items to tick, and the fields that change them for every answer.

import { act } from "./actions.js";
import { rubricOf } from "./marks.js";
import { $, element, notice, number, parsePoints } from "./page.js";

export const itemsOf = (exercise) => rubricOf(exercise).filter(({ item }) => !item.removed);

let drawn; // what the elements show; they are made again only when that changes

export function drawRubric(exercise, most, ticks, toggle) {
  const items = itemsOf(exercise);
  const now = JSON.stringify(items);
  if (now !== drawn || !$("items").children.length) {
    drawn = now;
    $("items").replaceChildren(...items.map((each, at) => tickButton(each, at, toggle)));
    const sum = items.reduce((total, { item }) => total + Math.max(item.worth, 0), 0);
    const isWhole = Math.abs(sum - most) < 0.005;
    $("sum").textContent = isWhole ? "" : `The items add up to ${number(sum)}. An answer gets from 0 to ${number(most)}.`;
  }
  items.forEach(({ item }, at) => ($("items").children[at].ariaPressed = String(ticks.includes(item.id))));
  const editor = $("editor");
  const edited = JSON.stringify(items.map(({ item }) => item));
  const isTyping = editor.contains(document.activeElement) && document.activeElement.tagName !== "BUTTON";
  if (editor.dataset.shows !== edited && !isTyping) {
    editor.dataset.shows = edited;
    editor.replaceChildren(...[...items.map(({ item }) => item), null].map((item) => editorRow(exercise, most, item)));
  }
}

function tickButton({ item, html }, at, toggle) {
  const text = element("span", { className: "text" }, item.text);
  if (html) text.innerHTML = html;
  const worth = element("b", {}, `${item.worth < 0 ? "−" : "+"}${number(Math.abs(item.worth))}`);
  const key = at < 9 ? element("kbd", {}, at + 1) : "";
  return element("button", { className: "item", onclick: () => toggle(at) }, key, text, worth);
}

// A change counts once the field is left, since half a number would change every answer.
function editorRow(exercise, most, shown) {
  let before = shown;
  const worth = element("input", { className: "worth", value: number(shown?.worth ?? null), ariaLabel: "Worth", placeholder: "-0.5" });
  const text = element("textarea", { value: shown?.text ?? "", rows: 2, maxLength: 10000, ariaLabel: "Item", placeholder: "A new item" });

  function save(removed) {
    const points = parsePoints(worth.value);
    if (points === null || !(Math.abs(points) <= most) || !text.value.trim()) {
      return notice(`Not saved: an item needs some words, and a worth from -${number(most)} to ${number(most)}.`);
    }
    const id = before?.id ?? crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
    const item = { id, text: text.value.trim(), worth: points, removed };
    const change = { kind: "item", exercise, item, before };
    before = item;
    act(change);
  }

  if (shown) worth.onchange = text.onchange = () => save(false);
  const button = element("button", { onclick: () => save(shown !== null) }, shown ? "Remove" : "Add");
  return element("div", {}, worth, text, button);
}
