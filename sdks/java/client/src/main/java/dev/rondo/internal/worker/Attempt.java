package dev.rondo.internal.worker;

import static java.util.Objects.requireNonNull;

import dev.rondo.CancellationReason;
import dev.rondo.internal.Times;
import dev.rondo.internal.handler.CancellationScope;
import dev.rondo.internal.handler.HandlerInvoker;
import dev.rondo.internal.handler.Registration;
import dev.rondo.internal.transport.EventLoop;
import dev.rondo.internal.transport.NodeConnection;
import dev.rondo.internal.wire.AttemptResult;
import dev.rondo.internal.wire.AttemptUpdate;
import dev.rondo.internal.wire.LogLine;
import dev.rondo.internal.wire.Outcome;
import dev.rondo.internal.wire.Progress;
import dev.rondo.internal.wire.StepDecision;
import dev.rondo.internal.wire.TaskAssignment;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One assigned task, from its arrival until its result is in the outbox. */
final class Attempt {
    final Claim claim;
    final TaskAssignment assignment;
    /** Any thread may use it. */
    final CancellationScope cancellation = new CancellationScope();

    private final Slots slots;
    private final Outbox outbox;
    private final NodeConnection connection;
    private @Nullable AttemptLog log;
    private @Nullable StepTracker steps;
    /** Is set when the handler has returned. */
    private AttemptResult.@Nullable Builder handlerResult;

    private boolean isStarted;
    private boolean isReported;
    private boolean isInGracePeriod;
    private long graceStartedAt;
    // The handler's thread writes the next two. A virtual thread may wait for a carrier long after its start.
    private volatile long calledAt;
    private volatile boolean isCalled;

    Attempt(Claim claim, TaskAssignment assignment, Slots slots, Outbox outbox, NodeConnection connection) {
        this.claim = claim;
        this.assignment = assignment;
        this.slots = slots;
        this.outbox = outbox;
        this.connection = connection;
    }

    boolean isStarted() {
        return isStarted;
    }

    boolean isReported() {
        return isReported;
    }

    boolean hasExpired(long now) {
        long expiresInMicros = assignment.getExpiresInMicros();
        return expiresInMicros > 0 && now - claim.arrivedAt >= Times.microsToNanos(expiresInMicros);
    }

    void start(WorkerConfig config) {
        var host = new WorkerAttemptHost(this, connection);
        Registration<?, ?> registration = requireNonNull(config.handlers().get(claim.function));
        requireNonNull(config.threadFactory().newThread(() -> runHandler(config.invoker(), registration, host)))
                .start();
        isStarted = true;
    }

    /** Releases the task if it has not started. */
    void cancel(CancellationReason reason) {
        if (!isStarted) {
            report(AttemptResult.newBuilder().setOutcome(Outcome.OUTCOME_UNSTARTED));
            return;
        }
        cancellation.cancel(reason);
        if (!isInGracePeriod) {
            isInGracePeriod = true;
            graceStartedAt = System.nanoTime();
        }
        if (steps != null) {
            steps.unblockAll();
        }
    }

    /** Enforces the timeout and the grace period. */
    void checkDeadlines(long now, long gracePeriodNanos) {
        if (isInGracePeriod) {
            if (now - graceStartedAt >= gracePeriodNanos) {
                EventLoop.log(logger -> logger.warn(
                        "The handler of task {} of {} has not returned within the grace period; reusing its slot",
                        assignment.getId(),
                        claim.function));
                report(Objects.requireNonNullElseGet(
                        handlerResult,
                        () -> HandlerInvoker.describeCancellation(requireNonNull(cancellation.reason()))));
            }
        } else if (claim.timeoutNanos > 0 && getRunNanos(now) >= claim.timeoutNanos) {
            cancel(CancellationReason.TIMEOUT);
        }
    }

    long getRunNanos(long now) {
        return isCalled ? now - calledAt : 0;
    }

    void appendLog(LogLine line) {
        if (log == null) {
            log = new AttemptLog(
                    connection.info().limits(),
                    numbered -> outbox.add(new Outbox.LazyUpdate(createUpdate().setLogLine(numbered)::build)));
        }
        if (!isReported) {
            log.append(line);
        }
    }

    void addProgress(Supplier<Progress> latest) {
        if (!isReported) {
            outbox.add(new Outbox.LazyUpdate(
                    () -> createUpdate().setProgress(latest.get()).build()));
        }
    }

    void addUpdate(AttemptUpdate.Builder update, CompletableFuture<StepDecision> answer) {
        if (isReported) {
            answer.complete(Outbox.AwaitedUpdate.STOPPED);
            return;
        }
        if (update.hasStepCall()) {
            getSteps().completeCall(update.getStepCallBuilder());
        }
        outbox.add(new Outbox.AwaitedUpdate(update.build(), answer));
    }

    /** Any thread may call it. */
    AttemptUpdate.Builder createUpdate() {
        return AttemptUpdate.newBuilder().setClaimId(claim.id).setTaskId(assignment.getId());
    }

    StepTracker getSteps() {
        if (steps == null) {
            steps = new StepTracker(this, connection, outbox);
        }
        return steps;
    }

    /** Reports the attempt if its handler has returned and no step is in progress. */
    void reportIfIdle() {
        if (handlerResult != null && (steps == null || steps.isIdle())) {
            report(handlerResult);
        }
    }

    /** Runs on the handler's thread. */
    private void runHandler(HandlerInvoker invoker, Registration<?, ?> registration, WorkerAttemptHost host) {
        calledAt = System.nanoTime();
        isCalled = true;
        AttemptResult.Builder result = invoker.invoke(registration, host);
        result.setRunDurationMicros(Math.ceilDiv(getRunNanos(System.nanoTime()), 1000));
        if (result.getOutcome() == Outcome.OUTCOME_SUCCEEDED) {
            host.flushChildren();
        } else {
            result.setError(connection.info().truncate(result.getError()));
        }
        slots.postCompletion(() -> {
            handlerResult = result;
            cancel(CancellationReason.FINISHED);
            reportIfIdle();
        });
    }

    private void report(AttemptResult.Builder proposed) {
        if (isReported) {
            return;
        }
        isReported = true;
        AttemptResult.Builder result = proposed;
        // The suspension may have come after the handler's thread had computed its result.
        if (cancellation.reason() == CancellationReason.SUSPENDED) {
            result = HandlerInvoker.describeCancellation(CancellationReason.SUSPENDED)
                    .addAllResumeConditions(getSteps().resumeConditions());
        }
        if (isCalled) {
            result.setQueueDurationMicros((calledAt - claim.arrivedAt) / 1000);
            if (result.getRunDurationMicros() == 0) {
                result.setRunDurationMicros(getRunNanos(System.nanoTime()) / 1000);
            }
        }
        if (log != null) {
            log.flush();
        }
        outbox.add(new Outbox.Result(
                result.setClaimId(claim.id).setTaskId(assignment.getId()).build(), claim));
        if (steps != null) {
            steps.flushResumeRequest();
        }
        slots.onReported(this);
    }
}
