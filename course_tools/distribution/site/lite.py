"""The browser edition: JupyterLite, with the notebooks that can run in it."""

import json
import sysconfig
from collections.abc import Mapping
from pathlib import Path

import nbformat
from jupyter_core.paths import jupyter_path
from nbformat import NotebookNode

from course_lib.errors import CourseError
from course_tools.distribution.site.notebooks import edition, for_browser
from course_tools.distribution.site.runtime import STATIC
from course_tools.distribution.site.tools import run_tool, write_files

# Browsers store students' work under this folder's address, so it must never be renamed.
FOLDER = "run"
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
_WIDGETS = "@jupyter-widgets/jupyterlab-manager"
# Each of JupyterLite's pages, with our scripts for it. Not "lab": they expect one file in a page.
_APPS = {"notebooks": ["saving.js", "page.js"], "tree": [], "edit": ["saving.js"]}

_SETTINGS = {
    "appName": "Transformers",
    "appUrl": "./tree",
    "exposeAppInBrowser": True,  # for our scripts
    "disabledExtensions": ["@jupyter-notebook/notebook-extension:tab-icon"],  # Lite lacks its icons
    "litePluginSettings": {
        f"{_KERNEL}:kernel": {
            "pyodideUrl": "./python/python.mjs",
            "disablePyPIFallback": True,
            # The kernel installs those of its packages that are not named here.
            "loadPyodideOptions": {
                "packages": "micropip piplite ipykernel comm pyodide-kernel jedi ipython".split()  # noqa: SIM905
            },
        }
    },
    "settingsOverrides": {
        "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},  # as the book does
        "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
    },
}


def run_link(path: str) -> str:
    """From the top of the site."""
    return f"{FOLDER}/notebooks/index.html?path={path}"


def kernel_wheels() -> list[Path]:
    return sorted(_extension(_KERNEL).glob("static/pypi/[ip]*.whl"))


def _extension(name: str) -> Path:
    own = Path(sysconfig.get_path("data"), "share", "jupyter", "labextensions")
    for folder in [own, *map(Path, jupyter_path("labextensions"))]:
        if (folder / name).is_dir():
            return folder / name
    raise CourseError(f"JupyterLab's extension {name} is not installed in this Python.")


def write_lite(
    site: Path,
    scratch: Path,
    notebooks: Mapping[str, NotebookNode],
    data: Mapping[str, bytes],
    python: Mapping[str, bytes],
) -> None:
    """`data` is the other files that lie among the notebooks, and `python` the runtime's."""
    opened = {path: for_browser(notebook) for path, notebook in notebooks.items()}
    files = {path: nbformat.writes(notebook).encode() for path, notebook in opened.items()}
    build = {
        "apps": list(_APPS),
        "contents": ["files"],
        "federated_extensions": [str(_extension(name)) for name in (_KERNEL, _WIDGETS)],
        "ignore_sys_prefix": True,  # or every extension that is installed here would be published
        "no_sourcemaps": True,
        "no_unused_shared_packages": True,
        "output_dir": str(site / FOLDER),
    }
    settings = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _SETTINGS}
    write_files(scratch / "files", {**data, **files})
    write_files(
        scratch,
        {
            "jupyter_lite_config.json": json.dumps({"LiteBuildConfig": build}).encode(),
            "jupyter-lite.json": json.dumps(settings).encode(),
        },
    )
    run_tool("jupyterlite_core", ["build"], scratch)

    for app, scripts in _APPS.items():
        page = site / FOLDER / app / "index.html"
        tags = "".join(f'<script type="module" src="../{name}"></script>' for name in scripts)
        head = f'<link rel="icon" href="favicon.ico">{tags}</head>'
        page.write_bytes(page.read_bytes().replace(b"</head>", head.encode()))
    editions = {path: edition(notebook) for path, notebook in opened.items()}
    write_files(
        site / FOLDER,
        {
            "editions.json": json.dumps(editions).encode(),
            **{name: (STATIC / name).read_bytes() for name in (*_APPS["notebooks"], "page.css")},
            **{f"python/{name}": content for name, content in python.items()},
        },
    )
