import { fromMicros, toMicros } from "../time.ts";
import { MAX_TIMER_DELAY } from "../timers.ts";
import type { ResumeCondition, StepDecision } from "../wire.generated.ts";
import type { Attempt } from "../worker/attempt.ts";

const MIN_RESUME_IDLE_TIMEOUT = 500;

/** Suspends an attempt when all of its calls in progress have been blocked for the idle timeout. */
export class Suspension {
  /** The number of calls in progress, including the blocked ones. */
  activeCount = 0;

  readonly #attempt: Attempt;
  /** For each blocked call, the function that returns its resume condition. */
  readonly #blocked = new Set<() => ResumeCondition | undefined>();
  /** The largest idle timeout of the calls that have blocked. */
  #idleTimeout = 0;
  /** When a call last began or returned. */
  #lastActivityAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #hasRequestedResume = false;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  /** Counts a call as in progress until the result is disposed of. */
  trackCall(): Disposable {
    this.#addActive(1);
    return { [Symbol.dispose]: () => this.#addActive(-1) };
  }

  /** Counts a call as blocked until the result is disposed of. */
  trackBlock(decision: StepDecision, getResumeCondition = () => decision.resumeCondition): Disposable {
    this.#blocked.add(getResumeCondition);
    this.#idleTimeout = Math.max(this.#idleTimeout, fromMicros(decision.idleTimeoutMicros));
    this.#restartTimer();
    return {
      [Symbol.dispose]: () => {
        this.#blocked.delete(getResumeCondition);
        this.#restartTimer();
      },
    };
  }

  /** Called when the handler continues. After a suspension, this shows that a part of it was between two steps. */
  resumeIfSuspended(): void {
    const { abortReason, assignment, host } = this.#attempt;
    if (abortReason !== "suspended" || this.#hasRequestedResume) return;
    this.#hasRequestedResume = true;
    const idleTimeout = Math.max(MIN_RESUME_IDLE_TIMEOUT, 2 * (performance.now() - this.#lastActivityAt));
    const idleTimeoutMicros = BigInt(toMicros("idleTimeout", idleTimeout));
    host.sendResumeRequest({ taskId: assignment.id, attempt: assignment.attempt, idleTimeoutMicros });
  }

  #addActive(count: number): void {
    this.activeCount += count;
    if (this.#attempt.phase === "running") this.#lastActivityAt = performance.now();
    this.#restartTimer();
  }

  #restartTimer(): void {
    clearTimeout(this.#timer);
    if (!this.#canSuspend()) return;
    const { assignment, claim, startedAt } = this.#attempt;
    const timeout = claim.timeout || Number.POSITIVE_INFINITY;
    const idleTimeout = Math.min(Math.max(this.#idleTimeout, fromMicros(assignment.idleTimeoutMicros)), timeout / 4);
    const dueAt = Math.min(this.#lastActivityAt + idleTimeout, startedAt + timeout / 2);
    this.#timer = setTimeout(() => this.#suspend(), Math.max(1, Math.min(dueAt - performance.now(), MAX_TIMER_DELAY)));
  }

  #canSuspend(): boolean {
    const { phase, abortReason } = this.#attempt;
    return phase === "running" && !abortReason && this.#blocked.size > 0 && this.#blocked.size === this.activeCount;
  }

  #suspend(): void {
    if (this.#canSuspend()) this.#attempt.suspend([...this.#blocked].flatMap((getCondition) => getCondition() ?? []));
  }
}
