import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  defineFunction,
  type EnqueueOptions,
  enqueue,
  type PostgresClient,
  staticType,
  type TaskInfo,
} from "@rondo/sdk";
import pg from "pg";
import { startNode } from "./node.ts";
import { startPostgres } from "./postgres.ts";

const charge = defineFunction("charge", { input: staticType<{ order: bigint }>() });

// The conformance suite covers node:sqlite.
describe("enqueue", () => {
  it("creates a task if and only if the PostgreSQL transaction commits", async () => {
    await using cleanups = new AsyncDisposableStack();
    const connectionString = await startPostgres(cleanups);
    const node = cleanups.use(await startNode(["--ledger", connectionString]));
    const client = cleanups.use(await node.connect());
    const database = new pg.Client({ connectionString });
    await database.connect();
    cleanups.defer(() => database.end());
    const firstTask = Promise.withResolvers<[unknown, TaskInfo]>();
    await client
      .createWorker()
      .handle(charge, (input, { task }) => firstTask.resolve([input, task]))
      .start();

    await database.query("BEGIN");
    await enqueue(database, charge, { order: 1n });
    await database.query("ROLLBACK");
    const runAt = new Date();
    const options = { idempotentId: "id", dedupFor: 60_000, bizNo: "biz", key: "key", routingKey: "r", priority: -5 };
    await database.query("BEGIN");
    await enqueue(database, charge, { order: 2n ** 63n - 1n }, { ...options, runAt, expiresIn: "1h" });
    await database.query("COMMIT");

    const [input, { id, idempotentId, bizNo, key, scheduledAt }] = await firstTask.promise;
    assert.deepEqual([input, idempotentId, bizNo, key], [{ order: 2n ** 63n - 1n }, "id", "biz", "key"]);
    assert.ok(scheduledAt >= runAt);
    await client.getTask(charge, id).wait();
    assert.equal((await client.submit(charge, { order: 3n }, { idempotentId: "id" })).id, id, "dedupFor applies");
    assert.equal((await node.getJson<{ items: unknown[] }>("tasks")).items.length, 1);
  });

  it("inserts no row with an option that the node would reject", async () => {
    const database = { query: () => assert.fail("a row was inserted") };
    const cases: [EnqueueOptions, RegExp][] = [
      [{ priority: -101 }, /priority is -101/],
      [{ dedupFor: "1h" }, /dedupFor requires an idempotentId/],
      [{ delay: "1h", expiresIn: "1m" }, /before it is due/],
      [{ bizNo: "é".repeat(128) }, /bizNo is 256 bytes/],
      [{ key: "a\0" }, /key contains the character NUL/],
    ];
    for (const [options, expected] of cases) {
      await assert.rejects(enqueue(database, charge, { order: 1n }, options), expected);
    }
  });

  it("rejects a pool, which would insert outside the transaction", async () => {
    const pool = new pg.Pool() as unknown as PostgresClient;
    await assert.rejects(enqueue(pool, charge, { order: 1n }), {
      code: "invalid",
      message: /a pool has no transaction/,
    });
  });
});
