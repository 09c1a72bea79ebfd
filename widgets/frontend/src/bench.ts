// What a tab may ask, and of whom.
import type { Failure, Questions, Start, Status, Subject } from "./messages";

export type Question = keyof Questions;
export type Arguments<Q extends Question> = Questions[Q]["arguments"];
export type Answer<Q extends Question> = Questions[Q]["answer"];
export type Picks = Arguments<"choose">;

export function failed(answer: object): answer is Failure {
  return "error" in answer;
}

export interface Shown {
  subject: Subject;
  status: Status;
}

/** A kernel, which is `live`, or the answers that a page has recorded. */
export interface Host {
  live: boolean;
  start: Start;
  now(): Shown;
  /** `revision` names the state that is meant. The reply names the state that it leaves. */
  send<Q extends Question>(
    question: Q,
    given: Arguments<Q>,
    revision: number,
  ): Promise<{ answer: Answer<Q> | Failure; revision: number }>;
  /** Puts the line of the magic and the text in the workbench's cell, if there is one. */
  cell?: { write(source: string): void; holds(source: string): Saved };
}

/** "typed": the user has changed the cell, so it is left alone. */
export type Saved = "yes" | "typed" | "no cell";

/** A tab is made, and asks its questions, only once it is opened. */
export interface Tab {
  el: HTMLElement;
  followsSession?: boolean;
  /** Asks anew. What the user has selected stays, as far as it still exists. */
  refresh(): void | Promise<void>;
}
