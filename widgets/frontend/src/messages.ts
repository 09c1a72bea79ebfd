// Written by `make frontend` from irkit_widgets/messages.py and questions.py.

/** The answer to an action. Every view hears of the new state apart from it. */
export type Done = Record<string, never>;

/** What any question may get in place of its answer. A `stale` one named an earlier state. */
export interface Failure {
  error: string;
  stale?: boolean;
  line?: number | null;
  column?: number | null;
}

/** `sign` is "+", "-", " ", or "@" between hunks. Each part says whether it differs. */
export interface DiffRow {
  sign: string;
  parts: Array<[string, boolean]>;
}

export interface DiffView {
  rows: Array<DiffRow>;
  removed: number;
  added: number;
  cut: number;
}

/** A member is its line, its op, its depth in the search, and why it joined. */
export interface SliceView {
  title: string;
  members: Array<[number, string, number, string]>;
  svg: string;
  legend: Array<string>;
  folded: boolean;
}

export interface Root {
  label: string;
  chain: number;
  value: string;
  line: number;
}

/** `defined` has, for each line, the lines on which the values that it names are defined.

    A page that holds the slices of only some values lists those in `held`, with their lines.
     */
export interface SliceStarts {
  defined: Record<number, Record<string, number>>;
  held?: Array<[string, number]>;
  roots: Array<Root>;
}

export interface RulePage {
  rule: string;
  why: string;
  hint: string;
}

export interface RelatedLine {
  line: number;
  label: string;
}

export interface FindingView {
  kind: "blocker" | "failure" | "miscompile" | "downstream" | "note";
  symbol: string;
  code: string;
  line: number;
  column: number;
  label: string;
  message: string;
  help: string;
  page: RulePage | null;
  related: Array<RelatedLine>;
  path: Array<number>;
  path_text: string;
  chain: number | null;
  backend: string | null;
  aside: boolean;
  since: string | null;
  origin: string | null;
  command: string | null;
}

/** `way` names the stages up to matrix ops, and `stands_at` is its own among them. */
export interface MatmulView {
  fate: string;
  symbol: string;
  line: number;
  where: string;
  description: string;
  ending: string;
  way: Array<string>;
  stands_at: number;
  chain: number;
}

/** `files` are by name. There are none if no recipe was found. */
export interface RecipeView {
  html: string;
  files: Record<string, string>;
}

export interface FixRequest {
  allow: Array<string>;
  warps: number | null;
}

/** An offer is the name of a repair, its condition, and what value it takes, if any. */
export interface FixView {
  headline: [string, string];
  lines: Array<string>;
  notes: Array<string>;
  offers: Array<[string, string, string]>;
  takes_warps: boolean;
  diff: DiffView | null;
  asked: FixRequest;
}

/** All that the first paint needs. A chain is its number and its title.

    `implied_backend` is the one that the file or the chip names, where the picker names none.
     */
export interface Subject {
  name: string;
  text: string;
  first_line: number;
  taken: string;
  short: Record<number, string>;
  target: string;
  targets: Array<string>;
  backend: string | null;
  chip: string | null;
  implied_backend: string | null;
  command: string | null;
  backends: Array<string>;
  fold_ext: boolean | null;
  fixable: Array<number>;
  verdict: string;
  symbol: string;
  headline: [string, string];
  matmuls: Array<MatmulView>;
  more_matmuls: string;
  recipe: string | null;
  opinion: Array<string>;
  findings: Array<FindingView>;
  more: string;
  notes: Array<FindingView>;
  chains: Array<[number, string]>;
  first_chain: SliceView | null;
}

export interface DraftError {
  message: string;
  help: string;
  line: number | null;
  column: number | null;
}

/** What changes with every action. `draft` is the text as typed, unless the subject has that.

    `undo` and `redo` name the action, and `head` is the line of the magic for these pickers.
     */
export interface Status {
  revision: number;
  draft: string | null;
  error: DraftError | null;
  fix: FixView | null;
  undo: string | null;
  redo: string | null;
  texts: Array<string>;
  changed: boolean;
  dump: number | null;
  head: string;
  python: string;
}

/** A `%%mlir` cell, as it was run. */
export interface CellRun {
  id: string;
  source: string;
}

/** What to underline in a cell, for as long as the line reads `text`. */
export interface Mark {
  line: number;
  column: number;
  length: number;
  text: string;
  kind: string;
  message: string;
  help: string;
}

export interface Text {
  text: string;
}

export interface OutlineEntry {
  first: number;
  last: number;
  phase: string;
  chore: boolean;
  title: string;
  detail: string;
  chosen: boolean;
  warning: string;
}

export interface OutlinePage {
  entries: Array<OutlineEntry>;
  before: number;
  after: number | null;
}

/** Before the first step there is no `mirrors`, `line` or `diff`. */
export interface StepView {
  position: number;
  total: number;
  plan: number;
  page: number;
  has_choices: boolean;
  warnings: Array<string>;
  title: string;
  detail: string;
  note?: string;
  mirrors?: string;
  line?: number;
  diff?: DiffView;
}

/** By line, an op is the user's line and its state. A candidate is its pattern and line. */
export interface ModuleState {
  first: number;
  total: number;
  centre: number;
  lines: Array<string>;
  short: Record<number, string>;
  ops: Record<number, [number, string]>;
  halfway: boolean;
  candidates: Array<[string, number]>;
  more: boolean;
}

export interface DeclinedPattern {
  pattern: string;
  code: string | null;
  message: string;
}

export interface WhyNot {
  declined: Array<DeclinedPattern>;
}

/** A tile or a lane. `row` is its row in the table. */
export interface LayoutPart {
  row?: number | null;
  lines: Array<number>;
  says: string;
}

export interface ZaView {
  title: string;
  detail: string;
  warning: string;
  svg: string;
}

/** The first row of `table` is its header. */
export interface LayoutView {
  title: string;
  detail: string;
  warnings: Array<string>;
  lines: Array<number>;
  svg: string;
  table: Array<Array<string>>;
  parts: Record<string, LayoutPart>;
  za: ZaView | null;
}

export interface TilesView {
  headline: [string, string];
  notes: Array<string>;
  scales: boolean;
  symbols: Record<string, number>;
  choices: Array<string>;
  number: number;
  layout: LayoutView | null;
}

export interface TableView {
  columns: Array<string>;
  rows: Array<Array<string | number | boolean | null>>;
}

export interface Picture {
  name: string;
  svg: string;
}

/** A fact is its label and its text, and a run its function and its vscale. */
export interface CheckView {
  verdict: "equal" | "differs" | "unchecked";
  headline: [string, string];
  facts: Array<[string, string]>;
  difference: Picture | null;
  runs: Array<[string | null, number]>;
}

/** A run that computes no vector has no `before`, `after`, `time` or `computed`.

    `failed`: the run is on the input on which the check failed.
     */
export interface HeatView {
  befores: Array<string>;
  afters: Array<string>;
  inputs: string;
  failed: boolean;
  faults: Array<string>;
  times: number;
  pictures: Array<string>;
  before?: number;
  after?: number | null;
  time?: number;
  computed?: number;
  relation?: string;
}

/** `edited` are the dumps whose text the user has changed. */
export interface Timeline {
  html: string;
  edited: Array<number>;
}

/** From a view to the kernel. One widget may have several views.

    `revision` names the state that it was meant for.
     */
export interface Request {
  view: string;
  number: number;
  revision: number;
  question: string;
  arguments: Record<string, unknown>;
}

/** `revision` is that of the state after the request. */
export interface Reply {
  view: string;
  number: number;
  revision: number;
  answer: unknown;
}

/** To every view. `moved_by` is None where Python has moved it. */
export interface SessionMoved {
  moved_by: string | null;
}

/** What a view shows first. */
export interface Start {
  tab?: string;
  value?: string;
  line?: number;
  direction?: string;
  vscale?: number;
  bounds?: Record<string, number>;
}

/** A key of `questions` ends in its arguments, as JSON with sorted keys, and gives an answer. */
export interface SavedPage {
  subject: Subject;
  status: Status;
  start: Start;
  questions: Record<string, number>;
  answers: Array<unknown>;
}

export interface Questions {
  edit: {
    arguments: { text: string; dump: number | null; };
    answer: Done;
  };
  choose: {
    arguments: { target?: string | null; fold_ext?: boolean | null; backend?: string | null; };
    answer: Done;
  };
  open_dump: {
    arguments: { index: number; };
    answer: Done;
  };
  undo: {
    arguments: Record<string, never>;
    answer: Done;
  };
  redo: {
    arguments: Record<string, never>;
    answer: Done;
  };
  restore_text: {
    arguments: { number: number; };
    answer: Done;
  };
  fix: {
    arguments: { number: number | null; allow: Array<string>; warps: number | null; again?: boolean; };
    answer: Done;
  };
  undo_fix: {
    arguments: Record<string, never>;
    answer: Done;
  };
  chain: {
    arguments: { number: number; around?: number | null; };
    answer: SliceView;
  };
  value_slice: {
    arguments: { value: string; line: number; direction: string; around?: number | null; };
    answer: SliceView;
  };
  starts: {
    arguments: Record<string, never>;
    answer: SliceStarts;
  };
  outline: {
    arguments: { page: number; };
    answer: OutlinePage;
  };
  step: {
    arguments: Record<string, never>;
    answer: StepView;
  };
  seek: {
    arguments: { position: number; };
    answer: StepView;
  };
  drop_choices: {
    arguments: Record<string, never>;
    answer: Done;
  };
  apply: {
    arguments: { plan: number; position: number; number: number; };
    answer: StepView;
  };
  state: {
    arguments: { position: number; line?: number | null; centre?: number | null; };
    answer: ModuleState;
  };
  why_not: {
    arguments: { line: number; };
    answer: WhyNot;
  };
  module_text: {
    arguments: { position: number; };
    answer: Text;
  };
  saved_session: {
    arguments: Record<string, never>;
    answer: Text;
  };
  layout: {
    arguments: { vscale: number; bounds: Record<string, number>; number: number; };
    answer: TilesView;
  };
  table: {
    arguments: { name: string; };
    answer: TableView;
  };
  checked: {
    arguments: Record<string, never>;
    answer: CheckView;
  };
  heat: {
    arguments: { function: string | null; vscale: number; before: number | null; after: number | null; time: number; };
    answer: HeatView;
  };
  recipe: {
    arguments: Record<string, never>;
    answer: RecipeView;
  };
}
