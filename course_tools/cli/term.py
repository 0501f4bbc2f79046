"""`course term`: joins grade folders into one total for each student."""

from pathlib import Path
from typing import Annotated, Any

import typer

from course_tools.cli._typer import printable, run
from course_tools.grading.term.run import PAGE, TABLE, UPLOAD, Term, TermOptions, run_term
from course_tools.grading.wording import counted, number


def _repeated(of: str, metavar: str) -> Any:
    return typer.Option(help=f"{of} May be repeated.", metavar=metavar)


def term(
    folders: Annotated[list[Path], typer.Argument(help="Grade folders, the earliest first.")],
    out: Annotated[Path, typer.Option(help="A folder for term.csv and term.html.")],
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="One for each folder, as in 1,1,2; or by name, as in exam=3 or exam=40%.",
            show_default="equal",
        ),
    ] = None,
    drop_lowest: Annotated[
        int, typer.Option(min=0, metavar="N", help="Leave out the N that cost a student most.")
    ] = 0,
    keep: Annotated[list[str] | None, _repeated("Never drop this one.", "FOLDER")] = None,
    excuse: Annotated[
        list[str] | None, _repeated("Leave this folder out for this student.", "NAME=FOLDER")
    ] = None,
    same: Annotated[list[str] | None, _repeated("These are one student.", "NAME=NAME")] = None,
    apart: Annotated[
        list[str] | None, _repeated("This is not someone with a similar name.", "NAME")
    ] = None,
    gradebook: Annotated[
        Path | None,
        typer.Option(help="Your LMS's gradebook, to join names by and fill in as upload.csv."),
    ] = None,
    column: Annotated[str | None, typer.Option(help="The gradebook's column to fill.")] = None,
    scale: Annotated[bool, typer.Option(help="Scale to the gradebook's points possible.")] = True,
    points_possible: Annotated[
        float | None, typer.Option(min=0.01, help="Where the gradebook does not say.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Of the gradebook, if it is not UTF-8.")
    ] = None,
    semicolons: Annotated[
        bool, typer.Option("--semicolons", help="For an Excel that writes decimal commas.")
    ] = False,
) -> None:
    """Add up a term, and show who is falling behind and which mistakes persist."""
    options = TermOptions(
        weights=weights or (),
        drop_lowest=drop_lowest,
        keep=keep or (),
        excuse=excuse or (),
        same=same or (),
        apart=apart or (),
        gradebook=gradebook,
        column=column,
        scale=scale,
        points_possible=points_possible,
        encoding=encoding,
        semicolons=semicolons,
    )
    for line in _summary(run_term(folders, out, options), out):
        print(printable(line))


def _summary(term: Term, out: Path) -> list[str]:
    median = f": median {number(term.median)}%" if term.totals else ""
    lines = [f"Added up {len(term.totals):,} of {counted(len(term.rows), 'student')}{median}."]
    width = max(map(len, term.turnouts))
    for name, turnout in term.turnouts.items():
        counts = ", ".join(f"{count:,} {state}" for state, count in turnout.counts.most_common())
        kept = "; never dropped" * (name in term.scheme.kept)
        lines.append(f"  {name:<{width}} {term.scheme.share(name):5.1f}%  {counts}{kept}")
    for heading, found in (
        (
            "No total until this is settled",
            [(row.label, row.held) for row in term.unsettled if row.held],
        ),
        ("Counted, but flagged", [(r.label, r.flags) for r in term.unsettled if not r.held]),
    ):
        if found:
            lines += ["", f"{heading} ({len(found):,}):"]
            lines += [f"  {label}: {'; '.join(reasons)}" for label, reasons in found[:10]]
            lines += [f"  ... and the rest in {PAGE}"] * (len(found) > 10)
    for paragraph in (term.notices, term.upload):
        lines += ["", *paragraph] if paragraph else []
    written = {
        PAGE: f"{len(term.behind):,} falling behind, and the mistakes that persist",
        TABLE: "a row for each student",
    } | ({UPLOAD: "for the LMS"} if term.upload else {})
    width = len(str(out / UPLOAD)) + 2
    return [*lines, "", *(f"{out / name!s:<{width}}{what}" for name, what in written.items())]


def main(arguments: list[str]) -> None:
    run("term", term, arguments)
