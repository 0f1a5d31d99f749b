import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { Semaphore } from "../src/semaphore.ts";

describe("Semaphore", () => {
  it("limits the holders, and grants its permits in order", async () => {
    const semaphore = new Semaphore(2);
    const holderCounts: [index: number, holderCount: number][] = [];
    let holderCount = 0;
    const holdPermit = async (index: number) => {
      using _permit = await semaphore.acquire();
      holderCounts.push([index, ++holderCount]);
      await yieldToEventLoop();
      holderCount--;
    };
    await Promise.all([0, 1, 2, 3].map(holdPermit));
    await holdPermit(4);
    assert.deepEqual(holderCounts, [
      [0, 1],
      [1, 2],
      [2, 2],
      [3, 2],
      [4, 1],
    ]);
  });
});
