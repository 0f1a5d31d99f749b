import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { checkText } from "../client/submission.ts";
import { TaskError } from "../errors.ts";
import { AttemptAbortedError, PermanentError, SignalTimeoutError, StepError } from "../outcome.ts";
import { Semaphore } from "../semaphore.ts";
import { toTaskState } from "../task-state.ts";
import { fromMicros } from "../time.ts";
import { Condition } from "../timers.ts";
import {
  type DeepPartial,
  type RecordedStep,
  StepAction,
  type StepCall,
  StepDecision,
  StepKind,
  type StepRun,
} from "../wire.generated.ts";
import type { Attempt } from "../worker/attempt.ts";
import { allowFloating } from "../worker/handler.ts";
import { ChildWatcher } from "./child-watcher.ts";
import { Suspension } from "./suspension.ts";

/** Up to this many calls in progress, resending them after a notice costs less than reading the journal. */
const MAX_RESENT_CALLS = 16;
/** The node decides only the calls whose results fit into a reply. Repeating all others would take quadratic time. */
const MAX_REPEATED_CALLS = 256;

export type StepRequest = DeepPartial<StepCall> & { kind: StepKind; name: string };

/** Runs the function of a step once. `error` is what the function has thrown, if anything. */
export type RunStep = () => Promise<{ run: StepRun; error?: unknown }>;

/** Sends `request` until the node lets the step return, and returns that decision. */
export type Decide = (request: StepRequest, runStep?: RunStep) => Promise<StepDecision>;

/** The step whose function has started the current asynchronous call chain. */
const currentStep = new AsyncLocalStorage<{ attempt: Attempt; name: string }>();

/** Sends the step calls of one attempt to the node, and carries out its decisions. */
export class StepCalls {
  readonly attempt: Attempt;
  readonly #suspension: Suspension;
  readonly #childWatcher: ChildWatcher;
  readonly #repeatPermits = new Semaphore(MAX_REPEATED_CALLS);
  readonly #usedNames = new Set<string>();
  #recordedSteps: Promise<Map<string, RecordedStep>> | undefined;
  #messageCount = 0;
  #callCount = 0;
  /** The number of step functions whose run is not in the outbox yet. */
  #runningCount = 0;
  readonly #woken = new Condition();
  #wakeCount = 0;
  /** The longest journal of which the node has sent a notice, or infinity once all calls have been woken. */
  #noticedLength = 0;

  constructor(attempt: Attempt) {
    this.attempt = attempt;
    this.#suspension = new Suspension(attempt);
    this.#childWatcher = new ChildWatcher(attempt, this.#suspension);
  }

  get hasRunningSteps(): boolean {
    return this.#runningCount > 0;
  }

  handleJournalNotice(journalLength: number): void {
    this.#wakeUnwatchedCalls(journalLength);
    this.#childWatcher.handleJournalNotice();
  }

  wakeBlockedCalls(): void {
    this.#wakeUnwatchedCalls(Number.POSITIVE_INFINITY);
    this.#childWatcher.wakeAll();
  }

  resumeIfSuspended(): void {
    this.#suspension.resumeIfSuspended();
  }

  /** Returns the step `name` if an earlier attempt has called it. */
  async findRecordedStep(name: string): Promise<RecordedStep | undefined> {
    this.#recordedSteps ??= this.#readRecordedSteps();
    return (await this.#recordedSteps).get(name);
  }

  /** Returns `name` in normal form. It throws if the attempt has used it before. */
  reserveName(name: string): string {
    const normalized = checkText("the name of a step", name).normalize();
    if (this.#usedNames.has(normalized)) {
      throw new PermanentError(`step "${name}": the name is used twice in one attempt; in a loop, add the index to it`);
    }
    this.#usedNames.add(normalized);
    return normalized;
  }

  /**
   * Runs `perform`, one call of the handler. Once the attempt is suspended or its handler has returned, the promise
   * never settles, so no `catch` block mistakes a suspension for a failure, and no abandoned branch rejects.
   */
  track<Result>(perform: (decide: Decide) => Promise<Result>): Promise<Result> {
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    const isLive = () => this.attempt.phase === "running";
    if (!isLive()) {
      this.resumeIfSuspended();
      return promise;
    }
    this.#perform(perform).then(
      (result) => isLive() && resolve(result),
      async (error) => {
        // A handler that retries in a loop after an abort must not starve the timer of its grace period.
        if (this.attempt.abortReason) await yieldToEventLoop();
        if (isLive()) reject(error);
      },
    );
    return allowFloating(promise);
  }

  async #perform<Result>(perform: (decide: Decide) => Promise<Result>): Promise<Result> {
    const outerStep = currentStep.getStore();
    if (outerStep?.attempt === this.attempt) {
      throw new PermanentError(`the function of step "${outerStep.name}" has called a step: steps cannot be nested`);
    }
    const overlapsEarlierCall = this.#suspension.activeCount > 0;
    const callNumber = ++this.#callCount;
    using _call = this.#suspension.trackCall();
    const isConcurrent = () => overlapsEarlierCall || this.#callCount > callNumber;
    return await perform((request, runStep) => this.#decide(request, isConcurrent, runStep));
  }

  async #decide(request: StepRequest, isConcurrent: () => boolean, runStep?: RunStep): Promise<StepDecision> {
    const recorded = await this.findRecordedStep(request.name);
    this.#checkCanContinue();
    const recordedKind = request.kind === StepKind.CHILD_RESULT ? StepKind.CHILD : request.kind;
    if (recorded?.decision && recorded.kind === recordedKind) return recorded.decision;
    let wakeCountAtSend = 0;
    const send = async (run?: StepRun) => {
      wakeCountAtSend = this.#wakeCount;
      const stepCall = { ...request, number: ++this.#messageCount, isConcurrent: isConcurrent(), run };
      const decision = await this.attempt.updates.store({ stepCall });
      if (!decision) return StepDecision.create({ action: StepAction.STOP });
      // The node does not send a result back.
      return run && decision.action === StepAction.RETURN ? { ...decision, result: run.result } : decision;
    };
    let cause: unknown;
    let decision = runStep && !recorded ? StepDecision.create({ action: StepAction.RUN }) : await send();
    for (;;) {
      if (decision.action === StepAction.RETURN) return decision;
      if (decision.action === StepAction.FAIL) throw createStepError(request.name, decision, cause);
      if (decision.action === StepAction.STOP) this.attempt.abort("superseded");
      this.#checkCanContinue();
      if (decision.action === StepAction.RUN && runStep) {
        ({ decision, error: cause } = await this.#runAndSend(request.name, runStep, send));
        continue;
      }
      if (decision.action === StepAction.WAIT) await this.#block(request, decision, wakeCountAtSend);
      using _permit = decision.action === StepAction.REPEAT ? await this.#repeatPermits.acquire() : undefined;
      this.#checkCanContinue();
      decision = await send();
    }
  }

  async #readRecordedSteps(): Promise<Map<string, RecordedStep>> {
    const { assignment, host } = this.attempt;
    const steps = assignment.journalLength > 0 ? await host.listSteps(assignment.id, this.attempt.signal) : [];
    return new Map(steps.map((step) => [step.name, step]));
  }

  async #runAndSend(name: string, runStep: RunStep, send: (run: StepRun) => Promise<StepDecision>) {
    let reply: Promise<StepDecision>;
    let error: unknown;
    this.#runningCount++;
    try {
      const outcome = await currentStep.run({ attempt: this.attempt, name }, runStep);
      error = outcome.error;
      reply = send(outcome.run);
    } finally {
      this.#runningCount--;
      this.attempt.finishIfIdle();
    }
    return { decision: await reply, error };
  }

  async #block({ kind, name }: StepRequest, decision: StepDecision, wakeCountAtSend: number): Promise<void> {
    const needsLaterNotice = () => this.#noticedLength < decision.minNoticeLength;
    if (kind === StepKind.CHILD_RESULT && this.#suspension.activeCount > MAX_RESENT_CALLS) {
      await this.#childWatcher.waitForChild(name, decision);
    } else if (this.#wakeCount === wakeCountAtSend || needsLaterNotice()) {
      using _block = this.#suspension.trackBlock(decision);
      do {
        await this.#woken.wait(Math.ceil(fromMicros(decision.waitMicros)) || Number.POSITIVE_INFINITY);
      } while (needsLaterNotice());
    }
  }

  #wakeUnwatchedCalls(journalLength: number): void {
    this.#noticedLength = Math.max(this.#noticedLength, journalLength);
    this.#wakeCount++;
    this.#woken.notifyAll();
  }

  #checkCanContinue(): void {
    this.attempt.throwIfAborted();
    if (this.attempt.phase !== "running") throw new AttemptAbortedError("returned");
  }
}

function createStepError(name: string, decision: StepDecision, ownError: unknown): StepError {
  const { error, isPermanent, isTimeout, childId, childState } = decision;
  if (isTimeout) return new SignalTimeoutError(name, error, isPermanent);
  const cause = childState ? new TaskError(String(childId), toTaskState(childState), "") : ownError;
  return new StepError(name, error, isPermanent, cause === undefined ? undefined : { cause });
}
