"""The names, flags and exercises of release 1.0 are all still there."""

import json
from collections import defaultdict
from importlib import import_module

import pytest

from course_tools.bootstrap import ROOT
from tests.compatibility.surface import flags, parameters, pinned

MODULES = defaultdict(dict)
for address, description in pinned("names").items():
    MODULES[address.partition(":")[0]][address.partition(":")[2]] = description


def takes_the_same_calls(old, new):
    """Whether the old parameters keep their places and defaults, and any new one is optional."""
    kept = [parameter for parameter in new if parameter in old]
    added = [parameter for parameter in new if parameter not in old]
    by_position = [parameter for parameter in old if "POSITIONAL" in parameter[1]]
    return (
        kept == old
        and new[: len(by_position)] == by_position
        and all(default or kind.startswith("VAR") for _, kind, *default in added)
    )


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        (lambda a, b=1, c=2: None, True),
        (lambda a, b=1, *, c: None, False),
        (lambda a, c=2, b=1: None, False),
        (lambda a, b=2: None, False),
        (lambda x, b=1: None, False),
        (lambda a: None, False),
    ],
)
def test_a_changed_signature_would_be_noticed(new, compatible):
    assert takes_the_same_calls(parameters(lambda a, b=1: None), parameters(new)) == compatible


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_importable_and_takes_the_same_arguments(module):
    starred = {}
    exec(f"from {module} import *", starred)
    for name, old in MODULES[module].items():
        found = getattr(import_module(module), name)
        assert name in dir(import_module(module))
        assert name in starred or not old.get("starred"), name
        if "parameters" in old:
            assert takes_the_same_calls(old["parameters"], parameters(found)), name
        for member, expected in old.get("members", {}).items():
            assert hasattr(found, member), f"{name}.{member}"
            if expected is not None:
                now = parameters(getattr(found, member))
                assert takes_the_same_calls(expected, now), f"{name}.{member}"


@pytest.mark.parametrize(("command", "old"), pinned("flags").items())
def test_every_command_keeps_its_flags(command, old):
    assert set(old) <= set(flags(command))


@pytest.mark.parametrize(("name", "old"), pinned("exercises").items())
def test_every_exercise_keeps_its_sheet_points_and_mistake_ids(name, old):
    key = json.loads((ROOT / "exercises/checks" / old["sheet"] / f"{name}.json").read_bytes())
    assert (key["probe"]["kind"], key["groups"]) == (old["kind"], old["groups"])
    assert set(old["mistakes"]) <= {mistake["id"] for mistake in key.get("mistakes", [])}


def test_no_released_worksheet_gains_or_reorders_an_exercise():
    sheets = defaultdict(list)
    for name, old in pinned("exercises").items():
        sheets[old["sheet"]].append(name)
    for sheet, names in sheets.items():
        now = json.loads((ROOT / "exercises/checks" / f"{sheet}.json").read_bytes())
        assert now["exercises"] == names
