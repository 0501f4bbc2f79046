// Marks one written question, an answer at a time. All its answers are fetched at once, so the
// next one shows without the server.

import { act, commentField, markChange, pointsField, show } from "./actions.js";
import { suggestComments } from "./comments.js";
import { hasChanged, isAnothers, isScored, markOf, pointsOf, scoreOf, send, state } from "./marks.js";
import { $, counted, element, listKeys, number, recall, remember, request, useTemplate } from "./page.js";
import { drawRubric, itemsOf } from "./rubric.js";

export async function questionView(exercise) {
  const { answers, points: most, statement, notes, edition } = await request(`question/${encodeURIComponent(exercise)}`);
  const separate = new Set(); // the answers whose students are marked one by one
  let piles = []; // the students who gave one answer and have one mark
  let pile;
  let current = recall(`at ${exercise}`, null); // one of its students
  let unlocked = null;
  let previous = null; // a student of the last pile that was left with a mark
  let message = "";
  let isHelping = false;
  let showsCells = false;

  function sortIntoPiles() {
    piles = answers.flatMap((answer, place) => {
      const own = new Map();
      for (const id of Object.keys(answer.students)) {
        const mark = markOf(id, exercise);
        const isStale = hasChanged(mark, answer.answer, most);
        const key = separate.has(answer) ? id : JSON.stringify([scoreOf(mark), mark.comment, mark.conflict, isStale]);
        const isOpen = !isScored(mark) || isStale || mark.conflict !== "";
        if (!own.has(key)) own.set(key, { answer, place, mark, isStale, isOpen, ids: [] });
        own.get(key).ids.push(id);
      }
      return [...own.values()];
    });
    pile = piles.find(({ ids }) => ids.includes(current));
  }

  // A share is a run of the answers, so that similar ones go to one marker.
  const markers = () => state.markers[exercise] ?? [];
  const markerOf = ({ place }) => markers()[Math.floor((place * markers().length) / answers.length)];
  const isMine = (each) => !markers().includes(state.who) || markerOf(each) === state.who || each.mark.conflict !== "";
  const isLocked = () => (isAnothers(pile.mark) || pile.mark.conflict !== "") && unlocked !== lockOf(pile);
  const lockOf = ({ ids, mark }) => JSON.stringify([ids[0], mark]);

  function go(to, said = "") {
    if (pile && isScored(pile.mark) && to !== pile) previous = current;
    [current, unlocked, message] = [to.ids[0], null, said];
    remember(`at ${exercise}`, current);
    draw();
    if ($("answer").getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  function say(text) {
    message = text;
    draw();
  }

  function next() {
    const at = piles.indexOf(pile);
    const open = [...piles.slice(at + 1), ...piles.slice(0, at)].filter((each) => each.isOpen);
    const mine = open.find(isMine);
    if (mine) return go(mine);
    if (pile.isOpen && isMine(pile)) return say("This is the last answer in your share, and it still needs a mark.");
    if (!open.length) return say(pile.isOpen ? "This is the last answer to mark." : "Every answer to this question is marked.");
    if (isHelping) return go(piles.findLast((each) => open.includes(each)));
    isHelping = true;
    say(`Your share is done, and the others have ${counted(open.length, "answer")} left. Enter helps them, from the far end.`);
  }

  const begin = (what) => markChange(exercise, Object.fromEntries(pile.ids.map((id) => [id, pile.answer.answer])), what);

  const ifUnlocked = (action) => (...given) => {
    if (isLocked()) return say("Nothing was changed.");
    message = "";
    action(...given);
  };
  const give = (ticks, points = null) => act(begin({ score: { ticks, points } }));

  const toggle = ifUnlocked((at) => {
    const items = itemsOf(exercise).map(({ item }) => item.id);
    if (at < items.length) give(items.filter((id, n) => pile.mark.ticks.includes(id) !== (n === at)));
  });

  function repeat() {
    const equal = piles.find((each) => each.answer === pile.answer && each !== pile && !each.isOpen);
    const mark = equal?.mark ?? markOf(previous, exercise);
    if (!isScored(mark)) return say("There is no earlier mark to repeat.");
    act(begin({ score: scoreOf(mark), comment: mark.comment || undefined }));
  }

  function keep() {
    if (pile.isOpen && isScored(pile.mark)) act(begin({ score: scoreOf(pile.mark) }));
  }

  function standing() {
    const { mark, isStale, isOpen, answer } = pile;
    const edit = isLocked() ? " E lets you change it." : "";
    if (mark.conflict) return `Two marks: ${mark.conflict}. Y keeps the one that is shown.${edit}`;
    if (isStale) return `The answer, or what it is worth, has changed since it was marked. Y keeps the mark.${edit}`;
    if (isAnothers(mark)) return `${isScored(mark) ? "Marked" : "Begun"} by ${mark.who}.${edit}`;
    if (isOpen && piles.some((each) => each.answer === answer && !each.isOpen)) return "An equal answer is marked already. S gives this one the same.";
    return isMine(pile) ? "" : `This is in the share of ${markerOf(pile)}.`;
  }

  function drawAnswer() {
    const { answer, ids, place } = pile;
    if ($("answer").dataset.place !== String(place)) {
      $("answer").dataset.place = place;
      $("answer").innerHTML = answer.html;
      $("answer").append(...answer.pictures.map((name) => element("img", { src: `picture/${name}`, alt: "A picture in this answer" })));
    }
    $("position").textContent = `Answer ${piles.indexOf(pile) + 1} of ${piles.length}`;
    const names = ids.slice(0, 8).map((id) => answer.students[id]).join(", ") + (ids.length > 8 ? ", …" : "");
    const count = ids.length > 1 ? `${ids.length} students gave this answer ` : "";
    $("students").replaceChildren(element("b", {}, count), element("bdi", { className: "name" }, names));
    $("cells").hidden = !showsCells;
    if (showsCells && $("cells").dataset.id !== current) drawCells($("cells"), current);
  }

  async function drawCells(cells, id) {
    cells.dataset.id = id;
    cells.replaceChildren();
    const { html } = await request(`cells/${id}`).catch(() => ({ html: "The cells need the server." }));
    if (cells.dataset.id === id) cells.innerHTML = html;
  }

  function draw() {
    sortIntoPiles();
    const points = pointsOf(pile.mark, exercise, most);
    drawAnswer();
    drawRubric(exercise, most, pile.mark.ticks, toggle);
    $("answer").className = `lines ${pile.isOpen ? "waiting" : "full"}`;
    show($("points"), number(points));
    show($("comment"), pile.mark.comment);
    for (const field of [$("points"), $("comment")]) {
      if (field !== document.activeElement) field.readOnly = isLocked();
    }
    $("state").textContent = `${message} ${standing()}`.trim();
    $("state").hidden = !$("state").textContent;
    const open = piles.filter((each) => each.isOpen);
    Object.assign($("done"), { max: piles.length, value: piles.length - open.length });
    const others = markers().filter((name) => name !== state.who);
    const mine = others.length && markers().includes(state.who) ? `, ${open.filter(isMine).length} in your share` : "";
    $("progress").textContent = `${open.length} to mark${mine}${others.length ? ` · with ${others.join(", ")}` : ""}`;
    $("share").checked = markers().includes(state.who);
  }

  const takeShare = (has_share) => send({ kind: "share", exercise, has_share });

  function open() {
    useTemplate("question");
    $("exercise").textContent = exercise;
    if (!answers.length) {
      document.querySelector("main").replaceChildren(element("p", {}, `Nobody has answered ${exercise}.`));
      return {};
    }
    $("statement").innerHTML = statement;
    $("notes").innerHTML = notes;
    $("most").textContent = number(most);
    $("asked").open = current === null;
    $("share").onchange = (event) => takeShare(event.target.checked);
    pointsField($("points"), begin, 0, most);
    commentField($("comment"), begin);
    suggestComments($("comment"), $("suggestions"), () => piles.map(({ mark }) => mark.comment));
    sortIntoPiles();
    go(pile ?? piles.find((each) => each.isOpen && isMine(each)) ?? piles[0]);
    const move = (by) => go(piles[piles.indexOf(pile) + by] ?? pile);
    const full = () => itemsOf(exercise).filter(({ item }) => item.worth > 0).map(({ item }) => item.id);
    const keys = listKeys([
      ["Enter", "next to mark", next],
      ["←", "back", () => move(-1)],
      ["→", "forward", () => move(1)],
      ["A", "all items", ifUnlocked(() => give(full()))],
      ["0", "no points", ifUnlocked(() => give([], 0))],
      ["S", "same as the last", ifUnlocked(repeat)],
      ["P", "type points", ifUnlocked(() => $("points").focus())],
      ["C", "comment", ifUnlocked(() => $("comment").focus())],
      ["V", "their cells", () => ((showsCells = !showsCells), draw())],
      ["X", "one student at a time", () => (separate.delete(pile.answer) || separate.add(pile.answer), draw())],
      ["E", "change another's mark", () => ((unlocked = lockOf(pile)), say(""))],
      ["Y", "keep the mark", keep],
    ]);
    for (let at = 0; at < 9; at++) keys[at + 1] = () => toggle(at);
    return { keys, draw, edition, reveal: (id) => ((current = id), sortIntoPiles(), go(pile ?? piles[0])) };
  }

  return open;
}
