"""Drives a notebook in JupyterLab as a student does."""

from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import TimeoutError as BrowserTimeoutError

from tests.browser.chromium import browser
from tests.browser.server import jupyterlab

SCREEN = {"width": 1280, "height": 1000}  # the file browser stays open beside the notebook
RUN_SECONDS = 600


@contextmanager
def open_lab(dark=False):
    with browser() as chromium, jupyterlab(dark) as server:
        page = chromium.new_page(viewport=SCREEN, color_scheme="dark" if dark else "light")
        page.set_default_timeout(60_000)
        page.add_init_script(path=Path(__file__).with_name("page.js"))
        page.goto(server.url)
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        yield Lab(page, server.files)


class Lab:
    """One page of JupyterLab. `files` is the folder that it shows."""

    def __init__(self, page, files):
        self.page = page
        self.files = files

    @contextmanager
    def notebook(self, path):
        """Open a notebook, given from `files`, with a kernel of its own."""
        notebook = Notebook(self.page)
        notebook.finish(f"course.open({path!r})")
        try:
            notebook.wait_until_drawn()
            yield notebook
        finally:
            notebook.finish("course.close()")


class Notebook:
    def __init__(self, page):
        self.page = page
        self.root = page.locator(".jp-NotebookPanel .jp-Notebook")
        self.live = False

    def finish(self, promise):
        """Wait for a promise in the page, but not for ever."""
        self.page.evaluate(f"""() => new Promise((resolve, reject) => {{
            const dialog = () => document.querySelector(".jp-Dialog")?.innerText ?? "none";
            const giveUp = () => reject(new Error("ran out of time. Open dialog: " + dialog()));
            setTimeout(giveUp, {RUN_SECONDS * 1000});
            {promise}.then(() => resolve(), reject);
        }})""")

    def command(self, name):
        self.finish(f"jupyterapp.commands.execute({name!r})")

    def run_all(self):
        self.command("notebook:clear-all-cell-outputs")  # so that no stored output passes for live
        self.command("notebook:run-all-cells")
        self.live = True
        self.wait_until_drawn()

    def restart(self):
        self.finish("course.panel.sessionContext.restartKernel()")
        self.settle()

    def save(self):
        self.finish("course.panel.context.save()")

    def stills(self):
        """The pictures that are showing in place of widgets."""
        return self.root.locator("img[alt*='This is a still picture']:visible")

    def settle(self):
        self.finish("course.settle()")

    def wait_until_drawn(self):
        with suppress(BrowserTimeoutError):  # `problems` names what never appeared
            self.page.wait_for_function("!course.loading()", polling=50, timeout=30_000)
            self.page.wait_for_function("!course.typesetting()", polling=50, timeout=10_000)
        self.settle()

    def problems(self):
        """A line for each thing on the page that a student should not meet."""
        return self.page.evaluate("live => course.problems(live)", self.live)

    def cell(self, index):
        return self.root.locator(".jp-Cell").nth(index)

    def find_code(self, beginning):
        """The index of the first code cell that has a line with this beginning."""
        cells = self.page.evaluate("course.panel.model.toJSON().cells")
        return next(
            index
            for index, cell in enumerate(cells)
            if cell["cell_type"] == "code" and f"\n{beginning}" in f"\n{cell['source']}"
        )

    def type_into(self, index, code):
        self.cell(index).locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(code)

    def run_cell(self, index):
        self.page.evaluate("index => { course.panel.content.activeCellIndex = index }", index)
        self.command("notebook:run-cell")
        self.wait_until_drawn()

    def explorers(self):
        return self.root.locator(".course-explorer").all()

    def screens(self):
        """Scroll through the whole notebook, yielding a PNG of each screenful."""
        view = self.root.locator(".jp-WindowedPanel-outer")
        for top in self.page.evaluate("course.screens()"):
            view.evaluate("(node, top) => { node.scrollTop = top }", top)
            self.settle()
            yield self.page.screenshot(clip=view.bounding_box())
