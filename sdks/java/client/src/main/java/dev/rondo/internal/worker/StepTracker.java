package dev.rondo.internal.worker;

import dev.rondo.CancellationReason;
import dev.rondo.internal.Times;
import dev.rondo.internal.transport.EventLoop;
import dev.rondo.internal.transport.NodeConnection;
import dev.rondo.internal.wire.ResumeCondition;
import dev.rondo.internal.wire.ResumeRequest;
import dev.rondo.internal.wire.StepCall;
import dev.rondo.internal.wire.StepDecision;
import dev.rondo.internal.wire.StepKind;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tracks the step calls of one attempt, and suspends the attempt when all of them only wait. */
final class StepTracker {
    private static final long MIN_RESUME_IDLE_MICROS = 500_000;
    /** Up to this many calls in progress, resending them after a notice costs less than reading the journal. */
    private static final int MAX_RESENT_CALLS = 16;

    private final Attempt attempt;
    private final EventLoop loop;
    private final Outbox outbox;
    /** The waits that a notice ends. */
    private final IdentityHashMap<CompletableFuture<StepDecision>, Wait> unwatchedWaits = new IdentityHashMap<>();
    /** The waits that {@link #childWatcher} ends. */
    private final IdentityHashMap<CompletableFuture<StepDecision>, Wait> watchedWaits = new IdentityHashMap<>();

    private final ChildWatcher childWatcher;
    private List<ResumeCondition> resumeConditions = List.of();
    private EventLoop.@Nullable Timer suspensionTimer;
    private int callsInProgress;
    private int lastNumber;
    private long lastActivityAt = System.nanoTime();
    /** The largest idle timeout of the assignment and of the calls that have blocked. */
    private long idleMicros;
    /** The longest journal of which the node has sent a notice. */
    private int noticedJournalLength;
    /** Is 0 unless a call after the suspension needs a resume request. */
    private long resumeIdleMicros;

    private boolean hasRequestedResume;

    StepTracker(Attempt attempt, NodeConnection connection, Outbox outbox) {
        this.attempt = attempt;
        this.loop = connection.loop();
        this.outbox = outbox;
        childWatcher = new ChildWatcher(connection, attempt.assignment.getId(), this::scheduleSuspension);
        idleMicros = attempt.assignment.getIdleTimeoutMicros();
    }

    boolean isIdle() {
        return callsInProgress == 0;
    }

    List<ResumeCondition> resumeConditions() {
        return resumeConditions;
    }

    void beginCall() {
        callsInProgress++;
        if (attempt.cancellation.reason() != CancellationReason.SUSPENDED) {
            lastActivityAt = System.nanoTime();
            scheduleSuspension();
        } else if (resumeIdleMicros == 0) {
            resumeIdleMicros = Math.max(2 * (System.nanoTime() - lastActivityAt) / 1000, MIN_RESUME_IDLE_MICROS);
            flushResumeRequest();
        }
    }

    void endCall() {
        callsInProgress--;
        if (attempt.cancellation.reason() == null) {
            lastActivityAt = System.nanoTime();
        }
        scheduleSuspension();
        attempt.reportIfIdle();
    }

    /** Sets the fields that depend on the order of the outbox and on the other calls. */
    void completeCall(StepCall.Builder call) {
        call.setNumber(++lastNumber).setIsConcurrent(call.getIsConcurrent() || callsInProgress > 1);
    }

    /** Completes {@code unblocked} when the call must be sent again, or the attempt is cancelled. */
    void block(StepCall call, StepDecision decision, CompletableFuture<StepDecision> unblocked) {
        ResumeCondition condition = decision.getResumeCondition();
        boolean isWatched = call.getKind() == StepKind.STEP_KIND_CHILD_RESULT && callsInProgress > MAX_RESENT_CALLS;
        boolean hasMissedNotice = !isWatched
                && noticedJournalLength > condition.getJournalLength()
                && noticedJournalLength >= decision.getMinNoticeLength();
        if (hasMissedNotice || attempt.cancellation.reason() != null) {
            unblocked.complete(decision);
            return;
        }
        long waitNanos = Times.microsToNanos(decision.getWaitMicros());
        var wait = new Wait(decision, waitNanos == 0 ? null : loop.schedule(waitNanos, () -> unblock(unblocked)));
        idleMicros = Math.max(idleMicros, decision.getIdleTimeoutMicros());
        if (isWatched) {
            watchedWaits.put(unblocked, wait);
            childWatcher.watchChild(call.getName(), condition, () -> unblock(unblocked));
        } else {
            unwatchedWaits.put(unblocked, wait);
        }
        scheduleSuspension();
    }

    /** Ends the wait of {@code unblocked}, unless it has already ended. */
    void unblock(CompletableFuture<StepDecision> unblocked) {
        Wait wait = (watchedWaits.containsKey(unblocked) ? watchedWaits : unwatchedWaits).remove(unblocked);
        if (wait != null) {
            loop.cancel(wait.timer());
            loop.cancel(suspensionTimer);
            unblocked.complete(wait.decision());
        }
    }

    void onJournalNotice(int journalLength) {
        noticedJournalLength = Math.max(noticedJournalLength, journalLength);
        unwatchedWaits.entrySet().stream()
                .filter(entry -> entry.getValue().decision().getMinNoticeLength() <= journalLength)
                .map(Map.Entry::getKey)
                .toList()
                .forEach(this::unblock);
        childWatcher.onJournalNotice();
    }

    void unblockAll() {
        List.copyOf(unwatchedWaits.keySet()).forEach(this::unblock);
        childWatcher.wakeAll();
    }

    /** The request must follow the attempt's result in the outbox. */
    void flushResumeRequest() {
        if (resumeIdleMicros > 0 && attempt.isReported() && !hasRequestedResume) {
            hasRequestedResume = true;
            outbox.add(new Outbox.Resume(ResumeRequest.newBuilder()
                    .setTaskId(attempt.assignment.getId())
                    .setAttempt(attempt.assignment.getAttempt())
                    .setIdleTimeoutMicros(resumeIdleMicros)
                    .build()));
        }
    }

    private void scheduleSuspension() {
        loop.cancel(suspensionTimer);
        int waitCount = unwatchedWaits.size() + watchedWaits.size();
        if (waitCount == 0 || waitCount < callsInProgress || childWatcher.isReading()) {
            return;
        }
        long now = System.nanoTime();
        long timeoutNanos = attempt.claim.timeoutNanos == 0 ? Long.MAX_VALUE : attempt.claim.timeoutNanos;
        long idleNanos = Math.min(Times.microsToNanos(idleMicros), timeoutNanos / 4);
        long delayNanos = Math.min(idleNanos - (now - lastActivityAt), timeoutNanos / 2 - attempt.getRunNanos(now));
        suspensionTimer = loop.schedule(delayNanos, this::suspend);
    }

    private void suspend() {
        resumeConditions = Stream.concat(
                        unwatchedWaits.values().stream().map(Wait::getResumeCondition),
                        watchedWaits.values().stream()
                                .map(Wait::getResumeCondition)
                                .map(childWatcher::advanceCondition))
                .toList();
        attempt.cancel(CancellationReason.SUSPENDED);
    }

    private record Wait(StepDecision decision, EventLoop.@Nullable Timer timer) {
        ResumeCondition getResumeCondition() {
            return decision.getResumeCondition();
        }
    }
}
