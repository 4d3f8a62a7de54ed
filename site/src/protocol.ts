// What the page asks of crates/web, and what it answers.

/** UTF-16 offsets into the program's text. */
export type Range = [from: number, to: number];

export interface Program {
  /** Its extension picks the notation. */
  name: string;
  text: string;
  /** Such as `lambda=0.5 n=200`. */
  inputs?: string;
  imports?: Record<string, string>;
}

export interface Report {
  text: string;
  failed: boolean;
  marks: { range: Range; severity: "error" | "warning"; message: string }[];
}

export interface Plot {
  name: string;
  type: string;
  dims: [number] | [number, number];
  /** Row by row. What is not finite is null. */
  values: (number | null)[];
}

export interface Costs {
  total: number;
  lines: { place: string; text: string; count: number }[];
}

export interface Rewrite {
  pass: string;
  change: string;
  reason: string;
  saved: number;
}

export interface ScanStep {
  kind: string;
  range: Range;
  skipped: boolean;
  /** The winner is first. */
  matches: { order: number; kind: string; spelling: string; length: number; range: Range }[];
}

export interface Token {
  terminal: string;
  range: Range;
}

export type ParseStep =
  | { action: "shift"; token: Token; state: number }
  | { action: "reduce"; token: Token; state: number; production: number }
  | { action: "reject"; token: Token; message: string | null }
  | { action: "discard"; token: Token }
  | { action: "pop" | "accept" };

export interface Production {
  head: string;
  body: string[];
  level: number | null;
}

export interface Conflict {
  terminal: string;
  level: number;
  shift: number;
  reduce: number;
}

export interface State {
  items: [production: number, dot: number][];
  actions: [terminal: string, action: "shift" | "reduce" | "accept", target: number][];
  gotos: [rule: string, state: number][];
  conflicts: Conflict[];
}

export interface Automaton {
  precedence: string[];
  productions: Production[];
  states: State[];
  tokens: [kind: string, spelling: string][];
}

interface Refusal {
  refusal: string;
}

export interface Views {
  check: null;
  shapes: { symbols: string[][]; ranges: string[][] };
  code: { before: string; after: string; stack: string };
  why: { place: string; text: string; rewrites: Rewrite[] }[];
  cost: { before: Costs; after: Costs };
  graph: { dot: string } & ({ svg: string } | Refusal);
  scanner: { steps: ScanStep[] } | Refusal;
  parser: { steps: ParseStep[] } | Refusal;
}

export type Answers = {
  [Name in keyof Views]: { report: Report; assumed: string[]; view: Views[Name] | null };
} & {
  run: { report: Report; plots: Plot[] };
  colours: [category: string, range: Range][];
  automaton: Automaton;
};

export type FromWorker = { printed: string } | { answer: unknown } | { failure: string };
