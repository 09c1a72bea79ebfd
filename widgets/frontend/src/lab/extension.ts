// The JupyterLab extension, as a container of Module Federation: the form in which JupyterLab and
// Notebook load prebuilt extensions. It brings no library, and takes all from the application.
import { h } from "../dom";
import { cellsOf } from "./cells";
import type { EditorExtensions, NotebookTracker, Shared } from "./jupyter";
import { mlirEditor } from "./mlir";

/** For each module, its versions, each of which loads a function that gives the module. */
type Scope = Record<string, Record<string, { get(): Promise<() => unknown> }>>;

declare global {
  interface Window {
    _JUPYTERLAB?: Record<string, unknown>;
  }
}

// A card cannot bring this rule itself: an untrusted notebook would strip it.
const DARK_CARDS =
  "body[data-jp-theme-light=false] .irkit-card { filter: invert(.91) hue-rotate(180deg); }";

const NEEDED: (keyof Shared)[] = [
  "@codemirror/language",
  "@codemirror/state",
  "@codemirror/view",
  "@jupyterlab/codemirror",
  "@jupyterlab/notebook",
];

async function load(scope: Scope) {
  const modules = NEEDED.map(async (name) => {
    const [shared] = Object.values(scope[name] ?? {}); // the application has one of each
    if (!shared) throw new Error(`irkit's extension needs ${name}`);
    return [name, (await shared.get())()];
  });
  return Object.fromEntries(await Promise.all(modules)) as Shared;
}

function plugins(shared: Shared) {
  const { IEditorExtensionRegistry, EditorExtensionRegistry } = shared["@jupyterlab/codemirror"];
  return [
    {
      id: "irkit-mlir:cells",
      description: "Lets a workbench write its text into its %%mlir cell.",
      autoStart: true,
      requires: [shared["@jupyterlab/notebook"].INotebookTracker],
      activate(_app: unknown, notebooks: NotebookTracker) {
        window.irkitCells = cellsOf(notebooks);
        document.head.append(h("style", {}, DARK_CARDS));
      },
    },
    {
      id: "irkit-mlir:editor",
      description: "Highlights a %%mlir cell, numbers its lines and underlines its findings.",
      autoStart: true,
      requires: [IEditorExtensionRegistry],
      activate(_app: unknown, extensions: EditorExtensions) {
        const editorFor = mlirEditor(shared);
        extensions.addExtension({
          name: "irkit-mlir",
          factory: ({ model }) =>
            EditorExtensionRegistry.createImmutableExtension(model.outputs ? editorFor(model) : []),
        });
      },
    },
  ];
}

let given: Scope = {};
window._JUPYTERLAB = Object.assign(window._JUPYTERLAB ?? {}, {
  "irkit-mlir": {
    init(scope: Scope) {
      given = scope;
    },
    async get() {
      const made = plugins(await load(given));
      return () => ({ __esModule: true, default: made });
    },
  },
});
