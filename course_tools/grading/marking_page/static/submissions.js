// One whole submission at a time: its flags, its cells, and a field for every override.

import { act, commentField, markChange, pointsField, show } from "./actions.js";
import { hasChanged, isScored, markOf, pointsOf, scoreOf, state } from "./marks.js";
import { $, element, listKeys, notice, number, recall, remember, request, useTemplate } from "./page.js";

// A settled submission stays in the list until the marker leaves it, so that the list does not move.
let listed = [];
addEventListener("hashchange", () => (listed = []));

export async function submissionsView(onlyFlagged) {
  let { roll } = await request("class");
  listed = roll.filter(({ id, flags }) => flags.length || !onlyFlagged || listed.includes(id)).map(({ id }) => id);
  let found = listed;
  let current = recall("submission", null);
  let shown = null;
  let runs = state.files.runs;
  const rowOf = (id) => roll.find((row) => row.id === id);

  async function go(id) {
    current = id ?? null;
    remember("submission", current);
    const box = $("submission");
    shown = null;
    box.replaceChildren(element("p", { className: "soft" }, current ? "Loading…" : "There is none."));
    draw();
    if (!current) return;
    try {
      const { html } = await request(`submission/${id}`);
      if (current !== id || !box.isConnected) return;
      box.innerHTML = html;
    } catch (error) {
      return box.replaceChildren(element("p", { className: "alert" }, error.status ? error.message : "This needs the server."));
    }
    shown = id;
    box.querySelectorAll(".mark").forEach((row) => connect(row, id));
    for (const tick of box.querySelectorAll("input[data-exercise]")) {
      const { exercise, answer } = tick.dataset;
      tick.onchange = () => act(markChange(exercise, { [id]: answer }, { score: { ticks: [], points: tick.checked ? 0 : null } }));
    }
    for (const button of box.querySelectorAll("[data-use]")) button.onclick = () => use(button, id);
    draw();
  }

  async function use(button, id) {
    Object.assign(button, { disabled: true, textContent: "Grading…" });
    const { problem } = await request(`use/${button.dataset.use}`, {}).catch(() => ({ problem: "The server did not answer." }));
    if (problem) notice(problem);
    if (current === id && button.isConnected) go(id);
  }

  function connect(row, id) {
    const { exercise, answer, most, automatic } = row.dataset;
    const begin = (what) => markChange(exercise, { [id]: answer }, what);
    pointsField(row.querySelector(".points"), begin, exercise === "adjustment" ? -most : 0, +most);
    commentField(row.querySelector(".comment"), begin);
    row.querySelector("button").onclick = () => {
      const mark = markOf(id, exercise);
      act(begin({ score: isScored(mark) ? scoreOf(mark) : { ticks: [], points: +automatic } }));
    };
  }

  function drawRow(row) {
    const { exercise, answer, most, automatic } = row.dataset;
    const mark = markOf(shown, exercise);
    const isStale = exercise !== "adjustment" && hasChanged(mark, answer, +most);
    const isDoubted = row.parentNode.classList.contains("doubted") && automatic !== "" && !isScored(mark);
    show(row.querySelector(".points"), number(pointsOf(mark, exercise, +most)));
    show(row.querySelector(".comment"), mark.comment);
    const instead = automatic && isScored(mark) ? `, in place of ${automatic}` : "";
    row.querySelector(".about span").textContent =
      (mark.conflict && `Two marks: ${mark.conflict}.`) ||
      (isStale && "The answer has changed since it was marked.") ||
      (mark.who && `From ${mark.who}${instead}.`);
    row.querySelector("button").hidden = !(mark.conflict || isStale || isDoubted);
  }

  function draw() {
    if (runs !== state.files.runs) {
      runs = state.files.runs;
      const heading = $("heading");
      request("class").then((news) => heading.isConnected && ((roll = news.roll), draw()), () => {});
    }
    const row = rowOf(current);
    const position = row ? ` ${found.indexOf(current) + 1} of ${found.length}` : "";
    const settled = row && onlyFlagged && !row.flags.length ? ": settled" : "";
    const name = row && $("search").value.trim() ? ` · ${row.names.filter(Boolean).join(", ")}` : "";
    $("heading").textContent = `${onlyFlagged ? "Flagged submission" : "Submission"}${position}${name}${settled}`;
    if (!shown || !row) return;
    $("total").textContent = `${number(row.total) || "–"} / ${number(row.max)}${state.files.current ? "" : " (updating)"}`;
    $("submission").querySelectorAll(".mark").forEach(drawRow);
    for (const tick of $("submission").querySelectorAll("input[data-exercise]")) {
      const mark = markOf(shown, tick.dataset.exercise);
      tick.checked = isScored(mark) && mark.answer === tick.dataset.answer;
    }
  }

  return function open() {
    useTemplate("submissions");
    const wordsOf = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    $("search").oninput = ({ target }) => {
      const names = new Map(roll.map(({ id, names }) => [id, wordsOf(names.join(" "))]));
      const sought = wordsOf(target.value);
      const fits = (id) => sought.every((word) => names.get(id).some((own) => own.includes(word)));
      const wholeWords = (id) => sought.filter((word) => names.get(id).includes(word)).length;
      found = listed.filter((id) => names.has(id) && fits(id)).sort((a, b) => wholeWords(b) - wholeWords(a));
      go(found[0]);
    };
    go(listed.includes(current) ? current : listed[0]);
    const move = (by) => go(found[found.indexOf(current) + by] ?? current);
    const first = (selector) => $("submission").querySelector(selector);
    const keys = listKeys([
      ["←", "back", () => move(-1)],
      ["→", "forward", () => move(1)],
      ["P", "type points", () => (first(".doubted .points") ?? first(".points"))?.focus()],
      ["Y", "keep the points, or accept the flag", () => (first(".about button:not([hidden])") ?? first("input[data-exercise]:not(:checked)"))?.click()],
      ["F", "find a student", () => $("search").focus()],
    ]);
    return { keys: { ...keys, Enter: () => move(1) }, draw, edition: state.edition, reveal: (id) => id !== current && go(id) };
  };
}
