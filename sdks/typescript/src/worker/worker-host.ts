import { listResults } from "../client/batch.ts";
import type { Connection } from "../connection/connection.ts";
import { JournalPage, JournalRequest, type RecordedStep, StepListRequest, StepPage } from "../wire.generated.ts";
import type { AttemptHost } from "./attempt-host.ts";
import type { Outbox } from "./outbox.ts";
import type { SlotPool } from "./slot-pool.ts";

/** Connects attempts to a worker's outbox and slots, and to the node. */
export function createWorkerHost(
  connection: Connection,
  workerId: string,
  outbox: Outbox,
  slots: SlotPool,
): AttemptHost {
  return {
    group: connection.group,
    workerId,
    getLimits: () => connection.info,
    sendUpdate: (attempt, update, onReply) => outbox.add({ attempt, update, result: undefined, onReply }),
    sendResult(attempt, result) {
      slots.remove(attempt);
      outbox.add({ attempt, update: undefined, result, onReply: undefined });
    },
    sendResumeRequest: (request) => outbox.addResumeRequest(request),
    listSteps: (taskId, signal) => Array.fromAsync(listSteps(connection, taskId, signal)),
    async readJournal(taskId, after, signal) {
      const body = JournalRequest.encode({ taskId, after }).finish();
      return JournalPage.decode(await connection.request("journal", body, { signal }));
    },
    listResults: (batchId, functionName, signal) => listResults(connection, batchId, functionName, signal),
  };
}

/** It waits through an outage, in which the attempt's lease decides how long the handler may continue. */
async function* listSteps(connection: Connection, taskId: bigint, signal: AbortSignal): AsyncGenerator<RecordedStep> {
  let cursor = 0;
  do {
    const body = StepListRequest.encode({ taskId, cursor }).finish();
    const page = StepPage.decode(
      await connection.request("steps", body, { signal, timeout: Number.POSITIVE_INFINITY }),
    );
    yield* page.steps;
    cursor = page.nextCursor;
  } while (cursor !== 0);
}
