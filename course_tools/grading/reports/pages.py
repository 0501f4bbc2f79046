"""The HTML pages: feedback for each student, the class report, and the written answers.

None has a script, or fetches anything from elsewhere. Every value is escaped by the templates.
"""

import base64
import keyword
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from course_kit.files import picture_type
from course_tools.grading.copying.findings import Findings
from course_tools.grading.folder import GradeFolder
from course_tools.grading.marks.rubric import itemised
from course_tools.grading.records import Results
from course_tools.grading.reports.lateness import lateness_lines
from course_tools.grading.reports.mathematics import formula, with_mathematics
from course_tools.grading.reports.overview import rereading, standing, survey
from course_tools.grading.wording import counted, number

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LARGEST_EMBEDDED = 500_000  # bytes; a class's photographs would make one page too large to open
_LONGEST_CODE = 20_000
_TOKEN = re.compile(
    r"(?P<remark>#.*|\"\"\"(?s:.*?)\"\"\")|(?P<text>\"[^\"\n]*\"|'[^'\n]*')"
    rf"|\b(?P<word>{'|'.join(keyword.kwlist)})\b"
)


def write_pages(
    folder: GradeFolder, results: Results, earlier: list[str], copying: Findings | None
) -> dict[str, bytes]:
    """Returns each student's page. Those of the `earlier` run's dropped students are removed."""
    templates, out = environment(), folder.path
    marks = results.marks_by_student()
    (out / "feedback").mkdir(exist_ok=True)
    for gone in set(earlier) - {student.feedback for student in results.students} - {""}:
        (out / "feedback" / Path(gone).name).unlink(missing_ok=True)

    def picture(digest: str) -> str:
        data = folder.kept(digest)
        if len(data) > _LARGEST_EMBEDDED:
            name = f"pictures/{digest}.{picture_type(data).removeprefix('image/')}"
            folder.write(name, data)
            return name
        return f"data:{picture_type(data)};base64,{base64.b64encode(data).decode()}"

    feedback, pages = templates.get_template("feedback.html"), {}
    for student in results.students:
        page = feedback.render(results=results, student=student, marks=marks[student.student])
        pages[student.student] = page.encode()
        (out / student.feedback).write_bytes(pages[student.student])
    overview = survey(results)
    for name in ("report.html", "written.html"):
        page = templates.get_template(name).render(
            results=results,
            overview=overview,
            marks=marks,
            folder=str(out),
            picture=picture,
            copying=copying,
        )
        (out / name).write_bytes(page.encode())
    return pages


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "number": number,
        "counted": counted,
        "prose": _prose,
        "python": _python,
        "markdown": markdown,
        "mathematics": with_mathematics,
        "url": quote,
        "spaced": lambda name: name.replace("_", " "),
    }
    templates.globals |= {"itemised": itemised, "standing": standing, "rereading": rereading}
    templates.globals["lateness_lines"] = lateness_lines
    return templates


def _prose(text: str) -> Markup:
    """A message, with what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


@lru_cache(maxsize=256)
def _python(code: str) -> Markup:
    """Keywords, strings and comments in colour. A full lexer would take longer than the grading."""
    if len(code) > _LONGEST_CODE:
        code = code[:_LONGEST_CODE] + "\n# ... and more"
    parts, end = [], 0
    for token in _TOKEN.finditer(code):
        before, own = escape(code[end : token.start()]), escape(token[0])
        parts.append(f'{before}<span class="{token.lastgroup}">{own}</span>')
        end = token.end()
    return Markup("".join(parts) + str(escape(code[end:])))


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    """For the course's own questions and marking guides. HTML in them stays text."""
    return Markup(_markdown_parser().render(text))


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=_formula)
    for rule in ("link_open", "link_close"):  # they lead into a workspace, which is not here
        parser.add_render_rule(rule, lambda *_: "")
    return parser


def _formula(latex: str, options: dict[str, bool]) -> str:
    return formula(latex, options["display_mode"]) or str(escape(latex))
