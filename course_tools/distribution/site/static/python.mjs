// JupyterLite's kernel imports this in place of Pyodide, and gets one with the course installed.
import { loadPyodide as loadPlainPyodide } from "./pyodide.mjs";

const plainFetch = fetch;

// These files are gzipped, since a plain web server would not do it. Under a name that ends in
// `.gz`, some servers would have the browser unpack them first. "no-cache" asks whether a stored
// copy is still current, so that a new version of the site takes effect at once.
async function inflated(name) {
  const response = await plainFetch(new URL(name, import.meta.url), { cache: "no-cache" });
  if (!response.ok) throw new Error(`${response.url} could not be loaded: ${response.status}`);
  const body = response.body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(body, { headers: { "Content-Type": "application/wasm" } });
}

export async function loadPyodide(options) {
  const archives = ["libraries.bin", "course.bin"].map(async (name) =>
    (await inflated(name)).arrayBuffer(),
  );
  globalThis.fetch = (url, ...rest) =>
    `${url}`.endsWith("pyodide.asm.wasm") ? inflated("pyodide.bin") : plainFetch(url, ...rest);
  const pyodide = await loadPlainPyodide({ ...options, packages: [] });
  globalThis.fetch = plainFetch;

  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const archive of archives) pyodide.unpackArchive(await archive, "zip", { extractDir });
  pyodide.runPython(`import os; os.environ["PYTHONSTARTUP"] = "${extractDir}/course_startup.py"`);
  return pyodide;
}
