"""Every widget that a lesson defines is moved through its real callbacks."""

import os
from xml.etree import ElementTree

import pytest

from course_kit.drawing import WIDTH, Explorer, bar_chart, slider
from course_lib.errors import CourseError
from tests.kit.pictures.discovery import explorer_functions, make, needs_network, other_values

FUNCTIONS = explorer_functions()


def visible(explorer):
    """What the browser was sent, less the alt text, which alone is no change of picture."""
    if explorer.error is not None and not isinstance(explorer.error, CourseError):
        raise explorer.error
    assert explorer.picture.width <= WIDTH + 1
    root = ElementTree.fromstring(explorer.view.value)
    assert root.attrib.pop("aria-label")
    return ElementTree.tostring(root)


def changes_picture(explorer, control):
    start, before, changed = control.value, visible(explorer), False
    for value in other_values(control):
        control.value = value
        changed |= visible(explorer) != before and explorer.error is None
    control.value = start
    return changed


def dead_controls(explorer):
    def matters(control):
        if changes_picture(explorer, control):
            return True
        for other in explorer.controls.values():  # it may apply only in another mode
            start = other.value
            for value in other_values(other) if other is not control else ():
                other.value = value
                changed = changes_picture(explorer, control)
                other.value = start
                if changed:
                    return True
        return False

    return [name for name, control in explorer.controls.items() if not matters(control)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_control_changes_the_picture(name):
    try:
        explorer = make(FUNCTIONS[name])
        if explorer.error is not None:
            raise explorer.error
    except (OSError, CourseError) as error:
        if needs_network(FUNCTIONS[name]) and not os.environ.get("CI"):
            pytest.skip(f"{name} needs the network: {error}")
        raise
    assert explorer.title and explorer.things_to_try and explorer.controls
    assert dead_controls(explorer) == []


def test_widgets_are_found():
    assert "attention_basics.query_explorer" in FUNCTIONS


def test_a_control_that_does_nothing_is_caught():
    controls = {"used": slider("used", 0, 5, 1), "unused": slider("unused", 0, 5, 1)}
    explorer = Explorer(
        "t", ["try"], controls, lambda used, unused: bar_chart(["a"], [used], title="t")
    )
    assert dead_controls(explorer) == ["unused"]
