import type { TaskResult } from "../client/batch.ts";
import type { NodeInfo } from "../connection/discovery.ts";
import type {
  AttemptResult,
  AttemptUpdate,
  JournalPage,
  RecordedStep,
  ResumeRequest,
  StepDecision,
} from "../wire.generated.ts";
import type { Attempt } from "./attempt.ts";

/** The node's reply to an update. If `isStored` is false, the attempt is superseded. */
export interface UpdateReply {
  isStored: boolean;
  decision?: StepDecision;
}

/** What an attempt needs from the worker that runs it, or from the test kit. */
export interface AttemptHost {
  readonly group: string;
  readonly workerId: string;
  getLimits(): Pick<NodeInfo, "maxPayload" | "limits">;
  /** With `onReply`, the update is sent at once. */
  sendUpdate(attempt: Attempt, update: AttemptUpdate, onReply?: (reply: UpdateReply) => void): void;
  /** Called once for each attempt, after its last update. */
  sendResult(attempt: Attempt, result: AttemptResult): void;
  sendResumeRequest(request: ResumeRequest): void;
  listSteps(taskId: bigint, signal: AbortSignal): Promise<RecordedStep[]>;
  /** Returns the first page of the entries whose number is above `after`. */
  readJournal(taskId: bigint, after: number, signal: AbortSignal): Promise<JournalPage>;
  listResults(batchId: string, functionName: string, signal: AbortSignal): AsyncIterable<TaskResult>;
}
