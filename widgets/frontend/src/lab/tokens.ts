// MLIR's tokens, for CodeMirror.
import type { StreamParser } from "@codemirror/language";

// The first that matches counts. The names are those of the styles that JupyterLab's themes have.
const TOKENS: [RegExp, string | null][] = [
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
  [/^\w+/, null],
];

export const MLIR: StreamParser<unknown> = {
  name: "mlir",
  languageData: { commentTokens: { line: "//" } },
  token(stream) {
    const found = TOKENS.find(([pattern]) => stream.match(pattern));
    if (!found) stream.next();
    return found?.[1] ?? null;
  },
};
