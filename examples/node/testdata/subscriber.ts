// The Node.js version of the subscriber program that cmd/rondo/subscriber_program_test.go describes.

import { setTimeout as sleep } from "node:timers/promises";
import { AckPolicy, type Consumer, type JsMsg, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Svcm } from "@nats-io/services";
import { connect, headers, type Msg } from "@nats-io/transport-node";

interface Subscription {
  style: string;
  consumer: string;
  subjects?: string[];
}

const [name, subscriptionsJSON] = process.argv.slice(2);
const nc = await connect({
  servers: process.env.NATS_URL,
  token: process.env.RONDO_TOKEN,
  name,
  maxReconnectAttempts: -1,
  reconnectTimeWait: 200,
});
const js = jetstream(nc, { timeout: 20_000 });
const jsm = await jetstreamManager(nc);

async function runTask(msg: Pick<Msg, "headers" | "json">): Promise<string> {
  const subject = `rondo.default.attempt.${msg.headers?.get("Rondo-Task-Id")}.${msg.headers?.get("Rondo-Attempt")}`;
  const sendUpdate = (body: string) => nc.request(subject, body, { timeout: 60_000 });
  if (msg.json() === "update") {
    await sendUpdate('{"log": "halfway", "progress": 50, "checkpoint": 7}');
    return (await sendUpdate("")).string();
  }
  while (msg.json() === "wait" && !(await sendUpdate('{"progress": 1}')).json<{ cancelled: boolean }>().cancelled) {
    await sleep(100);
  }
  return name;
}

async function handleMessage(msg: JsMsg): Promise<void> {
  const action = msg.json();
  if (action === "ack") {
    msg.ack();
  } else if (action === "retry" && msg.headers?.get("Rondo-Attempt") === "1") {
    msg.nak(100);
  } else if (action === "reject") {
    msg.term("bad input");
  } else {
    for (let i = 0; i < 20 && action === "slow"; i++) {
      msg.working();
      await sleep(200);
    }
    // The type JsMsg does not declare the reply subject.
    nc.publish((msg as JsMsg & { reply: string }).reply, await runTask(msg));
  }
}

async function handleAll<T>(messages: AsyncIterable<T>, handle: (msg: T) => Promise<unknown>): Promise<void> {
  for await (const msg of messages) {
    await handle(msg);
  }
}

async function pullForever(consumer: Consumer, style: string): Promise<void> {
  if (style === "consume" || style === "heartbeat") {
    const options = style === "consume" ? { expires: 60_000 } : { expires: 2000, idle_heartbeat: 1000 };
    const messages = await consumer.consume(options);
    void handleAll(messages.status(), async ({ type }) => {
      if (type === "heartbeats_missed" && style === "consume") throw new Error("the node has lost a pull");
    });
    return handleAll(messages, handleMessage);
  }
  while (true) {
    try {
      if (style === "fetch") {
        await handleAll(await consumer.fetch({ max_messages: 5, expires: 5000 }), handleMessage);
      } else {
        const msg = await consumer.next({ expires: 5000 });
        if (msg) await handleMessage(msg);
      }
    } catch (error) {
      console.error(`${style}: ${error}`); // a single pull fails while the node is down
    }
  }
}

async function subscribe({ style, consumer, subjects }: Subscription): Promise<void> {
  const config = { durable_name: consumer, filter_subjects: subjects, ack_policy: AckPolicy.Explicit };
  if (style === "queue") {
    void handleAll(nc.subscribe(String(subjects), { queue: "workers" }), async (msg) => {
      if (msg.json() !== "reject") return msg.respond(await runTask(msg));
      const errorHeaders = headers();
      errorHeaders.set("Rondo-Error-Code", "422");
      errorHeaders.set("Rondo-Error", "bad input");
      return msg.respond("", { headers: errorHeaders });
    });
  } else if (style === "micro") {
    const service = await new Svcm(nc).add({ name: "test", version: "1.0.0" });
    void handleAll(service.addEndpoint("run", { subject: String(subjects) }), async (msg) =>
      msg.json() === "reject" ? msg.respondError(422, "bad input") : msg.respond(await runTask(msg)),
    );
  } else if (style === "push") {
    await jsm.consumers.add("RONDO_TASKS", {
      ...config,
      deliver_subject: `_INBOX.${consumer}`,
      deliver_group: consumer,
    });
    void handleAll(await (await js.consumers.getPushConsumer("RONDO_TASKS", consumer)).consume(), handleMessage);
  } else {
    if (subjects) await jsm.consumers.add("RONDO_TASKS", config);
    void pullForever(await js.consumers.get("RONDO_TASKS", consumer), style);
  }
}

await Promise.all((JSON.parse(subscriptionsJSON) as Subscription[]).map(subscribe));
await nc.flush();
console.log("ready");
