"""Keeps every released name importable from where it used to be.

This is the only place where `course_lib` refers to `course_kit` or `course_tools`. The project
itself uses none of these names. When you move a public name, add it to `OLD_NAMES`.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any


def _pairs(names: str) -> dict[str, str]:
    """`"a b=c"` means that `a` kept its name, and that `b` is now called `c`."""
    return {name.partition("=")[0]: name.rpartition("=")[2] for name in names.split()}


def _modules(old_package: str, new_package: str, names: str) -> dict[str, str]:
    return {f"{old_package}.{old}": f"{new_package}.{new}" for old, new in _pairs(names).items()}


# An old module maps to the module that replaced it, or to `{module: the names that went there}`.
# `*` stands for all of a module's names. A module that still exists lists itself.
OLD_NAMES: dict[str, str | dict[str, str]] = {
    "course_lib": {"course_lib": "*", "course_kit": "check hint"},
    **_modules("course_lib", "course_kit", "content diary=sample_text hub"),
    "course_lib.encoding": {"course_kit.files": "WESTERN guess_encoding"},
    "course_lib.lazy": {__name__: "on_first_use"},
    "course_lib.checking": {},
    "course_lib.checking.model": "course_kit.checking.data.results",
    "course_lib.checking.notebook": "course_kit.checking.notebook",
    "course_lib.counting": {
        "course_lib.counting": "*",
        "course_kit.configs": "PRESETS count_model",
    },
    "course_lib.counting.ledger": {
        "course_lib.counting.ledger": "*",
        "course_lib.counting.rows": "PART_NAMES",
    },
    "course_lib.counting.tables": {
        "course_lib.counting.tables": "*",
        "course_lib.counting.ledger": "ledger_table summary_table",
        "course_lib.tables": "Table",
    },
    "course_lib.counting.sizes": "course_lib.sizes",
    **_modules(
        "course_lib.counting",
        "course_kit.configs",
        """configs=reading lookup presets huggingface huggingface.body huggingface.config
        huggingface.encoders huggingface.families huggingface.gpt_like huggingface.llama_like""",
    ),
    "course_lib.models": {
        "course_lib.models": "*",
        "course_kit.weights": """DownloadError PretrainedGPT2 gpt_from_weights load_gpt2
            load_gpt2_model load_nanochat""",
    },
    **_modules("course_lib.models", "course_kit.weights", "gpt2_weights=gpt2 pretrained"),
    "course_lib.training": {
        "course_lib.training": "*",
        "course_kit.texts": "default_text read_text tiny_shakespeare",
        "course_tools.runs.checkpoint": "load_model",
    },
    "course_lib.training.text": "course_kit.texts",
    "course_lib.training.team": {"course_tools.runs.distributed": "Team=ProcessGroup joined"},
    **_modules("course_lib.training", "course_tools.runs", "checkpoint devices plan report run"),
    "course_lib.visuals": {"course_kit.drawing": "*"},
    "course_lib.visuals.tables": {"course_kit.drawing.tables": "Table=NotebookTable table"},
    **_modules(
        "course_lib.visuals",
        "course_kit.drawing",
        "axes bars canvas controls explorer figures fingerprint grids palette picture",
    ),
    **_modules(
        "course_lib.visuals",
        "course_kit.pictures",
        """attention_basics memory_and_compute mini_gpt multi_head_attention nanochat
        parameter_counting positional_encoding problem_1_1 real_models self_attention
        tokens_and_sampling torch_basics transformer_block welcome welcome.arrays welcome.install
        welcome.progress welcome.route""",
    ),
    "course_lib.visuals.welcome.report": {
        "course_kit.pictures.welcome.report": "DONE ExerciseReport SheetReport saved_progress",
        __name__: "MOST_SECONDS",
    },
    "course_tools.publishing": {},
    **_modules("course_tools.publishing", "course_tools.authoring", "exercise inputs"),
    "course_tools.grading.gradescope": "course_tools.grading.lms.gradescope",
}


def add_old_names(module: ModuleType) -> None:
    """Give the module the names that have left it. Each is imported when it is first used."""
    homes, scope = OLD_NAMES[module.__name__], vars(module)
    assert isinstance(homes, dict)
    moved = {
        old: (home, new)
        for home, names in homes.items()
        if home != module.__name__
        for old, new in _pairs(_exported(import_module(home)) if names == "*" else names).items()
    }
    lazy = scope.get("__getattr__")

    def find(name: str) -> Any:
        if name in moved:
            home, new = moved[name]
            return getattr(import_module(home), new)
        if f"{module.__name__}.{name}" in OLD_NAMES:
            return import_module(f"{module.__name__}.{name}")
        if lazy:
            return lazy(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    offered = [*_exported(module).split(), *moved]
    scope.update(__getattr__=find, __all__=offered, __dir__=lambda: sorted({*scope, *offered}))


def _exported(module: ModuleType) -> str:
    scope = vars(module)
    return " ".join(scope.get("__all__") or (name for name in scope if name[0] != "_"))


class OldNameImporter:
    """Imports the modules in the table.

    It is asked before the disk is, because a new release may be unpacked over an old one's files.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        homes = OLD_NAMES.get(name)
        if homes is None:
            return None
        if isinstance(homes, str) or name not in homes:
            is_package = any(other.startswith(f"{name}.") for other in OLD_NAMES)
            return ModuleSpec(name, self, origin=name, is_package=is_package)  # type: ignore[arg-type]
        spec: Any = PathFinder.find_spec(name, path)
        run = spec.loader.exec_module

        def run_and_add(module: ModuleType) -> None:
            run(module)
            add_old_names(module)

        spec.loader.exec_module = run_and_add
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = OLD_NAMES[module.__name__]
        if isinstance(homes, str):
            sys.modules[module.__name__] = import_module(homes)
        else:
            add_old_names(module)

    def get_code(self, name: str) -> CodeType:
        """What `python -m OLD_NAME` runs."""
        program = f"import runpy; runpy.run_module({OLD_NAMES[name]!r}, run_name='__main__')"
        return compile(program, name, "exec")


# Released names that the project no longer has a use for.

MOST_SECONDS = 300


def on_first_use(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. New code calls `lazy_loader` directly."""
    import lazy_loader

    by_module = {home: [name for name in homes if homes[name] == home] for home in homes.values()}
    return lazy_loader.attach(package, submod_attrs=by_module)[:2]
