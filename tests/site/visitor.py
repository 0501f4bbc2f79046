"""A plain web server on loopback, and a browser that can reach nothing else."""

import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

from course_tools.distribution.site.lite import run_link
from tests.browser import lab
from tests.browser.lab import SCREEN, Notebook

PATIENCE = 180_000  # milliseconds
SUB_PATH = "~ada/cs 101/"
REPOSITORY = "https://github.com/example/course"


class _Handler(SimpleHTTPRequestHandler):
    """Python's own server, which compresses nothing. As the browser's proxy, it refuses all."""

    def do_CONNECT(self):
        self.send_error(403)

    def do_GET(self):
        if not self.path.startswith("/"):
            return self.do_CONNECT()
        with suppress(ConnectionError):
            super().do_GET()

    def do_POST(self):
        self.send_error(405) if self.path.startswith("/") else self.do_CONNECT()

    def send_header(self, name, value):
        if name == "Content-Length":
            self.server.sent.append((self.path, int(value)))
        super().send_header(name, value)

    def log_request(self, code="-", size="-"):
        if code == 404:
            self.server.not_found.append(self.path)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve(folder):
    with _Server(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.elsewhere, server.sent, server.not_found = [], [], []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def visit(chromium, server, sub_path, **options):
    """A browser profile with nothing stored in it."""
    proxy = {"server": f"http://{server.address}", "bypass": f"<-loopback>,{server.address}"}
    with chromium.new_context(proxy=proxy, **{"viewport": SCREEN} | options) as context:
        context.set_default_timeout(PATIENCE)
        context.add_init_script(path=Path(lab.__file__).with_name("page.js"))

        def note(request):  # the proxy also hears from the browser itself, as about autofill
            if request.url.startswith("http") and urlsplit(request.url).netloc != server.address:
                server.elsewhere.append(request.url)

        context.on("request", note)
        yield Visitor(context, f"http://{server.address}/{quote(sub_path)}")


class Visitor:
    def __init__(self, context, url):
        self.context, self.url = context, url
        self.page = self.new_tab()

    def new_tab(self):
        page = self.context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    def read(self, path):
        self.page.goto(self.url + path)
        return self.page

    def run(self, path):
        return ready(self.read(run_link(path)))


def opened(page):
    """Wait for the page's notebook and its notice, but not for Python."""
    page.locator(".course-notice").wait_for()


def ready(page):
    """The page's notebook, once its kernel has started."""
    opened(page)
    notebook = Notebook(page)
    notebook.finish("course.watch(jupyterapp.shell.currentWidget)")
    return notebook
