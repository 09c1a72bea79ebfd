// Ways to take something out of the workbench.
import { button, fill, h } from "./dom";

const CONFIRMED = 1500; // milliseconds for which a button says that it has copied

export function download(name: string, text: string, type = "text/plain") {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `k` for "k", "dir/k.mlir" and "<k>". */
export function stemOf(name: string) {
  const last = name.split(/[\\/]/).at(-1) ?? "";
  return last.replace(/\.\w+$/, "").replace(/[^\w.-]+/g, "") || "kernel";
}

/** `navigator.clipboard` is missing on a server that is reached over plain HTTP. */
function copy(text: string) {
  const put = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener("copy", put, true);
  const done = document.execCommand("copy");
  window.removeEventListener("copy", put, true);
  return done;
}

/** Copy and Download, for a text that is null if it cannot be had. */
export function takeButtons(
  what: string,
  name: () => string,
  text: () => string | null | Promise<string | null>,
  kind: "" | ".link" = "",
) {
  const copier = button(
    "Copy",
    async () => {
      const now = await text();
      if (now === null) return;
      fill(copier, copy(now) ? "Copied" : "Not copied");
      setTimeout(() => fill(copier, "Copy"), CONFIRMED);
    },
    kind,
    { "aria-label": `Copy ${what}` },
  );
  const save = async () => {
    const now = await text();
    if (now !== null) download(`${name()}.mlir`, now);
  };
  return [copier, button("Download", save, kind, { "aria-label": `Download ${what}` })];
}
