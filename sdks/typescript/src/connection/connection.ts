import { randomBytes } from "node:crypto";

import { hasErrorCode, RondoError } from "../errors.ts";
import { getMessage } from "../outcome.ts";
import { Condition } from "../timers.ts";
import { type NodeInfo, NodeList, REPLY_TIMEOUT } from "./discovery.ts";
import type { HttpRequest } from "./http.ts";
import { Session } from "./session.ts";
import type { Target } from "./target.ts";

const RECONNECT_DELAY = 200;
const MIN_RESEND_DELAY = 10;
const MAX_RESEND_DELAY = 250;
/** Longer than the failover of a group, which needs no reconnect. */
const MAX_UNRESPONSIVE_DURATION = 7000;

export type Operation =
  "submit" | "get" | "cancel" | "retry" | "signal" | "join" | "report" | "ping" | "steps" | "journal";

/** Receives diagnostics, such as a lost connection. `console` and the loggers of pino and winston fit. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

export interface SendOptions {
  signal?: AbortSignal;
  /** For how many milliseconds the request is resent. The default is the connection's request timeout. */
  timeout?: number;
  /** For how many milliseconds the node may delay its reply. */
  longPollTimeout?: number;
  /** Returns false for an error after which the request must not be resent. */
  canResend?: (error: RondoError) => boolean;
  /** Called before each transmission. */
  onSend?: () => void;
}

/** The connection to a group, over NATS and HTTP. It reconnects, and resends requests. */
export class Connection {
  readonly clientId = randomBytes(12).toString("hex");
  readonly group: string;
  readonly nodes: NodeList;
  readonly logger: Logger;
  readonly requestTimeout: number;
  /** Notified when a session begins, the group's owner changes, or the connection is closed. */
  readonly changed = new Condition();
  /** From the node of the latest session. `open` sets it. */
  info!: NodeInfo;

  #session: Session | undefined;
  readonly #lifetime = new AbortController();
  readonly #subscriptions = new Map<string, { receive: (body: Uint8Array) => void; unsubscribe?: () => void }>();
  /** When the first request was sent that has had no reply since the last reply of this session. */
  #unresponsiveSince: number | undefined;

  constructor(target: Target, logger: Logger, requestTimeout: number) {
    this.group = target.group;
    this.nodes = new NodeList(target);
    this.logger = logger;
    this.requestTimeout = requestTimeout;

    this.subscribe("owner", () => {
      this.#session?.abandonRequests();
      setImmediate(() => this.changed.notifyAll()); // by then, the abandoned requests wait for their resend
    });
  }

  get isConnected(): boolean {
    return this.#session !== undefined;
  }

  /** Aborted by `close`. */
  get closeSignal(): AbortSignal {
    return this.#lifetime.signal;
  }

  /** Makes one attempt to connect. After its success, the connection reconnects until it is closed. */
  async open(signal?: AbortSignal): Promise<void> {
    const combinedSignal = this.#combineSignal(signal);
    const info = await this.nodes.discover(combinedSignal);
    const session = await Session.open(this.nodes.getTarget(), info, this.clientId);
    if (combinedSignal.aborted) {
      await session.nats.close();
      throw combinedSignal.reason;
    }
    this.info = info;
    this.#session = session;
    this.#unresponsiveSince = undefined;
    for (const subject of this.#subscriptions.keys()) this.#attachSubscription(subject);
    session.nats.closed().then(() => this.#reconnect(session));
    this.changed.notifyAll();
  }

  async close(): Promise<void> {
    this.#lifetime.abort(new RondoError("closed", "the client is closed"));
    this.#session?.abandonRequests();
    this.changed.notifyAll();
    await this.#session?.nats.close();
  }

  /** Subscribes to rondo.GROUP.`subject` in this and all later sessions, until the returned function is called. */
  subscribe(subject: string, receive: (body: Uint8Array) => void): () => void {
    this.#subscriptions.set(subject, { receive });
    this.#attachSubscription(subject);
    return () => {
      this.#subscriptions.get(subject)?.unsubscribe?.();
      this.#subscriptions.delete(subject);
    };
  }

  /** The broker would drop a forbidden request without a reply, which looks like an outage. */
  checkPermission(operation: Operation): void {
    if (!this.info.operations.includes(operation)) {
      throw new RondoError("forbidden", `the roles of the token do not allow the operation "${operation}"`);
    }
  }

  /** Sends a NATS request, and returns the body of its reply. */
  async request(operation: Operation, body: Uint8Array, options: SendOptions = {}): Promise<Uint8Array> {
    this.checkPermission(operation);
    return this.#resend(options, async (replyTimeout) => {
      const session = this.#session;
      if (!session) return undefined;
      options.onSend?.();
      const unansweredSince = performance.now() + (options.longPollTimeout ?? 0);
      const subject = `rondo.${this.group}.sdk.${operation}`;
      const reply = await session.request(subject, body, replyTimeout, options.signal).catch((error) => {
        this.#unresponsiveSince = undefined;
        throw error;
      });
      if (reply) this.#unresponsiveSince = undefined;
      else if (!options.signal?.aborted) this.#recordMissingReply(session, unansweredSince);
      return reply ?? new RondoError("unavailable", `the node did not respond to "${operation}"`);
    });
  }

  /** Sends an HTTP request, and returns the JSON of its response. */
  async requestHttp<Response extends object>(request: HttpRequest, options: SendOptions = {}): Promise<Response> {
    const signal = this.#combineSignal(options.signal);
    const longPollTimeout = options.longPollTimeout ?? this.requestTimeout; // a large declaration can take long
    return this.#resend({ ...options, longPollTimeout }, async (replyTimeout) => {
      return (await this.nodes.send(request, replyTimeout, signal)) as Response;
    });
  }

  /** `send` returns undefined if it has sent nothing, and returns or throws the error of a transmission. */
  async #resend<Reply>(
    { signal, timeout = this.requestTimeout, longPollTimeout = 0, canResend }: SendOptions,
    send: (replyTimeout: number) => Promise<Reply | RondoError | undefined>,
  ): Promise<Reply> {
    const deadline = performance.now() + timeout;
    let lastError: RondoError | undefined;
    for (let delay = MIN_RESEND_DELAY; ; delay = Math.min(2 * delay, MAX_RESEND_DELAY)) {
      signal?.throwIfAborted();
      this.closeSignal.throwIfAborted();
      const remaining = deadline - performance.now();
      if (remaining <= 0) {
        const effect = lastError ? `may have been applied: ${lastError.message}` : "was not sent: no node is reachable";
        throw new RondoError("unavailable", `the request timed out after ${timeout} ms, and ${effect}`);
      }
      const reply = await send(Math.min(remaining, longPollTimeout + REPLY_TIMEOUT)).catch((error) => {
        if (hasErrorCode(error, "unavailable", "overloaded")) return error;
        throw error;
      });
      if (reply instanceof RondoError) {
        signal?.throwIfAborted();
        if (canResend?.(reply) === false) throw reply;
        lastError = reply;
      } else if (reply !== undefined) {
        return reply;
      }
      if (!this.closeSignal.aborted) await this.changed.wait(delay * (1 + Math.random() / 2), signal);
    }
  }

  /** Leaves a node that cannot reach the group's owner. */
  #recordMissingReply(session: Session, unansweredSince: number): void {
    if (session !== this.#session) return;
    this.#unresponsiveSince ??= Math.max(unansweredSince, performance.now() - REPLY_TIMEOUT);
    const isClustered = (this.info.nodes?.length ?? 0) > 1;
    if (isClustered && performance.now() - this.#unresponsiveSince > MAX_UNRESPONSIVE_DURATION) {
      this.#unresponsiveSince = undefined;
      this.logger.warn("the group's owner does not respond through this Rondo node; connecting to another one");
      void session.nats.close();
    }
  }

  async #reconnect(closedSession: Session): Promise<void> {
    this.#session = undefined;
    closedSession.abandonRequests();
    if (this.closeSignal.aborted) return;
    this.logger.warn("lost the connection to Rondo; reconnecting");
    this.nodes.rotate();
    let hasLoggedRejection = false;
    while (!this.closeSignal.aborted) {
      try {
        await this.open();
        return this.logger.info("reconnected to Rondo");
      } catch (error) {
        if (!hasLoggedRejection && !hasErrorCode(error, "unavailable", "closed")) {
          hasLoggedRejection = true;
          this.logger.error(`Rondo rejects the connection: ${getMessage(error)}`);
        }
        this.nodes.rotate();
        await this.changed.wait(RECONNECT_DELAY, this.closeSignal);
      }
    }
  }

  #attachSubscription(subject: string): void {
    const subscription = this.#subscriptions.get(subject);
    if (!subscription || !this.#session || this.#session.nats.isClosed()) return;
    const fullSubject = `rondo.${this.group}.${subject}`;
    subscription.unsubscribe = this.#session.subscribe(fullSubject, ({ data }) => subscription.receive(data));
  }

  #combineSignal(signal: AbortSignal | undefined): AbortSignal {
    return signal ? AbortSignal.any([signal, this.closeSignal]) : this.closeSignal;
  }
}
