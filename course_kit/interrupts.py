"""Keeps an interrupted cell from leaving torch's gradients switched off.

An interrupt that lands while `with torch.no_grad():` is being entered or left skips its clean-up.
Every later `backward()` would then fail, until the kernel is restarted.
"""

import sys
from typing import Any


def restore_gradients_after_interrupts(shell: Any) -> None:
    were_enabled = True

    def note(*_: object) -> None:
        nonlocal were_enabled
        were_enabled = getattr(sys.modules.get("torch"), "is_grad_enabled", lambda: True)()

    def restore(result: Any) -> None:
        set_enabled = getattr(sys.modules.get("torch"), "set_grad_enabled", None)
        if set_enabled and isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
            set_enabled(were_enabled)

    shell.events.register("pre_run_cell", note)
    shell.events.register("post_run_cell", restore)
