// Offers the lines of earlier comments on a question, the commonest first, to use again.

import { element } from "./page.js";

const MOST = 6;

export function suggestComments(field, list, comments) {
  let offered = [];
  let chosen = -1;
  let known = [];

  function draw() {
    const lines = field.value.split("\n");
    const words = lines.at(-1).toLowerCase().split(/\s+/);
    const fits = (line) => !lines.includes(line) && words.every((word) => line.toLowerCase().includes(word));
    offered = field === document.activeElement ? known.filter(fits).slice(0, MOST) : [];
    const option = (line, at) =>
      element("div", { role: "option", ariaSelected: String(at === chosen), onmousedown: (event) => take(event, line) }, line);
    list.replaceChildren(...offered.map(option));
    if (field === document.activeElement) list.scrollIntoView({ block: "nearest" });
  }

  function take(event, line) {
    event.preventDefault();
    event.stopPropagation();
    field.value = [...field.value.split("\n").slice(0, -1), line].join("\n");
    field.dispatchEvent(new Event("input"));
  }

  field.addEventListener("focus", () => {
    const counts = new Map();
    for (const line of comments().flatMap((comment) => comment.split("\n"))) {
      if (line.trim()) counts.set(line, (counts.get(line) ?? 0) + 1);
    }
    known = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  });
  for (const name of ["focus", "input", "blur"]) {
    field.addEventListener(name, () => {
      chosen = -1;
      draw();
    });
  }
  field.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && chosen >= 0) return take(event, offered[chosen]);
    const move = { ArrowDown: 1, ArrowUp: chosen >= 0 ? -1 : 0 }[event.key];
    if (!move || !offered.length || field.selectionStart < field.value.length) return;
    event.preventDefault();
    chosen = Math.min(chosen + move, offered.length - 1);
    draw();
  });
}
