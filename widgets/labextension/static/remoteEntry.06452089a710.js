// Built from widgets/frontend by `make frontend`.
"use strict";
(() => {
  // src/dom.ts
  function h(tag, attributes = {}, ...children) {
    const [name = "", ...classes] = tag.split(".");
    const element = document.createElement(name);
    element.classList.add(...classes.map((each) => `ir-${each}`));
    for (const [key, value] of Object.entries(attributes)) {
      if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
      else if (value === true) element.setAttribute(key, "");
      else if (value !== false && value != null) element.setAttribute(key, String(value));
    }
    fill(element, ...children);
    return element;
  }
  function nodesOf(child) {
    if (Array.isArray(child)) return child.flatMap(nodesOf);
    if (typeof child === "number") return [String(child)];
    return child ? [child] : [];
  }
  function fill(element, ...children) {
    element.replaceChildren(...nodesOf(children));
  }
  function prose(text) {
    return text.split(/`([^`]*)`/).map((part, i) => i % 2 ? h("code", {}, part) : part);
  }

  // src/lab/cells.ts
  function replaceSource({ sharedModel }, source) {
    const linesOf = (text) => text.split(/(?<=\n)/);
    const [old, now] = [linesOf(sharedModel.getSource()), linesOf(source)];
    let start = 0;
    while (old.length && old.at(-1) === now.at(-1)) {
      old.pop();
      now.pop();
    }
    while (start < old.length && old[start] === now[start]) start += 1;
    const from = old.slice(0, start).join("").length;
    sharedModel.undoManager?.stopCapturing();
    sharedModel.updateSource(from, old.join("").length, now.slice(start).join(""));
    sharedModel.undoManager?.stopCapturing();
  }
  function cellsOf(notebooks) {
    function find(kernel, id) {
      return notebooks.filter((panel) => panel.sessionContext.session?.kernel?.id === kernel).flatMap((panel) => [...panel.model?.cells ?? []]).find((cell) => cell.id === id && cell.getMetadata("editable") !== false);
    }
    return {
      read: (kernel, id) => find(kernel, id)?.sharedModel.getSource() ?? null,
      write(kernel, id, source) {
        const cell = find(kernel, id);
        if (cell) replaceSource(cell, source);
      },
      watch(kernel, id, changed) {
        const signal = find(kernel, id)?.contentChanged;
        signal?.connect(changed);
        return () => signal?.disconnect(changed);
      }
    };
  }

  // src/lab/tokens.ts
  var TOKENS = [
    [/^%%mlir\b.*/, "meta"],
    [/^\/\/.*/, "comment"],
    [/^"(?:\\.|[^"\\])*"?/, "string"],
    [/^%[\w$.-]+(?:#\d+)?/, "variableName.special"],
    [/^[@^][\w$.-]*/, "variableName.definition"],
    [/^[#!][\w$.]+/, "propertyName"],
    [/^[a-z_]\w*\.[a-z_][\w.]*|^(?:module|return|call)\b/, "keyword"],
    [/^(?:vector|memref|tensor|index|bf16|tf32|f\d\w*|[su]?i\d+)\b/, "variableName.standard"],
    [/^(?:\d+|\?|\[\d+\])x(?:(?:\d+|\?|\[\d+\])x)*/, "number"],
    [/^(?:0x[\da-fA-F]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|^(?:true|false)\b/, "number"],
    [/^\w+/, null]
  ];
  var MLIR = {
    name: "mlir",
    languageData: { commentTokens: { line: "//" } },
    token(stream) {
      const found = TOKENS.find(([pattern]) => stream.match(pattern));
      if (!found) stream.next();
      return found?.[1] ?? null;
    }
  };

  // src/lab/mlir.ts
  var LONGEST_START = 200;
  function headLines(start) {
    return /^\s*%%mlir(?!\S)/.exec(start.slice(0, LONGEST_START))?.[0].split("\n").length ?? 0;
  }
  function headOf(doc) {
    return headLines(doc.sliceString(0, LONGEST_START));
  }
  function marksOf({ outputs }) {
    return Array.from(
      { length: outputs?.length ?? 0 },
      (_, index) => outputs?.get(index).metadata.irkit_marks ?? []
    ).flat();
  }
  function placed(marks, doc) {
    const lines = marks.length ? [...doc.iterLines()] : [];
    const head = headOf(doc);
    return marks.flatMap((mark) => {
      const index = mark.line + head - 1;
      const moved = lines.indexOf(mark.text);
      const isOnly = moved >= 0 && moved === lines.lastIndexOf(mark.text);
      if (lines[index] !== mark.text && !isOnly) return [];
      const line = doc.line((isOnly ? moved : index) + 1);
      const from = Math.max(line.from, Math.min(line.from + mark.column - 1, line.to - 1));
      const to = Math.min(from + Math.max(mark.length, 1), line.to);
      return from < to ? [{ mark, from, to }] : [];
    });
  }
  function tip({ kind, message, help }) {
    return h("div", {}, h("b", {}, `${kind}: `), prose(message), help && h("p", {}, prose(help)));
  }
  var STYLE = {
    ".cm-irkit-mark": {
      textDecoration: "underline wavy var(--jp-error-color1)",
      textDecorationSkipInk: "none"
    },
    ".cm-irkit-note": { textDecorationColor: "var(--jp-ui-font-color2)" },
    ".ir-tip": {
      maxWidth: "min(560px, 80vw)",
      padding: "6px 10px",
      font: "var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family)",
      color: "var(--jp-ui-font-color1)",
      background: "var(--jp-layout-color1)"
    },
    ".ir-tip p": { margin: "4px 0" }
  };
  function mlirEditor(shared) {
    const { StreamLanguage } = shared["@codemirror/language"];
    const { Compartment, EditorState, Prec, StateEffect, StateField } = shared["@codemirror/state"];
    const { Decoration, EditorView, ViewPlugin, hoverTooltip, lineNumbers } = shared["@codemirror/view"];
    const language = Prec.highest(StreamLanguage.define(MLIR));
    const setMarks = StateEffect.define();
    const style = EditorView.baseTheme(STYLE);
    function formatNumber(line, { doc }) {
      return line > headOf(doc) ? String(line - headOf(doc)) : "";
    }
    function findings(model) {
      const marks = StateField.define({
        create: () => marksOf(model),
        update: (old, change) => change.effects.findLast((each) => each.is(setMarks))?.value ?? old
      });
      const following = ViewPlugin.define((view) => {
        const changed = () => view.dispatch({ effects: setMarks.of(marksOf(model)) });
        const signal = model.outputs?.changed;
        signal?.connect(changed);
        return { destroy: () => signal?.disconnect(changed) };
      });
      const underlines = EditorView.decorations.compute(
        [marks, "doc"],
        (state) => Decoration.set(
          placed(state.field(marks), state.doc).map(
            ({ mark, from, to }) => Decoration.mark({ class: `cm-irkit-mark cm-irkit-${mark.kind}` }).range(from, to)
          ),
          true
        )
      );
      const tips = hoverTooltip(({ state }, at) => {
        const here = placed(state.field(marks), state.doc).filter(
          ({ from, to }) => from <= at && at <= to
        );
        const tips2 = here.map(({ mark }) => tip(mark));
        const [first] = here;
        if (!first) return null;
        return { pos: first.from, end: first.to, create: () => ({ dom: h("div.tip", {}, tips2) }) };
      });
      return [marks, following, underlines, tips];
    }
    return (model) => {
      const whole = [language, lineNumbers({ formatNumber }), findings(model), style];
      const part = new Compartment();
      const switching = EditorState.transactionExtender.of(({ newDoc, startState }) => {
        const isMlir = headOf(newDoc) > 0;
        if (isMlir === (part.get(startState) === whole)) return null;
        return { effects: part.reconfigure(isMlir ? whole : []) };
      });
      return [part.of(headLines(model.sharedModel.getSource()) ? whole : []), switching];
    };
  }

  // src/lab/extension.ts
  var DARK_CARDS = "body[data-jp-theme-light=false] .irkit-card { filter: invert(.91) hue-rotate(180deg); }";
  var NEEDED = [
    "@codemirror/language",
    "@codemirror/state",
    "@codemirror/view",
    "@jupyterlab/codemirror",
    "@jupyterlab/notebook"
  ];
  async function load(scope) {
    const modules = NEEDED.map(async (name) => {
      const [shared] = Object.values(scope[name] ?? {});
      if (!shared) throw new Error(`irkit's extension needs ${name}`);
      return [name, (await shared.get())()];
    });
    return Object.fromEntries(await Promise.all(modules));
  }
  function plugins(shared) {
    const { IEditorExtensionRegistry, EditorExtensionRegistry } = shared["@jupyterlab/codemirror"];
    return [
      {
        id: "irkit-mlir:cells",
        description: "Lets a workbench write its text into its %%mlir cell.",
        autoStart: true,
        requires: [shared["@jupyterlab/notebook"].INotebookTracker],
        activate(_app, notebooks) {
          window.irkitCells = cellsOf(notebooks);
          document.head.append(h("style", {}, DARK_CARDS));
        }
      },
      {
        id: "irkit-mlir:editor",
        description: "Highlights a %%mlir cell, numbers its lines and underlines its findings.",
        autoStart: true,
        requires: [IEditorExtensionRegistry],
        activate(_app, extensions) {
          const editorFor = mlirEditor(shared);
          extensions.addExtension({
            name: "irkit-mlir",
            factory: ({ model }) => EditorExtensionRegistry.createImmutableExtension(model.outputs ? editorFor(model) : [])
          });
        }
      }
    ];
  }
  var given = {};
  window._JUPYTERLAB = Object.assign(window._JUPYTERLAB ?? {}, {
    "irkit-mlir": {
      init(scope) {
        given = scope;
      },
      async get() {
        const made = plugins(await load(given));
        return () => ({ __esModule: true, default: made });
      }
    }
  });
})();
