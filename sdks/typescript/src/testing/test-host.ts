import type { TaskResult } from "../client/batch.ts";
import { decodeJson, EMPTY_DOCUMENT } from "../json.ts";
import { type AttemptResult, type AttemptUpdate, LogLevel, Outcome, type ResumeRequest } from "../wire.generated.ts";
import type { Attempt } from "../worker/attempt.ts";
import type { AttemptHost, UpdateReply } from "../worker/attempt-host.ts";
import type { TestJournal } from "./test-journal.ts";

/** The defaults of a node. */
const LIMITS = {
  maxPayload: 256 << 10,
  limits: {
    maxTasksPerRequest: 5000,
    targetRequestBytes: 1 << 20,
    maxTextBytes: 4000,
    maxLogLines: 2000,
    maxLogBytes: 256 << 10,
    maxLogTailLines: 1000,
    maxLogTailBytes: 128 << 10,
  },
};

/** What the attempts of a test task have done, in order. */
export interface TestRecord {
  readonly logs: { level: "info" | "warn" | "error"; text: string }[];
  readonly progress: { percent: number; note: string }[];
  readonly checkpoints: unknown[];
  /** The tasks that the successful attempt has emitted. */
  readonly emitted: { function: string; input: unknown }[];
  /** The tasks that steps have started. */
  readonly children: { function: string; input: unknown }[];
}

/** Replaces the worker and the node for the attempts of one task. */
export class TestHost implements AttemptHost {
  readonly group = "default";
  readonly workerId = "test";
  readonly record: TestRecord = { logs: [], progress: [], checkpoints: [], emitted: [], children: [] };
  /** What `readResults` yields, by function name. */
  readonly batchResults = new Map<string, unknown[]>();
  checkpoint = EMPTY_DOCUMENT;
  /** The last one that an attempt has sent. */
  resumeRequest: ResumeRequest | undefined;

  readonly #journal: TestJournal;
  #onResult: ((result: AttemptResult) => void) | undefined;

  constructor(journal: TestJournal) {
    this.#journal = journal;
  }

  runAttempt(attempt: Attempt): Promise<AttemptResult> {
    return new Promise((resolve) => {
      this.#onResult = resolve;
      attempt.start(performance.now());
    });
  }

  getLimits() {
    return LIMITS;
  }

  sendUpdate(attempt: Attempt, update: AttemptUpdate, onReply?: (reply: UpdateReply) => void): void {
    const { logLine, progress, checkpoint, children, stepCall } = update;
    const { record } = this;
    if (logLine) {
      const level = logLine.level === LogLevel.ERROR ? "error" : logLine.level === LogLevel.WARN ? "warn" : "info";
      record.logs.push({ level, text: logLine.text });
    }
    if (progress) {
      record.progress.push(progress);
      attempt.updates.unsentProgress = undefined;
    }
    if (checkpoint.length > 0) {
      this.checkpoint = checkpoint;
      record.checkpoints.push(decodeJson("checkpoint", checkpoint));
    }
    for (const payload of children?.payloads ?? []) {
      record.emitted.push({ function: children?.function ?? "", input: decodeJson("payload", payload) });
    }
    Promise.resolve(stepCall && this.#journal.decide(stepCall)).then((decision) => {
      onReply?.({ isStored: true, decision });
    });
  }

  sendResult(_attempt: Attempt, result: AttemptResult): void {
    if (result.outcome !== Outcome.SUCCEEDED) this.record.emitted.length = 0;
    this.#onResult?.(result);
  }

  sendResumeRequest(request: ResumeRequest): void {
    this.resumeRequest = request;
  }

  async listSteps() {
    return this.#journal.listSteps();
  }

  async readJournal(): Promise<never> {
    throw new Error("a test task gets no journal notices, and has no journal entries to read");
  }

  async *listResults(_batchId: string, functionName: string): AsyncIterable<TaskResult> {
    for (const [shard, result] of (this.batchResults.get(functionName) ?? []).entries()) {
      yield { taskId: String(shard), shard, result };
    }
  }
}
