// The parts of JupyterLab that the extension uses. The browser tests hold these to the real ones.
import type * as language from "@codemirror/language";
import type * as state from "@codemirror/state";
import type * as view from "@codemirror/view";

export interface Signal {
  connect(slot: () => void): void;
  disconnect(slot: () => void): void;
}

export interface CellModel {
  id: string;
  contentChanged: Signal;
  getMetadata(key: string): unknown;
  outputs?: {
    length: number;
    changed: Signal;
    get(index: number): { metadata: Record<string, unknown> };
  };
  sharedModel: {
    undoManager: { stopCapturing(): void } | null;
    getSource(): string;
    updateSource(start: number, end: number, text: string): void;
  };
}

export interface NotebookTracker {
  filter(wanted: (panel: NotebookPanel) => boolean): NotebookPanel[];
}

export interface NotebookPanel {
  model: { cells: Iterable<CellModel> } | null;
  sessionContext: { session: { kernel: { id: string } | null } | null };
}

export interface EditorExtensions {
  addExtension(factory: { name: string; factory(options: { model: CellModel }): unknown }): void;
}

/** The modules that JupyterLab shares with its extensions. */
export interface Shared {
  "@codemirror/language": typeof language;
  "@codemirror/state": typeof state;
  "@codemirror/view": typeof view;
  "@jupyterlab/codemirror": {
    IEditorExtensionRegistry: unknown;
    EditorExtensionRegistry: { createImmutableExtension(extension: state.Extension): unknown };
  };
  "@jupyterlab/notebook": { INotebookTracker: unknown };
}
