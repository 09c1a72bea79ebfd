// Bundles src/ into the Python package. With --check, only says whether that is up to date.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const outdir = fileURLToPath(new URL("../irkit_widgets/static", import.meta.url));
const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: [
    "src/widget.ts",
    "src/page.ts",
    "src/styles/workbench.css",
    "src/styles/page.css",
    "src/styles/spare.css",
  ],
  entryNames: "[name]",
  outdir,
  bundle: true,
  format: "esm",
  target: "es2023",
  banner: {
    js: "// Built from widgets/frontend by `make frontend`.",
    css: "/* Built from widgets/frontend by `make frontend`. */",
  },
  write: false,
});

const built = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
const present = existsSync(outdir) ? readdirSync(outdir) : [];

if (process.argv.includes("--check")) {
  const saved = new Map(present.map((name) => [name, readFileSync(join(outdir, name), "utf8")]));
  const names = new Set([...built.keys(), ...saved.keys()]);
  const stale = [...names].filter((name) => built.get(name) !== saved.get(name));
  if (stale.length) {
    console.error(`Out of date in irkit_widgets/static: ${stale.join(", ")}. Run make frontend.`);
    process.exitCode = 1;
  }
} else {
  mkdirSync(outdir, { recursive: true });
  for (const name of present) rmSync(join(outdir, name));
  for (const [name, text] of built) writeFileSync(join(outdir, name), text);
}
