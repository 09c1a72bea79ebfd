// For a matmul that is left behind: the offer of a recipe, and then the recipe.
import { actionButton, button, enable, fill, h } from "./dom";
import { download } from "./files";
import type { Bench } from "./store";

export function recipePanel(bench: Bench) {
  const el = h("div.recipe", { role: "region", "aria-label": "Recipe" });
  const [note, found] = [h("small", { role: "status" }), h("div")];
  const find = actionButton("Find a recipe", search);
  // A recipe is for one text and target, and an answer may come after those have changed.
  let generation = 0;

  async function search() {
    const asked = generation;
    enable(find, false);
    fill(note, "Trying steps on your mlir-opt. This takes some seconds.");
    const recipe = await bench.ask("recipe", {});
    if (asked !== generation) return;
    reset();
    if (!recipe) return;
    const timeline = h("div.recipe-steps", {
      tabindex: 0,
      "aria-label": "The steps of the recipe",
    });
    timeline.innerHTML = recipe.html; // it comes ready and escaped
    const files = Object.entries(recipe.files).map(([name, text]) =>
      button(name, () => download(name, text), ".link", { "aria-label": `Download ${name}` }),
    );
    const close = button("Close the recipe", reset, ".link");
    fill(found, timeline, h("div.bar", {}, files.length > 0 && "Download", files, close));
  }

  function reset() {
    enable(find, true);
    fill(note, "The upstream steps from here to the instruction, with a script to keep.");
    fill(found);
  }

  /** `command` does the same in a terminal. It is null if no matmul is left behind. */
  function set(command: string | null) {
    generation++;
    el.hidden = !command;
    reset();
    if (bench.live) fill(el, h("div.bar", {}, find, note), found);
    else fill(el, h("small", {}, "For the steps to the instruction, run ", h("code", {}, command)));
  }

  return { el, set };
}
