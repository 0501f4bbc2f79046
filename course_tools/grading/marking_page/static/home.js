// The first view: what is left to mark, and the files that follow from the marks.

import { hasChanged, isScored, markOf, state } from "./marks.js";
import { $, counted, element, request, useTemplate } from "./page.js";

export async function homeView() {
  const { questions, roll, summary, downloads } = await request("class");

  function row({ name, points, answers }) {
    const done = Object.entries(answers).filter(([id, answer]) => {
      const mark = markOf(id, name);
      return isScored(mark) && !mark.conflict && !hasChanged(mark, answer, points);
    }).length;
    const all = Object.keys(answers).length;
    const cells = [
      element("a", { href: `#question/${encodeURIComponent(name)}` }, element("code", {}, name)),
      `${done} of ${counted(all, "answer")}`,
      element("progress", { max: all || 1, value: done }),
      (state.markers[name] ?? []).join(", "),
    ];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  }

  function draw() {
    const rows = questions.map(row);
    if (!rows.length) rows.push(element("tr", {}, element("td", {}, "There is none in this folder.")));
    const text = (all) => [...all].map((each) => each.textContent).join();
    if (text(rows) !== text($("questions").children)) $("questions").replaceChildren(...rows);
    const { current, problem } = state.files;
    const upload = downloads.includes("upload.csv") ? "" : " For an upload, run “course grade” once with --gradebook.";
    $("files-state").textContent = problem ? "The grader needs this to be settled:" : (current ? "They hold every mark so far." : "They are being updated.") + upload;
    Object.assign($("problem"), { textContent: problem, hidden: !problem });
  }

  return function open() {
    useTemplate("home");
    $("flagged").textContent = counted(roll.filter(({ flags }) => flags.length).length, "flagged submission");
    $("summary").textContent = summary;
    const link = (name) => element("a", { href: `files/${name}`, target: "_blank" }, name);
    $("downloads").append(...["report.html", ...downloads].flatMap((name) => [" · ", link(name)]).slice(1));
    draw();
    return { draw, edition: state.edition, runs: state.files.runs };
  };
}
