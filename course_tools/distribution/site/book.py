"""The book: every lesson and worksheet as a web page, made by Sphinx from the stored outputs."""

import base64
import hashlib
import re
from collections.abc import Mapping
from html import escape
from pathlib import Path

import nbformat
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from nbformat import NotebookNode

from course_kit.manifest import read_manifest
from course_tools.distribution.colab import colab_link, read_repository
from course_tools.distribution.site.lite import FOLDER, run_link
from course_tools.distribution.site.runtime import STATIC, unpack
from course_tools.distribution.site.tools import run_tool, write_files

ARCHIVE = "transformer-course.zip"  # the student copy
_MATHJAX = r"LICENSE|es5/(tex-chtml-full\.js|output/chtml/fonts/woff-v2/.*)"
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("pages")),
    undefined=StrictUndefined,
    trim_blocks=True,
)
_SETTINGS = {
    "project": "Transformers",
    "extensions": ["myst_nb"],
    "exclude_patterns": ["static", "extra"],
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "myst_enable_extensions": ["dollarmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    "myst_heading_slug_func": f"{__name__}.anchor",
    "smartquotes": False,
    "mathjax_path": "mathjax/es5/tex-chtml-full.js",
    "mathjax3_config": {"options": {"enableMenu": False}},  # its choices would load other files
    "html_theme": "furo",
    "html_title": "Transformers, a course in notebooks",
    "html_favicon": "static/icon.svg",
    "html_static_path": ["static"],
    "html_extra_path": ["extra"],
    "html_css_files": ["book.css"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
}


def anchor(heading: str) -> str:
    """What JupyterLab calls a heading, and so what the notebooks' links do."""
    return heading.replace(" ", "-")


def write_book(
    site: Path,
    source: Path,
    notebooks: Mapping[str, NotebookNode],
    data: Mapping[str, bytes],
    needs: Mapping[str, list[str]],
    mathjax: Path,
    repository: str | None,
) -> list[str]:
    """Returns Sphinx's warnings, such as those about a link that leads nowhere."""
    manifest = read_manifest()
    on_github = repository if repository and read_repository(repository).github else None

    def render(template: str, **values: object) -> str:
        return _TEMPLATES.get_template(template).render(
            manifest=manifest,
            needs=needs,
            archive=ARCHIVE,
            run_folder=FOLDER,
            run_link=run_link,
            colab_link=(lambda path: colab_link(on_github, path)) if on_github else None,
            **values,
        )

    files = {
        f"{name}.md": render(f"{name}.md").encode() for name in ("index", "browser", "install")
    }
    files |= {f"static/mathjax/{name}": file for name, file in unpack(mathjax, _MATHJAX).items()}
    files |= {f"static/{name}": (STATIC / name).read_bytes() for name in ("book.css", "icon.svg")}
    files["conf.py"] = "".join(f"{key} = {value!r}\n" for key, value in _SETTINGS.items()).encode()
    for lesson in manifest.lessons:
        sheet = f"exercises/{lesson.name}.ipynb"
        if lesson.worksheet and sheet not in notebooks:  # its lesson links to it
            later = nbformat.v4.new_markdown_cell(render("withheld.md", lesson=lesson))
            files[sheet] = nbformat.writes(nbformat.v4.new_notebook(cells=[later])).encode()
    for path, notebook in notebooks.items():
        page = _page(notebook, render("buttons.html", path=path), path.startswith("exercises/"))
        files |= {f"extra/pictures/{name}": png for name, png in _take_pictures(page).items()}
        files[path] = nbformat.writes(page).encode()
    write_files(source, {**data, **files})
    arguments = ["--quiet", "--no-color", "--doctree-dir", "../doctrees", ".", str(site)]
    warnings = run_tool("sphinx", arguments, source)
    return [line.removeprefix(f"{source}/") for line in warnings.splitlines()]


def _page(notebook: NotebookNode, buttons: str, is_worksheet: bool) -> NotebookNode:
    page = nbformat.from_dict(notebook)
    if is_worksheet:  # its checks, hints and widgets are of use only where it runs
        page.cells = [c for c in page.cells if not re.fullmatch(r"(check|hint)\(.*\)", c.source)]
        for cell in page.cells:
            cell.get("outputs", []).clear()
    for output in (output for cell in page.cells for output in cell.get("outputs", [])):
        if html := output.get("data", {}).get("text/html"):  # a check's card links to a lesson
            output.data["text/html"] = re.sub(r'(href="[\w./]+)\.ipynb', r"\1.html", html)
    heading, _, rest = page.cells[0].source.partition("\n")
    page.cells[0].source = f"{heading}\n\n{buttons}\n\n{rest}"
    return page


def _take_pictures(page: NotebookNode) -> dict[str, bytes]:
    """Link to each stored picture as a file, with its size and its alt text."""
    pictures = {}
    for output in (output for cell in page.cells for output in cell.get("outputs", [])):
        if "image/png" in output.get("data", {}):
            png = base64.b64decode(output.data["image/png"])
            name = f"{hashlib.sha256(png).hexdigest()[:16]}.png"
            pictures[name] = png
            details = output.metadata.get("image/png", {})
            given = [key for key in ("alt", "width", "height") if key in details]
            attributes = "".join(f' {key}="{escape(str(details[key]))}"' for key in given)
            image = f'<img src="../pictures/{name}" loading="lazy"{attributes}>'
            output.data = {"text/html": f'<a href="../pictures/{name}">{image}</a>'}
    return pictures
