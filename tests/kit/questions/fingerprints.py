"""Checksums of each family's questions and answers. Running this stores today's."""

import hashlib
import json
from pathlib import Path

from course_kit.questions import families

FILE = Path(__file__).with_suffix(".json")


def stored():
    return json.loads(FILE.read_text())


def fingerprint(family):
    """An answer that lies halfway may be rounded either way, so each is nudged first."""
    drawn = [
        (variant.markdown, [part.form.rounded(part.value + 1.234e-8) for part in variant.parts])
        for variant in map(family.draw, [*range(49), "a seed of text, é"])
    ]
    return hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:16]


if __name__ == "__main__":
    found = {name: fingerprint(family) for name, family in families().items()}
    FILE.write_text(json.dumps(found, indent=1) + "\n")
