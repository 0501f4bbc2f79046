"""The marking page's routes."""

import mimetypes
import re
from pathlib import Path

import msgspec
from flask import Flask, Response, abort, request, send_from_directory
from jinja2 import ChoiceLoader, FileSystemLoader
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from course_kit.files import picture_type
from course_lib.errors import CourseError
from course_tools.grading.marking_page.address import Address
from course_tools.grading.marking_page.desk import Desk, Sync
from course_tools.grading.marking_page.guard import LOOPBACK, guard
from course_tools.grading.marks.rubric import guide_notes
from course_tools.grading.records import ADJUSTMENT, FLAG, TOTAL, Student
from course_tools.grading.reports.pages import environment, markdown

DOWNLOADS = ("grades.csv", "upload.csv", "feedback.zip")
_PAGES = re.compile(r"\w+\.html|(feedback|pictures)/[^/]+")


def create_app(desk: Desk, address: Address, host: str = LOOPBACK[0]) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # some Windows machines say text/plain
    app = Flask(__name__)
    guard(app, address.token, f"course-mark-{address.id}", host in LOOPBACK)
    own = FileSystemLoader(Path(__file__).parent / "templates")
    loaders = [loader for loader in (own, environment().loader) if loader]
    templates = environment().overlay(loader=ChoiceLoader(loaders))

    @app.get("/")
    def page() -> str:
        title = desk.folder.path.resolve().name.encode(errors="replace").decode()
        return templates.get_template("marking.html").render(title=title, address=address)

    @app.post("/api/sync")
    def sync() -> Response:
        return _json(desk.sync(msgspec.json.decode(request.get_data(), type=Sync)))

    @app.get("/api/class")
    def whole_class() -> Response:
        graded = desk.graded
        questions = [
            {"name": name, "points": each.points, "answers": graded.digests(name)}
            for name, each in graded.questions.items()
        ]
        downloads = [name for name in DOWNLOADS if (desk.folder.path / name).exists()]
        about = {"summary": desk.publisher.summary, "downloads": downloads}
        return _json(about | {"questions": questions, "roll": graded.roll()})

    @app.get("/api/question/<name>")
    def question(name: str) -> Response:
        graded = desk.graded
        if not (exercise := graded.questions.get(name)):
            raise CourseError(f"{name} is not a written question that is being graded.")
        texts = {"statement": exercise.question, "notes": guide_notes(exercise)}
        about = {"points": exercise.points, "edition": graded.edition}
        html = {key: str(markdown(text)) for key, text in texts.items()}
        return _json(about | html | {"answers": graded.answers(exercise)})

    @app.get("/api/<any(submission, cells):part>/<id>")
    def submission(part: str, id: str) -> Response:
        graded = desk.graded
        student, markable = graded.student(id), graded.markable
        files = graded.files(student)
        names = [*markable.sheet_of, TOTAL, ADJUSTMENT]
        html = templates.get_template(f"{part}.html").render(
            results=graded.results,
            student=student,
            files=files,
            can_choose=part == "submission",
            flags=list(dict.fromkeys([*student.acceptable, *student.open_flags])),
            flag_prefix=FLAG,
            may_have_copied=student.student in graded.copying,
            work=markable.work_of(student.student),
            aimed={name: markable.aimed(desk.mark((student.student, name))) for name in names},
            named=lambda text: _named(text, student, [file.name for _, file, _ in files]),
        )
        return _json({"html": html})

    @app.post("/api/use/<code>")
    def use(code: str) -> Response:
        desk.publisher.publish(f"--use={code}")
        return _json({"problem": desk.publisher.problem})

    @app.get("/picture/<name>")
    def picture(name: str) -> Response:
        if name not in desk.graded.pictures:
            abort(404)
        data = desk.folder.kept(name)
        return Response(data, mimetype=picture_type(data))

    @app.get("/files/<path:name>")
    def file(name: str) -> Response:
        if name in DOWNLOADS:
            desk.publisher.publish()
            if problem := desk.publisher.problem:
                raise CourseError(f"{name} is held back until this is settled.\n\n{problem}")
        elif not _PAGES.fullmatch(name):
            abort(404)
        return send_from_directory(
            desk.folder.path.resolve(), name, as_attachment=name in DOWNLOADS
        )

    @app.errorhandler(HTTPException)
    @app.errorhandler(CourseError)
    @app.errorhandler(OSError)
    @app.errorhandler(msgspec.DecodeError)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(error.description, error.code, mimetype="text/plain")
        status = 400 if isinstance(error, msgspec.DecodeError) else 409
        return Response(str(error), status, mimetype="text/plain")

    return app


def _json(data: object) -> Response:
    return Response(msgspec.json.encode(data), mimetype="application/json")


def _named(text: str, student: Student, files: list[str]) -> Markup:
    """The grader's words, in which the page can hide this student's name and their files' names."""
    stand_ins = {name: f"file {len(files) - at}" for at, name in enumerate(files)}
    stand_ins |= dict.fromkeys([student.student, *student.members], "this student")
    names = "|".join(map(re.escape, sorted(filter(None, stand_ins), key=len, reverse=True)))
    parts = re.split(rf"(?<!\w)({names})(?!\w)", text)
    both = Markup('<bdi class="name">{}</bdi><span class="nameless">{}</span>')
    return Markup().join(
        both.format(part, stand_ins[part]) if at % 2 else environment().filters["prose"](part)
        for at, part in enumerate(parts)
    )
