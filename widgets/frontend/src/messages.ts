// Written by `make frontend` from irkit_widgets/messages.py and questions.py.

/** The answer to an edit. Every view hears of the new subject apart from it. */
export type Done = Record<string, never>;

/** What any question may get in place of its answer. */
export interface Failure {
  error: string;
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

/** `defined` has, for each line, the lines on which the values that it names are defined. */
export interface SliceStarts {
  defined: Record<number, Record<string, number>>;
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

export interface FixRequest {
  number: number | null;
  allow: Array<string>;
}

/** An offer is the name of a repair, and the condition that it needs. */
export interface FixView {
  headline: [string, string];
  lines: Array<string>;
  notes: Array<string>;
  offers: Array<[string, string]>;
  diff: DiffView | null;
  asked: FixRequest;
}

/** All that the first paint needs. A chain is its number and its title. */
export interface Subject {
  name: string;
  text: string;
  first_line: number;
  taken: string;
  short: Record<number, string>;
  target: string;
  targets: Array<string>;
  backend: string | null;
  backends: Array<string>;
  fold_ext: boolean | null;
  fixable: Array<number>;
  fix: FixView | null;
  can_undo: boolean;
  verdict: string;
  symbol: string;
  headline: [string, string];
  opinion: Array<string>;
  findings: Array<FindingView>;
  more: string;
  notes: Array<FindingView>;
  chains: Array<[number, string]>;
  first_chain: SliceView | null;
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
  can_redo: boolean;
  has_choices: boolean;
  warnings: Array<string>;
  title: string;
  detail: string;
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

/** A run that computes no vector has no `before`, `after`, `time` or `computed`. */
export interface HeatView {
  befores: Array<string>;
  afters: Array<string>;
  inputs: string;
  faults: Array<string>;
  times: number;
  pictures: Array<string>;
  before?: number;
  after?: number | null;
  time?: number;
  computed?: number;
}

export interface Timeline {
  html: string;
  current: number;
}

/** From a view to the kernel. One widget may have several views. */
export interface Request {
  view: string;
  number: number;
  question: string;
  arguments: Record<string, unknown>;
}

export interface Reply {
  view: string;
  number: number;
  answer: unknown;
}

/** To every view. `moved_by` is None where Python has moved it. */
export interface SessionMoved {
  moved_by: string | null;
}

/** What a saved page shows first. */
export interface Start {
  tab?: string;
  value?: string;
  line?: number;
  direction?: string;
  vscale?: number;
  bounds?: Record<string, number>;
}

/** An answer's key is its question, and then its arguments as JSON with sorted keys. */
export interface SavedPage {
  subject: Subject;
  start: Start;
  answers: Record<string, unknown>;
}

export interface Questions {
  choose: {
    arguments: { target: string; fold_ext: boolean; backend: string | null; };
    answer: Done;
  };
  edit: {
    arguments: { text: string; };
    answer: Done;
  };
  undo_edit: {
    arguments: Record<string, never>;
    answer: Done;
  };
  fix: {
    arguments: { number: number | null; allow: Array<string>; again?: boolean; };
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
  undo: {
    arguments: Record<string, never>;
    answer: StepView;
  };
  redo: {
    arguments: Record<string, never>;
    answer: StepView;
  };
  reset: {
    arguments: Record<string, never>;
    answer: StepView;
  };
  apply: {
    arguments: { plan: number; position: number; number: number; };
    answer: StepView;
  };
  state: {
    arguments: { position: number; line?: number | null; };
    answer: ModuleState;
  };
  why_not: {
    arguments: { line: number; };
    answer: WhyNot;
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
  open_dump: {
    arguments: { index: number; };
    answer: Done;
  };
}
