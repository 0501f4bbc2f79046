"""What a notebook imports and a student need not read: checking, pictures and file formats."""

import lazy_loader

from course_kit.editor import kernel_shell
from course_kit.interrupts import restore_gradients_after_interrupts

if _shell := kernel_shell():
    restore_gradients_after_interrupts(_shell)

# Not `attach_stub`: the parser that it imports would slow the start of `course count`.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "checking.notebook": ["check", "hint"],
        "handing_in.panel": ["hand_in"],
        "questions.notebook": ["practice"],
        "self_study.calls": ["restore_starter", "show_guide", "show_solution"],
    },
)
