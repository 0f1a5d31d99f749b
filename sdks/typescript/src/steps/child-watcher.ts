import { Condition } from "../timers.ts";
import { EntryKind, type JournalEntry, ResumeCondition, type StepDecision } from "../wire.generated.ts";
import type { Attempt } from "../worker/attempt.ts";
import type { Suspension } from "./suspension.ts";

/**
 * Reads the journal after a notice, and wakes only the waits whose children have ended. A notice does not name the
 * child, and resending all waits after each notice would take quadratic time.
 */
export class ChildWatcher {
  readonly #attempt: Attempt;
  readonly #suspension: Suspension;
  readonly #stepsByChildId = new Map<bigint, string>();
  /** The number of the last entry that has ended the step's child. */
  readonly #endNumbersByStep = new Map<string, number>();
  readonly #conditionsByStep = new Map<string, Condition>();
  /** The number of entries that have been read, and how many of them have ended a child. */
  #journalLength = 0;
  #endedChildCount = 0;
  #hasUnreadEntries = false;
  #isReading = false;

  constructor(attempt: Attempt, suspension: Suspension) {
    this.#attempt = attempt;
    this.#suspension = suspension;
  }

  /** Resolves when the call for the result of `step`, which has received `decision`, must be sent again. */
  async waitForChild(step: string, decision: StepDecision): Promise<void> {
    const { journalLength, endedChildCount } = ResumeCondition.create(decision.resumeCondition);
    if ((this.#endNumbersByStep.get(step) ?? 0) > journalLength) return;
    // The children that end in the meantime are those of other steps, and must not resume the task.
    using _block = this.#suspension.trackBlock(decision, () =>
      ResumeCondition.create({
        journalLength: Math.max(journalLength, this.#journalLength),
        endedChildCount: Math.max(endedChildCount, this.#endedChildCount + 1),
      }),
    );
    const woken = this.#conditionsByStep.getOrInsertComputed(step, () => new Condition()).wait();
    this.#readIfNeeded();
    await woken;
  }

  handleJournalNotice(): void {
    this.#hasUnreadEntries = true;
    this.#readIfNeeded();
  }

  wakeAll(): void {
    for (const step of this.#conditionsByStep.keys()) this.#wakeStep(step);
  }

  async #readIfNeeded(): Promise<void> {
    if (this.#isReading || !this.#hasUnreadEntries || this.#conditionsByStep.size === 0) return;
    const { assignment, host, signal } = this.#attempt;
    using _call = this.#suspension.trackCall();
    this.#isReading = true;
    this.#hasUnreadEntries = false;
    try {
      const page = await host.readJournal(assignment.id, this.#journalLength, signal);
      this.#hasUnreadEntries ||= page.hasMore;
      for (const entry of page.entries) this.#applyEntry(entry);
    } catch {
      this.wakeAll(); // the node then decides each call again
    }
    this.#isReading = false;
    this.#readIfNeeded();
  }

  #applyEntry({ kind, name, number, childId }: JournalEntry): void {
    this.#journalLength = number;
    if (kind === EntryKind.CHILD_STARTED) this.#stepsByChildId.set(childId, name);
    if (kind !== EntryKind.CHILD_ENDED) return;
    this.#endedChildCount++;
    const step = this.#stepsByChildId.get(childId) ?? "";
    this.#endNumbersByStep.set(step, number);
    this.#wakeStep(step);
  }

  #wakeStep(step: string): void {
    this.#conditionsByStep.get(step)?.notifyAll();
    this.#conditionsByStep.delete(step);
  }
}
