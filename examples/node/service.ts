// An HTTP service that implements a Rondo function in Node.js, using only the standard library.
//
//   node examples/node/service.ts
//   rondo worker --function count-words --concurrency 4 --url http://127.0.0.1:8080/run
//   rondo submit count-words '{"text": "to be or not to be"}' --wait
//
// Add "busy": true to the payload to cause a retry, or "seconds": 60 to leave time for `rondo task cancel`.

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

interface Payload {
  text?: unknown;
  busy?: boolean;
  seconds?: number;
}

async function countWords(request: IncomingMessage, response: ServerResponse, signal: AbortSignal) {
  const payload = (await json(request)) as Payload | null;
  if (typeof payload?.text !== "string") {
    return response.writeHead(422).end("payload.text must be a string"); // 422 is not retried
  }
  if (payload.busy && request.headers["rondo-attempt"] === "1") {
    return response.writeHead(503, { "Retry-After": "2" }).end("busy");
  }
  if (payload.seconds) {
    await sleep(payload.seconds * 1000, null, { signal });
  }
  const counts = new Map<string, number>();
  for (const word of payload.text.match(/\S+/g) ?? []) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  response.end(JSON.stringify(Object.fromEntries(counts)));
}

createServer((request, response) => {
  // The worker closes the connection before the response if the task is cancelled or times out.
  const controller = new AbortController();
  response.on("close", () => controller.abort());
  countWords(request, response, controller.signal).catch((error) => {
    if (controller.signal.aborted) {
      console.error(`task ${request.headers["rondo-task-id"]} was cancelled or timed out`);
    } else {
      response.writeHead(500).end(String(error));
    }
  });
}).listen(Number(process.env.PORT ?? 8080), "127.0.0.1");
