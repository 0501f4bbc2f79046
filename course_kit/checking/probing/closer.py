"""A second look at a wrong answer, after its score is settled."""

from collections.abc import Callable
from typing import Any

from course_kit.checking.data.keys import Growth, Probe
from course_kit.checking.data.observations import CloserLook, Request
from course_kit.checking.probing.cases import run_cases
from course_kit.checking.probing.growth import coefficients
from course_kit.checking.probing.observe import together, twins_used
from course_kit.checking.probing.scope import replaced, scope_of
from course_kit.checking.probing.tracing import traces


def look_closer(
    probe: Probe,
    growth: Growth | None,
    request: Request,
    answer: Callable[..., Any],
    namespace: dict[str, Any],
) -> CloserLook:
    scope, look = scope_of(answer, namespace), CloserLook()
    twins = twins_used(probe, answer, scope) if request.twinned else {}
    with replaced(scope, together(twins)):
        if request.rerun:
            look.outcomes = run_cases(probe, answer)
        if request.traced:
            found = traces(probe, [probe.cases[n] for n in request.traced], answer, scope)
            look.traces = dict(zip(request.traced, found, strict=True))
        if request.growth and growth:
            cases = [probe.cases[n] for n in growth.cases]
            look.coefficients = [coefficients(probe, case, growth, answer) for case in cases]
    return look
