// What a tab may ask, and of whom.
import type { Failure, Questions, Start, Subject } from "./messages";

export type Question = keyof Questions;
export type Arguments<Q extends Question> = Questions[Q]["arguments"];
export type Answer<Q extends Question> = Questions[Q]["answer"];
export type Ask = <Q extends Question>(
  question: Q,
  given: Arguments<Q>,
) => Promise<Answer<Q> | Failure>;

export function failed(answer: object): answer is Failure {
  return "error" in answer;
}

/** A kernel, which is `live`, or the answers that a page has recorded. */
export interface Host {
  live: boolean;
  subject: Subject;
  start: Start;
  ask: Ask;
}

export interface Bench extends Omit<Host, "ask"> {
  tryAsk: Ask;
  /** The answer, or null once the user has been told of the error. */
  ask<Q extends Question>(question: Q, given: Arguments<Q>): Promise<Answer<Q> | null>;
  choose(change: Partial<Arguments<"choose">>): Promise<void>;
}

/** A tab is made, and asks its questions, only once it is opened. */
export interface Tab {
  el: HTMLElement;
  followsSession?: boolean;
  refresh(): void;
}
