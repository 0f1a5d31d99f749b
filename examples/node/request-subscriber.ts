// Runs the function greet of examples/subscribers.yaml as an ordinary NATS service. It needs `npm ci`, and a worker
// token in RONDO_TOKEN.
//
//   node request-subscriber.ts
//   rondo submit greet '{"name": "Ada"}' --wait

import { Svcm } from "@nats-io/services";
import { connect } from "@nats-io/transport-node";

const servers = process.env.NATS_URL ?? "nats://127.0.0.1:7422";
const nc = await connect({ servers, token: process.env.RONDO_TOKEN, maxReconnectAttempts: -1 });
const service = await new Svcm(nc).add({ name: "greeter", version: "1.0.0" });

console.log("waiting for tasks");
for await (const request of service.addEndpoint("greet", { subject: "rondo.default.invoke.greet.*" })) {
  const name = request.json<{ name?: unknown } | null>()?.name;
  if (typeof name === "string") {
    request.respond(JSON.stringify(`Hello, ${name}`));
  } else {
    request.respondError(422, "payload.name must be a string"); // 422 is not retried
  }
}
