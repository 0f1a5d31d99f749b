import type { Logger } from "../connection/connection.ts";
import type { AbortReason } from "../outcome.ts";
import { fromMicros } from "../time.ts";
import type { Envelope, StopRequest } from "../wire.generated.ts";
import { Attempt } from "./attempt.ts";
import type { AttemptHost } from "./attempt-host.ts";
import type { Claim } from "./claim.ts";
import type { Registration } from "./handler.ts";
import type { Lease } from "./lease.ts";
import type { Outbox } from "./outbox.ts";
import type { SlotPool } from "./slot-pool.ts";

/** One timer with this period, in milliseconds, enforces the deadlines of all attempts. */
const MONITOR_INTERVAL = 25;

export interface ClaimTrackerOptions {
  host: AttemptHost;
  registrations: ReadonlyMap<string, Registration>;
  slots: SlotPool;
  outbox: Outbox;
  lease: Lease;
  logger: Logger;
  gracePeriod: number;
}

/** Holds each claim from its envelope until the node has acknowledged all of its results. */
export class ClaimTracker {
  /** The highest claim id that the worker has accepted or no longer expects. */
  lastSeenClaimId = 0n;
  /** `draining` releases new tasks. `deregistering` ignores them, because the final status is due. */
  phase: "active" | "draining" | "deregistering" = "active";

  readonly #options: ClaimTrackerOptions;
  readonly #claims = new Map<bigint, Claim>();
  /** Set while there may be claims. */
  #monitor: NodeJS.Timeout | undefined;

  constructor(options: ClaimTrackerOptions) {
    this.#options = options;
  }

  listClaimIds(): bigint[] {
    return [...this.#claims.keys()];
  }

  countUnacknowledged(): number {
    return this.#claims.values().reduce((count, claim) => count + claim.attempts.size, 0);
  }

  acceptEnvelope(envelope: Envelope): void {
    const { host, registrations, slots, lease } = this.#options;
    this.applyStops(envelope.stops);
    for (const { claimId, taskId, journalLength } of envelope.journalNotices) {
      this.#claims.get(claimId)?.attempts.get(taskId)?.stepCalls?.handleJournalNotice(journalLength);
    }
    // The node may already have withdrawn a claim that arrives late.
    const registration = registrations.get(envelope.function);
    if (envelope.claimId <= this.lastSeenClaimId || this.phase === "deregistering" || !registration) return;
    const claim: Claim = {
      id: envelope.claimId,
      registration,
      receivedAt: performance.now(),
      timeout: fromMicros(envelope.timeoutMicros),
      fencingTimeout: fromMicros(envelope.fencingTimeoutMicros),
      attempts: new Map(),
    };
    for (const assignment of envelope.tasks) claim.attempts.set(assignment.id, new Attempt(host, claim, assignment));
    this.lastSeenClaimId = claim.id;
    this.#claims.set(claim.id, claim);
    lease.setHasClaims(true);
    this.#monitor ??= setInterval(() => this.#checkDeadlines(), MONITOR_INTERVAL);
    slots.add(claim.attempts.values());
    if (this.phase === "draining") slots.releaseQueued();
  }

  applyStops(stops: StopRequest[]): void {
    for (const { claimId, taskId } of stops) {
      const claim = this.#claims.get(claimId);
      if (claim && taskId === 0n) abortClaim(claim, "superseded");
      else claim?.attempts.get(taskId)?.abort("superseded");
    }
  }

  applyFencingTimeouts(timeoutsByClaim: Map<bigint, bigint>): void {
    for (const [claimId, timeoutMicros] of timeoutsByClaim) {
      const claim = this.#claims.get(claimId);
      if (claim) claim.fencingTimeout = fromMicros(timeoutMicros);
    }
  }

  acknowledgeResult({ claim, assignment }: Attempt): void {
    claim.attempts.delete(assignment.id);
    if (claim.attempts.size === 0) this.#claims.delete(claim.id);
  }

  abortAll(reason: AbortReason): void {
    for (const claim of this.#claims.values()) abortClaim(claim, reason);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#monitor);
    this.#monitor = undefined;
    this.#options.lease.setHasClaims(false);
  }

  #checkDeadlines(): void {
    const { slots, outbox, lease, logger, gracePeriod } = this.#options;
    const now = performance.now();
    slots.releaseIfStalled(now);
    for (const claim of this.#claims.values()) {
      if (lease.mustFence(claim, now)) abortClaim(claim, "lease-lost");
    }
    for (const attempt of slots.running) {
      if (attempt.checkDeadlines(now, gracePeriod)) continue;
      const task = `task ${attempt.assignment.id} of "${attempt.claim.registration.definition.name}"`;
      logger.warn(`the handler of ${task} has not returned within its grace period; reusing its slot`);
    }
    if (!outbox.isEmpty) outbox.markDue();
    if (this.#claims.size === 0) this[Symbol.dispose]();
  }
}

function abortClaim(claim: Claim, reason: AbortReason): void {
  for (const attempt of claim.attempts.values()) attempt.abort(reason);
}
