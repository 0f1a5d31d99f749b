// Runs the function scan of examples/subscribers.yaml with an ordinary JetStream consumer. It needs `npm ci`, and a
// worker token in RONDO_TOKEN. The arguments select the mode:
//
//   node jetstream-subscriber.ts                                      # cluster mode, and any shard
//   node jetstream-subscriber.ts host-1 rondo.default.broadcast.scan  # broadcasts; a name for each process
//   node jetstream-subscriber.ts first rondo.default.tasks.scan.0     # pins shard 0

import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const servers = process.env.NATS_URL ?? "nats://127.0.0.1:7422";
const nc = await connect({ servers, token: process.env.RONDO_TOKEN, maxReconnectAttempts: -1 });

const [name = "scan", ...subjects] = process.argv.slice(2);
if (subjects.length > 0) {
  const config = { durable_name: name, filter_subjects: subjects, ack_policy: AckPolicy.Explicit };
  await (await jetstreamManager(nc)).consumers.add("RONDO_TASKS", config);
}
const consumer = await jetstream(nc).consumers.get("RONDO_TASKS", name);

console.log("waiting for tasks");
for await (const msg of await consumer.consume()) {
  console.log(`task ${msg.headers?.get("Rondo-Task-Id")} on ${msg.subject}: ${msg.string()}`);
  msg.ack(); // nak() retries the task, and term() fails it permanently
}
