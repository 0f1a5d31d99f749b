import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, type ConnectOptions, connect } from "@rondo/sdk";

const binary = process.env.RONDO_BINARY ?? join(import.meta.dirname, "../../../bin/rondo");

const ignore = () => {};

/** A real node in a temporary directory. */
export interface TestNode extends AsyncDisposable {
  url: string;
  /** The environment variables with which a program finds the node. */
  env: NodeJS.ProcessEnv;
  connect(options?: ConnectOptions): Promise<Client>;
  /** Returns the JSON at `path` in the HTTP API of the default group. */
  getJson<Response>(path: string): Promise<Response>;
}

export async function startNode(flags: string[] = []): Promise<TestNode> {
  await using cleanups = new AsyncDisposableStack();
  const { path: directory } = cleanups.use(createTemporaryDirectory());
  const allFlags = ["--json", "--data", directory, "--http", "127.0.0.1:0", "--nats", "127.0.0.1:0", ...flags];
  const node = spawn(binary, ["serve", ...allFlags], { stdio: ["ignore", "pipe", "pipe"] });
  cleanups.defer(() => stopProcess(node));
  const readyLine = await waitForOutput(node, /^\{.*"tokenFile".*\}$/m);
  const { url, tokenFile }: { url: string; tokenFile: string } = JSON.parse(readyLine);
  const token = readFileSync(tokenFile, "utf8").trim();
  const ownCleanups = cleanups.move();
  return {
    url,
    env: { ...process.env, RONDO_URL: url, RONDO_TOKEN: token },
    connect: (options) => connect({ url, token, logger: { info: ignore, warn: ignore, error: ignore }, ...options }),
    async getJson<Response>(path: string) {
      const response = await fetch(`${url}/v1/groups/default/${path}`, {
        headers: { authorization: `Bearer ${token}` },
      });
      if (!response.ok) throw new Error(await response.text());
      return (await response.json()) as Response;
    },
    [Symbol.asyncDispose]: () => ownCleanups.disposeAsync(),
  };
}

export function createTemporaryDirectory() {
  return mkdtempDisposableSync(join(tmpdir(), "rondo-typescript-"));
}

/** Resolves to the first match of `pattern` in the standard output or error of `child`, and rejects at its exit. */
export function waitForOutput(child: ChildProcess, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on("data", (chunk) => {
        output += chunk;
        const match = pattern.exec(output);
        if (match) resolve(match[0]);
      });
    }
    child.on("error", reject).on("close", () => reject(new Error(`${child.spawnfile} has exited:\n${output}`)));
  });
}

export async function stopProcess(child: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
  if (child.kill(signal)) await once(child, "exit");
}

/** Polls until `read` returns a truthy value. The test's timeout limits it. */
export async function waitUntil<Value>(read: () => Promise<Value>): Promise<NonNullable<Value>> {
  for (;;) {
    const value = await read();
    if (value) return value;
    await sleep(20);
  }
}
