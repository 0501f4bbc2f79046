"""IPython runs this as it starts in the browser. It makes that kernel act as the usual one does."""


def _prepare() -> None:
    import contextvars

    from boltons import fileutils
    from IPython import get_ipython

    shell = get_ipython()
    assert shell
    # Jedi would add 5 MB. Without it, Tab still completes names and attributes.
    shell.Completer.use_jedi = False

    # Writing a file atomically calls `fcntl`, which is empty here. It is for child processes.
    fileutils.set_cloexec = lambda fd: None

    # Here each cell runs in a new context, which would forget `np.set_printoptions` and the like.
    kept: dict[contextvars.ContextVar[object], object] = {}

    def restore(_cell: object) -> None:
        for variable, value in kept.items():
            variable.set(value)

    shell.events.register("pre_run_cell", restore)
    shell.events.register("post_run_cell", lambda _result: kept.update(contextvars.copy_context()))


_prepare()
del _prepare
