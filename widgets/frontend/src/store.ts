// A view's side of the state. The kernel owns it; this holds only what the kernel has not heard yet.
import {
  type Answer,
  type Arguments,
  failed,
  type Host,
  type Picks,
  type Question,
  type Saved,
} from "./bench";
import type { Failure } from "./messages";

const PAUSE = 500; // milliseconds without a key before the text is read
const PATIENCE = 1500; // milliseconds before the view owns up to waiting
const NO_KERNEL: Failure = { error: "The kernel is gone. Run the cell again.", stale: true };

export class Bench {
  /** False once the kernel that owns the state has gone. */
  connected = true;
  problem = "";
  private typed: { text: string; dump: number | null; sent: boolean } | null = null;
  private picks: Picks = {};
  private changes = 0; // on their way to the kernel
  private lastChange: Promise<number> | null = null;
  private acting = false;
  private slow = 0;
  private timer: number | undefined;
  private readonly listeners: (() => void)[] = [];
  private readonly waiting = new Set<() => void>();

  constructor(private readonly host: Host) {}

  get live() {
    return this.host.live;
  }

  get start() {
    return this.host.start;
  }

  get subject() {
    return this.host.now().subject;
  }

  get status() {
    return this.host.now().status;
  }

  /** The source as the user last left it, whether or not it can be read. */
  get text() {
    return this.typed?.text ?? this.status.draft ?? this.subject.text;
  }

  /** The pickers as the user last left them. */
  get picked() {
    const { target, backend, fold_ext } = this.subject;
    return { target, backend, fold_ext, ...this.picks };
  }

  /** Whether the verdict has yet to catch up with what the user has done. */
  get pending() {
    return this.acting || this.changes > 0 || this.typed !== null;
  }

  get isSlow() {
    return this.slow > 0;
  }

  get saved(): Saved {
    return this.host.cell?.holds(this.status.head + this.text) ?? "no cell";
  }

  watch(listener: () => void) {
    this.listeners.push(listener);
    listener();
  }

  tell() {
    for (const listener of this.listeners) listener();
  }

  report(problem: string) {
    this.problem = problem;
    this.tell();
  }

  /** The kernel has sent a new state. */
  arrived() {
    this.save();
    this.tell();
  }

  disconnect() {
    this.connected = false;
    this.flush();
    for (const giveUp of this.waiting) giveUp();
    this.tell();
  }

  async tryAsk<Q extends Question>(question: Q, given: Arguments<Q>) {
    return (await this.send(question, given, this.status.revision)).answer;
  }

  /** The answer, or null once the user has been told of the error. */
  async ask<Q extends Question>(question: Q, given: Arguments<Q>): Promise<Answer<Q> | null> {
    const answer = await this.tryAsk(question, given);
    if (!failed(answer)) return answer;
    if (!answer.stale) this.report(answer.error); // else the new state is asked about anyway
    return null;
  }

  /**
   * Does something to the state on screen, once. What this view has typed or picked goes first,
   * and counts as part of that state unless the action is `exact`: it names a finding or a step.
   */
  async act<Q extends Question>(question: Q, given: Arguments<Q>, exact = false) {
    if (this.acting || !this.connected) return;
    const seen = this.status.revision;
    this.acting = true;
    this.flush();
    this.report("");
    const own = await this.lastChange;
    const { answer } = await this.send(question, given, exact ? seen : (own ?? seen));
    this.acting = false;
    this.report(failed(answer) && this.connected ? answer.error : "");
  }

  type(text: string) {
    this.typed = { text, dump: this.typed?.dump ?? this.status.dump, sent: false };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), PAUSE);
    this.tell();
  }

  /** What has been typed goes to the cell at once, and to the kernel when that has time. */
  async flush() {
    const typed = this.typed;
    if (!typed || typed.sent) return;
    typed.sent = true;
    this.save();
    const taken = await this.change("edit", { text: typed.text, dump: typed.dump });
    if (taken && this.typed === typed) this.typed = null;
    this.arrived();
  }

  async choose(picks: Picks) {
    this.flush();
    const mine = { ...this.picks, ...picks };
    this.picks = mine;
    await this.change("choose", picks);
    if (this.picks === mine) this.picks = {};
    this.tell();
  }

  async openDump(index: number) {
    this.flush();
    await this.change("open_dump", { index });
    this.tell();
  }

  private save() {
    this.host.cell?.write(this.status.head + this.text);
  }

  private async change<Q extends Question>(question: Q, given: Arguments<Q>) {
    this.changes += 1;
    const reply = this.send(question, given, this.status.revision);
    this.lastChange = reply.then(({ revision }) => revision);
    this.report("");
    const { answer } = await reply;
    this.changes -= 1;
    if (!this.changes) this.lastChange = null;
    if (failed(answer) && this.connected) this.problem = answer.error;
    return !failed(answer);
  }

  private async send<Q extends Question>(question: Q, given: Arguments<Q>, revision: number) {
    const unanswered = { answer: NO_KERNEL, revision };
    if (!this.connected) return unanswered;
    const gone = Promise.withResolvers<typeof unanswered>();
    const giveUp = () => gone.resolve(unanswered);
    let isSlow = false;
    const timer = setTimeout(() => {
      isSlow = true;
      this.slow += 1;
      this.tell();
    }, PATIENCE);
    this.waiting.add(giveUp);
    const reply = await Promise.race([this.host.send(question, given, revision), gone.promise]);
    this.waiting.delete(giveUp);
    clearTimeout(timer);
    if (isSlow) {
      this.slow -= 1;
      this.tell();
    }
    return reply;
  }
}
