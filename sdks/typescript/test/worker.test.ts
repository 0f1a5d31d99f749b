import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { after, describe, it } from "node:test";
import { promisify } from "node:util";
import type * as sdk from "@rondo/sdk";
import { captureWinston, defineFunction, staticType } from "@rondo/sdk";
import { pino } from "pino";
import winston from "winston";
import { createTemporaryDirectory, startNode } from "./node.ts";

const node = await startNode();
const client = await node.connect();
after(async () => {
  await client.close();
  await node[Symbol.asyncDispose]();
});

function blockEventLoop(duration: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, duration);
}

async function readLog(taskId: string): Promise<string[]> {
  const { lines } = await node.getJson<{ lines: { level: string; text: string }[] }>(`tasks/${taskId}/logs`);
  return lines.map(({ level, text }) => `${level.toLowerCase()} ${text}`);
}

describe("a blocked event loop", () => {
  it("affects neither the leases of other handlers, nor the connection, nor calls in flight", async () => {
    const diagnostics: string[] = [];
    const record = (message: string) => diagnostics.push(message);
    const logger = { info: record, warn: record, error: record };
    await using ownClient = await node.connect({ requestTimeout: "5s", logger });
    const settings = { lease: "3s", lostReruns: 0, maxAttempts: 1 } as const;
    const [blocker, bystander] = [defineFunction("blocker", settings), defineFunction("bystander", settings)];
    const bystanderStarted = Promise.withResolvers<void>();
    const unblocked = Promise.withResolvers<void>();
    await ownClient
      .createWorker()
      .handle(bystander, async (_, { signal, saveCheckpoint }) => {
        bystanderStarted.resolve();
        await unblocked.promise;
        await saveCheckpoint("a round trip, before which the worker checks its leases");
        return signal.aborted;
      })
      .handle(blocker, async (_, { task }) => {
        const calls = [
          ownClient.getTask(blocker, task.id).getStatus(),
          ownClient.submit(bystander, undefined, { delay: "1d" }),
        ];
        blockEventLoop(6500); // longer than the lease, the request timeout and three pings of the broker
        unblocked.resolve();
        await Promise.all(calls);
        return task.attempt;
      })
      .start();
    const bystanderTask = await client.submit(bystander);
    await bystanderStarted.promise;
    assert.equal(await (await client.submit(blocker)).wait(), 1);
    assert.equal(await bystanderTask.wait(), false);
    assert.deepEqual(diagnostics, []);
  });

  it("times out the handler that has caused it", async () => {
    const definition = defineFunction("overrun", { timeout: 100, maxAttempts: 1 });
    await using _worker = await client
      .createWorker()
      .handle(definition, () => blockEventLoop(150))
      .start();
    await assert.rejects((await client.submit(definition)).wait(), /timed out after 0.1s/);
  });
});

describe("task logs", () => {
  it("have the redacted lines of pino", async () => {
    const logger = pino({ redact: ["card"] }, { write() {} }).child({ service: "shop" });
    const definition = defineFunction("pino");
    const handler = () => {
      logger.debug("omitted");
      logger.warn({ card: "4242", order: 2n ** 60n }, "charging %s", "ada");
    };
    await using _worker = await client.createWorker().handle(definition, handler).start();
    const task = await client.submit(definition);
    await task.wait();
    const expected = "warn charging ada { service: 'shop', card: '[Redacted]', order: 1152921504606846976n }";
    assert.deepEqual(await readLog(task.id), [expected]);
  });

  it("have the lines of winston, each in its own task", async () => {
    const stalledStream = new Writable({ write() {} });
    const logger = winston.createLogger({ transports: [new winston.transports.Stream({ stream: stalledStream })] });
    captureWinston(logger);
    const definition = defineFunction("winston", { input: staticType<number>() });
    const handler = (index: number) => void logger.child({ index }).error("failed");
    await using _worker = await client.createWorker().handle(definition, handler).start();
    const tasks = await client.submitMany(definition, [0, 1, 2]);
    for (const [index, task] of tasks.entries()) {
      await task.wait();
      assert.deepEqual(await readLog(task.id), [`error failed { index: ${index} }`]);
    }
  });
});

describe("Worker", () => {
  it("rejects a second handler for a name, and a handler after its start", async () => {
    const definition = defineFunction("twice");
    await using worker = client.createWorker().handle(definition, () => {});
    assert.throws(() => worker.handle(definition, () => {}), /already has a handler for "twice"/);
    await worker.start();
    assert.throws(() => worker.handle(defineFunction("late"), () => {}), /has already started/);
  });

  it("drains although Ctrl-C arrives twice, as under npm", async () => {
    // The second signal follows the first one's listeners, and precedes the end of the drain.
    const script = `
      import { once } from "node:events";
      import { connect, defineFunction } from "@rondo/sdk";
      await using client = await connect();
      const definition = defineFunction("interrupted");
      await client.submit(definition);
      await client.createWorker().handle(definition, async () => {
        process.kill(process.pid, "SIGINT");
        await once(process, "SIGINT");
        process.kill(process.pid, "SIGINT");
      }).run();
      console.log("drained");`;
    const options = { env: node.env, cwd: import.meta.dirname };
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], options);
    assert.equal(stdout, "drained\n");
  });

  it("does not start without the script of its ping thread, as in a bundle", async () => {
    using directory = createTemporaryDirectory();
    for (const name of ["dist", "package.json"]) {
      cpSync(join(import.meta.dirname, "..", name), join(directory.path, name), { recursive: true });
    }
    symlinkSync(join(import.meta.dirname, "../node_modules"), join(directory.path, "node_modules"));
    rmSync(join(directory.path, "dist/worker/ping-thread.js"));
    const copy: typeof sdk = await import(join(directory.path, "dist/index.js"));
    await using ownClient = await copy.connect({ url: node.url, token: node.env.RONDO_TOKEN });
    const worker = ownClient.createWorker().handle(defineFunction("bundled"), () => {});
    await assert.rejects(worker.start(), /mark "@rondo\/sdk" as external/);
  });
});
