import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chownSync, globSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { createTemporaryDirectory, stopProcess, waitForOutput } from "./node.ts";

/** The user nobody. PostgreSQL does not run as root. */
const UNPRIVILEGED_ID = 65534;

/** Returns an unused port below the ephemeral range, which the operating system does not assign to other sockets. */
async function findFreePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 30_000);
    try {
      await using server = createServer().listen(port, "127.0.0.1");
      await once(server, "listening");
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}

/** Starts a PostgreSQL server from Debian's directory or the PATH, and returns its URL. */
export async function startPostgres(cleanups: AsyncDisposableStack): Promise<string> {
  const [debianInitdb = "initdb"] = globSync("/usr/lib/postgresql/*/bin/initdb");
  const { path: directory } = cleanups.use(createTemporaryDirectory());
  const user = process.getuid?.() === 0 ? { uid: UNPRIVILEGED_ID, gid: UNPRIVILEGED_ID } : undefined;
  if (user) chownSync(directory, user.uid, user.gid);
  const options = { ...user, cwd: directory };
  execFileSync(debianInitdb, ["-D", directory, "-U", "rondo", "-A", "trust", "-E", "UTF8", "--no-sync"], options);
  const port = String(await findFreePort());
  const flags = ["-D", directory, "-h", "127.0.0.1", "-p", port, "-k", directory];
  const server = spawn(join(dirname(debianInitdb), "postgres"), flags, options);
  cleanups.defer(() => stopProcess(server, "SIGQUIT"));
  await waitForOutput(server, /ready to accept connections/);
  return `postgres://rondo@127.0.0.1:${port}/postgres`;
}
