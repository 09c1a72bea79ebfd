// Bundles src/ into the Python package and the JupyterLab extension. With --check, only says
// whether those are up to date.
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const [views, extension] = ["../irkit_widgets/static", "../labextension"].map((to) =>
  join(here, to),
);

async function bundle(format, ...entryPoints) {
  const { outputFiles } = await build({
    absWorkingDir: here,
    entryPoints,
    entryNames: "[name]",
    outdir: "unused",
    bundle: true,
    format,
    target: "es2023",
    banner: {
      js: "// Built from widgets/frontend by `make frontend`.",
      css: "/* Built from widgets/frontend by `make frontend`. */",
    },
    write: false,
  });
  return outputFiles;
}

const styles = ["workbench", "page", "spare"].map((name) => `src/styles/${name}.css`);
const built = new Map();
for (const file of await bundle("esm", "src/widget.ts", "src/page.ts", ...styles)) {
  built.set(join(views, basename(file.path)), file.text);
}

// Browsers keep an extension's files for a year, so the name must change with the content.
const [{ text }] = await bundle("iife", "src/lab/extension.ts");
const load = `static/remoteEntry.${createHash("sha256").update(text).digest("hex").slice(0, 12)}.js`;
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
built.set(join(extension, load), text);
built.set(
  join(extension, "package.json"),
  json({
    name: "irkit-mlir",
    version: "0.1.0",
    description: "Makes %%mlir cells MLIR editors, and lets irkit's workbench write into them.",
    license: "Apache-2.0",
    // Only `jupyter labextension list` reads these, to say whether the extension fits.
    dependencies: { "@jupyterlab/codemirror": "^4.2.0", "@jupyterlab/notebook": "^4.2.0" },
    jupyterlab: { extension: true, _build: { load, extension: "./extension" } },
  }),
);
built.set(
  join(extension, "install.json"),
  json({ packageManager: "python", packageName: "irkit-mlir" }),
);

const present = [views, extension]
  .filter(existsSync)
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => statSync(path).isFile());

if (process.argv.includes("--check")) {
  const saved = new Map(present.map((path) => [path, readFileSync(path, "utf8")]));
  const paths = new Set([...built.keys(), ...saved.keys()]);
  const stale = [...paths].filter((path) => built.get(path) !== saved.get(path));
  if (stale.length) {
    console.error(`Out of date: ${stale.join(", ")}. Run make frontend.`);
    process.exitCode = 1;
  }
} else {
  for (const path of present) rmSync(path);
  for (const [path, text] of built) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
