// Runs in each notebook's page of the browser edition, beside JupyterLite.

const RUN = new URL(".", import.meta.url);
const EDITION = "course_edition"; // in a notebook's metadata: which version it started from
const RUNNING = ".running-notebook"; // course_kit/browser.py reads this file
const HEADING = decodeURIComponent(location.hash.slice(1)); // as in a check's link to a section

// A browser may keep a file for days. It must ask whether these still belong to the current site.
const plainFetch = window.fetch.bind(window);
window.fetch = (url, options) =>
  /\/(files|api\/contents)\//.test(url.url ?? url)
    ? plainFetch(url, { ...options, cache: "no-cache" })
    : plainFetch(url, options);

const editions = fetch(new URL("editions.json", RUN), { cache: "no-cache" }).then((r) => r.json());

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const button = (text, onclick) => element("button", { onclick }, text);
const pageOf = (path) => new URL(`notebooks/index.html?path=${encodeURIComponent(path)}`, RUN);
const bookPageOf = (path) => new URL(`../${path.replace(/ipynb$/, "html")}`, RUN);

async function until(condition) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 50));
}

// What a person wrote, as `edition` in notebooks.py has it.
const written = (notebook) =>
  notebook.cells
    .map((cell) => [cell.source].flat().join(""))
    .filter(Boolean)
    .join("\0");

async function digest(text) {
  const bytes = await crypto.subtle?.digest("SHA-256", new TextEncoder().encode(text));
  return [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

function download({ context }) {
  const notebook = context.model.toJSON();
  const ending = notebook.metadata.course?.worksheet ? "_my_answers.ipynb" : ".ipynb";
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  const name = context.path.split("/").pop().replace(/\.ipynb$/, ending);
  element("a", { href: URL.createObjectURL(file), download: name }).click();
}

async function original(path) {
  return (await fetch(new URL(`files/${path}`, RUN))).json();
}

// As in a workspace: NAME.new.ipynb, or NAME.new2.ipynb if that is taken, and so on.
async function saveOriginalBeside(path) {
  const { contents } = jupyterapp.serviceManager;
  const content = await original(path);
  const folder = await contents.get(path.split("/").slice(0, -1).join("/"), { content: true });
  for (let number = 1; ; number++) {
    const copy = path.replace(/\.ipynb$/, `.new${number > 1 ? number : ""}.ipynb`);
    if (folder.content.some((file) => file.path === copy)) continue;
    await contents.save(copy, { type: "notebook", format: "json", content });
    return copy;
  }
}

// A saved copy hides the site's own. It is replaced only if the student has written nothing in it.
async function isOutdated({ context }, current) {
  const { model, path } = context;
  const started = model.getMetadata(EDITION);
  if (!current || started?.version !== 1 || [started.digest, started.seen].includes(current))
    return false;
  const text = written(model.toJSON());
  if ((await digest(text)) !== started.digest) return true;
  const fresh = await original(path);
  if (written(model.toJSON()) !== text) return true;
  model.fromJSON(fresh);
  await context.save();
  return false;
}

async function showNotice(panel) {
  const { context } = panel;
  const [path, current] = [context.path, (await editions)[context.path]];
  const news = element("p", { className: "course-news", role: "status" });
  const freshCopy = async () => {
    const copy = await saveOriginalBeside(path);
    const started = context.model.getMetadata(EDITION);
    if (started) context.model.setMetadata(EDITION, { ...started, seen: current });
    const link = element("a", { href: pageOf(copy), target: "_blank" }, copy);
    news.replaceChildren("Your notebook is unchanged. The fresh copy is ", link, ".");
  };
  const notice = element(
    "div",
    { className: "course-notice" },
    element("b", {}, "Your work is saved in this browser only."),
    "Clearing its data, or closing a private window, deletes it.",
    button("Download this notebook", () => download(panel)),
    current ? button("Get a fresh copy", freshCopy) : "",
    element("a", { href: new URL("tree/index.html", RUN), target: "_blank" }, "Your files"),
    element("a", { href: new URL("../browser.html", RUN), target: "_blank" }, "Help"),
    element("a", { href: current ? bookPageOf(path) : new URL("../index.html", RUN) }, "The book"),
    news,
  );
  // JupyterLab lays its header out from a height that it is told.
  const header = panel.contentHeader;
  header.node.append(notice);
  new ResizeObserver(() => {
    header.node.style.minHeight = `${notice.offsetHeight}px`;
    panel.fit();
  }).observe(notice);
  context.saveState.connect((_, state) => {
    if (state === "failed") news.textContent = "Your work could not be saved. Download it now.";
  });
  if (await isOutdated(panel, current))
    news.textContent =
      "The course has changed this notebook since you began it. Your work is kept. " +
      "To see the new version beside it, choose Get a fresh copy.";
}

// A link to another notebook opens it here if it can run, and in the book if it cannot.
async function redirectLinks() {
  await until(() => window.jupyterapp);
  // JupyterLab gives a link its file's download address, which for a saved file shows no name.
  const { contents } = jupyterapp.serviceManager;
  const [paths, addressOf] = [new Map(), contents.getDownloadUrl.bind(contents)];
  contents.getDownloadUrl = async (path) => {
    const address = await addressOf(path);
    if (/^(notebooks|exercises)\/\d\d_\w+\.ipynb$/.test(path))
      paths.set(new URL(address, location).href, path);
    return address;
  };
  const runnable = await editions;
  const redirect = (event) => {
    const link = event.target.closest?.(".jp-Notebook a[href]");
    const path = paths.get(link?.href.split("#")[0]);
    if (path) {
      link.href = (runnable[path] ? pageOf(path) : bookPageOf(path)) + link.hash;
      link.target = "_blank";
      link.dataset.redirected = "yes";
    }
    if (link?.dataset.redirected) event.stopPropagation();
  };
  for (const type of ["pointerover", "focusin", "click"]) addEventListener(type, redirect, true);
}

// The cells above a heading change in height as they are drawn, so hold it until the reader moves.
async function showHeading({ content }) {
  const find = () => content.node.querySelector(`[data-jupyter-id="${CSS.escape(HEADING)}"]`);
  await until(find);
  const holder = new ResizeObserver(() => find()?.scrollIntoView());
  holder.observe(content.viewportNode);
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, () => holder.disconnect(), { capture: true, once: true });
}

// A kernel is not told its notebook's name, but it can read files through this page.
function serveName(panel) {
  const { contents } = jupyterapp.serviceManager;
  const get = contents.get.bind(contents);
  contents.get = async (path, options) =>
    path.replace(/^\//, "") === RUNNING
      ? { path, type: "file", format: "text", content: panel.context.path }
      : get(path, options);
}

// A forced reload leaves the page without the service worker that the kernel needs to start.
if ((await navigator.serviceWorker?.getRegistration())?.active && !navigator.serviceWorker.controller)
  location.reload();

document.head.append(element("link", { rel: "stylesheet", href: new URL("page.css", RUN) }));
redirectLinks();
await until(() => window.jupyterapp?.shell.currentWidget?.context?.isReady);
serveName(jupyterapp.shell.currentWidget);
navigator.storage?.persist?.();
await showNotice(jupyterapp.shell.currentWidget);
if (HEADING) await showHeading(jupyterapp.shell.currentWidget);
