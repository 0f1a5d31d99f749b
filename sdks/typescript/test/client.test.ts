import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { getEventListeners } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { inspect } from "node:util";
import {
  callLocally,
  defineFunction,
  defineJob,
  defineScene,
  type FunctionSettings,
  type RequestOptions,
  RetryScheduledError,
  SubmitError,
  type SubmitOptions,
  staticType,
} from "@rondo/sdk";
import { z } from "zod";
import { createTemporaryDirectory, startNode } from "./node.ts";

const node = await startNode();
const client = await node.connect();
after(async () => {
  await client.close();
  await node[Symbol.asyncDispose]();
});

const unhandled = defineFunction("unhandled", { input: staticType<unknown>() });

describe("schemas", { concurrency: true }, () => {
  it("transform the payload in the worker, and the result at the reader", async () => {
    const date = z.iso.datetime().transform(async (text) => new Date(text));
    const addDay = defineFunction("add-day", { input: date, output: date });
    await using _worker = await client
      .createWorker()
      .handle(addDay, (day) => new Date(day.getTime() + 86_400_000).toISOString())
      .start();
    const task = await client.submit(addDay, "2030-01-01T00:00:00Z");
    assert.deepEqual(await task.wait(), new Date("2030-01-02T00:00:00Z"));
  });

  it("reject at the submit what the worker could not decode", async () => {
    const definition = defineFunction("dated", { input: z.object({ at: z.date() }) });
    const expected = { code: "invalid", message: /the payload is invalid: at: .*received string/ };
    await assert.rejects(client.submit(definition, { at: new Date() }), expected);
  });

  it("reject only the invalid inputs of submitMany", async () => {
    const definition = defineFunction("positive", { input: z.number().positive() });
    const error = await client.submitMany(definition, [1, -1, 2]).catch((error: unknown) => error);
    assert.ok(error instanceof SubmitError);
    assert.deepEqual([...error.errors.keys()], [1]);
    assert.match(error.message, /at index 1: the payload is invalid/);
    assert.deepEqual(error.tasks.map(Boolean), [true, false, true]);
  });

  it("fail a task permanently for an invalid result", async () => {
    const definition = defineFunction("negative", { output: z.number().positive() });
    await using _worker = await client
      .createWorker()
      .handle(definition, () => -1)
      .start();
    const task = await client.submit(definition);
    await assert.rejects(task.wait(), { state: "dead", message: /the result is invalid/ });
    assert.equal((await task.getStatus()).attempt, 1);
  });
});

describe("Client", { concurrency: true }, () => {
  it("rejects misspelt options and settings", async () => {
    await assert.rejects(client.submit(unhandled, 1, { dealy: 1 } as SubmitOptions), /unknown option "dealy"/);
    const misspelt = defineFunction("misspelt", { maxAtempts: 1 } as FunctionSettings);
    await assert.rejects(client.declare([misspelt]), { code: "invalid", message: /maxAtempts/ });
    const worker = client.createWorker().handle(misspelt, () => {});
    await assert.rejects(worker.start(), { code: "invalid", message: /maxAtempts/ });
  });

  it("rejects a misspelt option of a call that has only a signal", async () => {
    const task = await client.submit(unhandled, 1);
    const job = defineJob("absent", unhandled);
    const options = { timeout: 1 } as RequestOptions;
    const calls = [
      task.getStatus(options),
      task.cancel(options),
      client.declare([], options),
      client.pause(job, options),
      client.deleteJob(job, options),
      client.getBatch(job, "1").cancel(options),
      callLocally(
        defineScene("local", {}, () => {}),
        undefined,
        options,
      ),
    ];
    await Promise.all(calls.map((call) => assert.rejects(call, /unknown option "timeout"/)));
  });

  it("rejects a name or another kind of definition in place of a definition", async () => {
    const job = defineJob("nightly", unhandled);
    await assert.rejects(client.submit(job as never), /of a function or scene, but received the job "nightly"/);
    await assert.rejects(client.trigger("nightly" as never), /of a job, but received 'nightly'/);
    await assert.rejects(client.call(unhandled as never), /of a scene, but received the function "unhandled"/);
    await assert.rejects(client.signal(unhandled, "id", "approval" as never), /of a signal, but received 'approval'/);
    assert.throws(() => client.createWorker().handle("ship" as never, () => {}), /but received 'ship'/);
    assert.throws(() => defineFunction("ship", { input: { id: z.string() } as never }), /not a Standard Schema/);
  });

  it("rejects inputs that are not an array", async () => {
    await assert.rejects(client.submitMany(unhandled, new Set([1]) as never), /not an array/);
  });

  it("accepts the backoff levels", () => client.declare([defineFunction("levels", { backoff: "levels" })]));

  it("rejects a negative timeout, which would otherwise mean no limit", () => {
    assert.throws(() => defineFunction("negative", { timeout: -5 }), /timeout is -5 ms/);
    assert.throws(() => defineScene("negative", { localTimeout: -5 }, () => {}), /localTimeout is -5 ms/);
  });

  it("adds one listener to a signal that many calls share, and removes it", async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const submits = [1, 2, 3].map((input) => client.submit(unhandled, input, { signal }));
    assert.equal(getEventListeners(signal, "abort").length, 1);
    const waits = (await Promise.all(submits)).map((task) => task.wait({ signal }));
    assert.equal(getEventListeners(signal, "abort").length, 1);
    controller.abort(new Error("aborted"));
    await Promise.all(waits.map((wait) => assert.rejects(wait, /aborted/)));
    assert.equal(getEventListeners(signal, "abort").length, 0);
  });

  it("rejects an id that UTF-8 would change", async () => {
    await assert.rejects(client.submit(unhandled, 1, { idempotentId: "\ud800" }), /idempotentId .* lone surrogate/);
  });

  it("rejects a call with the reason of its signal", async () => {
    const task = await client.submit(unhandled, 1);
    await assert.rejects(task.wait({ signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
    const controller = new AbortController();
    const submitted = client.submit(unhandled, 1, { signal: controller.signal });
    controller.abort("no longer needed");
    await assert.rejects(submitted, (reason) => reason === "no longer needed");
  });

  it("gives every input an error when submitMany is aborted", async () => {
    const inputs = new Array<number>(5001).fill(1); // one more than a frame holds
    const signal = AbortSignal.abort("aborted");
    const error = await client.submitMany(unhandled, inputs, { signal }).catch((error: unknown) => error);
    assert.ok(error instanceof SubmitError);
    assert.deepEqual([error.errors.size, error.errors.get(0)], [5001, "aborted"]);
    assert.match(String(error.errors.get(5000)), /not submitted/);
  });

  it("drains its workers, and rejects its calls, when it is closed", async () => {
    const ownClient = await node.connect();
    const definition = defineFunction("drained");
    const started = Promise.withResolvers<void>();
    const released = Promise.withResolvers<string>();
    const handler = () => {
      started.resolve();
      return released.promise;
    };
    await ownClient.createWorker().handle(definition, handler).start();
    const { id } = await ownClient.submit(definition);
    const waitRejected = assert.rejects((await ownClient.submit(unhandled, 1)).wait(), { code: "closed" });
    await started.promise;
    const closed = ownClient.close();
    released.resolve("finished");
    await Promise.all([closed, waitRejected]);
    assert.equal((await client.getTask(definition, id).getStatus()).state, "succeeded");
    await assert.rejects(ownClient.submit(definition), { code: "closed" });
  });

  it("pauses, resumes and deletes definitions whose names need escaping", async () => {
    const definition = defineFunction("报表");
    const job = defineJob("每日", definition, { every: "1d" });
    await client.declare([definition, job]);
    for (const paused of [true, false]) {
      await Promise.all([definition, job].map((entry) => (paused ? client.pause(entry) : client.resume(entry))));
      const pages = await Promise.all(
        ["functions", "jobs"].map(node.getJson<{ items: { name: string; paused?: boolean }[] }>),
      );
      const entries = pages
        .flatMap(({ items }) => items)
        .filter(({ name }) => name === definition.name || name === job.name);
      assert.deepEqual(
        entries.map((entry) => entry.paused ?? false),
        [paused, paused],
      );
    }
    await client.deleteJob(job);
    await client.deleteJob(job);
    await assert.rejects(client.trigger(job), { code: "not_found" });
  });

  it("does not let a name address another resource", async () => {
    const job = defineJob("kept", unhandled);
    await client.declare([job]);
    for (const name of ["", "..", "kept?", "../jobs/kept", "%6bept"]) {
      await assert.rejects(client.pause(defineJob(name, unhandled)), { code: "invalid" }, `the name "${name}"`);
    }
  });

  it("does not show its token", () => {
    const shown = inspect([client, client.createWorker(), client.getTask(unhandled, "1")], {
      depth: 20,
      showHidden: true,
    });
    assert.ok(!shown.includes(String(node.env.RONDO_TOKEN)));
  });

  it("verifies the node's certificate against RONDO_CA", async () => {
    using directory = createTemporaryDirectory();
    const [cert, key] = [join(directory.path, "cert.pem"), join(directory.path, "key.pem")];
    const subject = ["-subj", "/CN=rondo", "-addext", "subjectAltName=IP:127.0.0.1"];
    const keyType = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    execFileSync("openssl", ["req", "-x509", ...keyType, ...subject, "-keyout", key, "-out", cert], { stdio: "pipe" });
    await using tlsNode = await startNode(["--tls-cert", cert, "--tls-key", key]);
    await assert.rejects(tlsNode.connect(), /self-signed certificate/);

    process.env.RONDO_CA = cert;
    await using tlsClient = await tlsNode.connect().finally(() => delete process.env.RONDO_CA);
    const definition = defineFunction("encrypted");
    await tlsClient
      .createWorker()
      .handle(definition, () => "result")
      .start();
    assert.equal(await (await tlsClient.submit(definition)).wait(), "result");
    await using explicitClient = await tlsNode.connect({ tls: { ca: readFileSync(cert, "utf8") } });
    assert.equal((await explicitClient.submit(definition)).duplicate, false);
  });
});

describe("scenes", () => {
  it("are declared once for concurrent reports", async () => {
    const scene = defineScene("concurrent", { maxAttempts: 2 }, () => {});
    let requestCount = 0;
    const countRequest = () => requestCount++;
    subscribe("http.client.request.start", countRequest);
    await Promise.all([1, 2, 3].map(() => client.submit(scene)));
    unsubscribe("http.client.request.start", countRequest);
    assert.equal(requestCount, 1);
  });

  it("report the input that the call had at its start", async () => {
    const order = { id: "7" };
    const scene = defineScene("changed", { input: staticType<typeof order>(), strategy: "remote" }, () => {
      order.id = "8";
      throw new Error("failed");
    });
    const error = await client.call(scene, order).catch((error: unknown) => error);
    assert.ok(error instanceof RetryScheduledError);
    assert.deepEqual((await node.getJson<{ payload: unknown }>(`tasks/${error.task.id}`)).payload, { id: "7" });
  });
});

describe("callLocally", () => {
  it("retries without a node, and rejects with the last error", async () => {
    let attemptCount = 0;
    const scene = defineScene("local", { localAttempts: 2, localBackoff: { fixed: 0 } }, () => {
      throw new Error(`failure ${++attemptCount}`);
    });
    await assert.rejects(callLocally(scene), { message: "failure 2" });
  });
});
