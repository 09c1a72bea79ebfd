// Makes a `%%mlir` cell an MLIR editor: highlighting, irkit's line numbers, and its findings.
import type { EditorState, Extension, Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { h, prose } from "../dom";
import type { Mark } from "../messages";
import type { CellModel, Shared } from "./jupyter";
import { MLIR } from "./tokens";

const LONGEST_START = 200; // characters in which the magic must be found

/** How many lines stand above irkit's line 1, or 0 if the cell is not MLIR. */
function headLines(start: string) {
  return /^\s*%%mlir(?!\S)/.exec(start.slice(0, LONGEST_START))?.[0].split("\n").length ?? 0;
}

function headOf(doc: Text) {
  return headLines(doc.sliceString(0, LONGEST_START));
}

/** The kernel puts them in the metadata of an output, so they are saved with the notebook. */
function marksOf({ outputs }: CellModel) {
  return Array.from(
    { length: outputs?.length ?? 0 },
    (_, index) => (outputs?.get(index).metadata.irkit_marks ?? []) as Mark[],
  ).flat();
}

/** A mark follows its line when others are added or removed, and goes when the line is edited. */
function placed(marks: Mark[], doc: Text) {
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

function tip({ kind, message, help }: Mark) {
  return h("div", {}, h("b", {}, `${kind}: `), prose(message), help && h("p", {}, prose(help)));
}

const STYLE = {
  ".cm-irkit-mark": {
    textDecoration: "underline wavy var(--jp-error-color1)",
    textDecorationSkipInk: "none",
  },
  ".cm-irkit-note": { textDecorationColor: "var(--jp-ui-font-color2)" },
  ".ir-tip": {
    maxWidth: "min(560px, 80vw)",
    padding: "6px 10px",
    font: "var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family)",
    color: "var(--jp-ui-font-color1)",
    background: "var(--jp-layout-color1)",
  },
  ".ir-tip p": { margin: "4px 0" },
};

export function mlirEditor(shared: Shared) {
  const { StreamLanguage } = shared["@codemirror/language"];
  const { Compartment, EditorState, Prec, StateEffect, StateField } = shared["@codemirror/state"];
  const { Decoration, EditorView, ViewPlugin, hoverTooltip, lineNumbers } =
    shared["@codemirror/view"];
  const language = Prec.highest(StreamLanguage.define(MLIR)); // above the kernel's Python
  const setMarks = StateEffect.define<Mark[]>();
  const style = EditorView.baseTheme(STYLE);

  function formatNumber(line: number, { doc }: EditorState) {
    return line > headOf(doc) ? String(line - headOf(doc)) : "";
  }

  function findings(model: CellModel): Extension {
    const marks = StateField.define<Mark[]>({
      create: () => marksOf(model),
      update: (old, change) => change.effects.findLast((each) => each.is(setMarks))?.value ?? old,
    });
    const following = ViewPlugin.define((view: EditorView) => {
      const changed = () => view.dispatch({ effects: setMarks.of(marksOf(model)) });
      const signal = model.outputs?.changed;
      signal?.connect(changed);
      return { destroy: () => signal?.disconnect(changed) };
    });
    const underlines = EditorView.decorations.compute([marks, "doc"], (state) =>
      Decoration.set(
        placed(state.field(marks), state.doc).map(({ mark, from, to }) =>
          Decoration.mark({ class: `cm-irkit-mark cm-irkit-${mark.kind}` }).range(from, to),
        ),
        true,
      ),
    );
    const tips = hoverTooltip(({ state }, at) => {
      const here = placed(state.field(marks), state.doc).filter(
        ({ from, to }) => from <= at && at <= to,
      );
      const tips = here.map(({ mark }) => tip(mark));
      const [first] = here;
      if (!first) return null;
      return { pos: first.from, end: first.to, create: () => ({ dom: h("div.tip", {}, tips) }) };
    });
    return [marks, following, underlines, tips];
  }

  return (model: CellModel): Extension => {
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
