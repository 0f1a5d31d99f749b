package dev.rondo.internal.worker;

import static java.util.Objects.requireNonNull;

import dev.rondo.AttemptCancelledError;
import dev.rondo.internal.transport.EventLoop;
import dev.rondo.internal.transport.NodeConnection;
import dev.rondo.internal.transport.Operation;
import dev.rondo.internal.wire.RecordedStep;
import dev.rondo.internal.wire.StepAction;
import dev.rondo.internal.wire.StepCall;
import dev.rondo.internal.wire.StepDecision;
import dev.rondo.internal.wire.StepKind;
import dev.rondo.internal.wire.StepListRequest;
import dev.rondo.internal.wire.StepPage;
import dev.rondo.internal.wire.StepRun;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Follows the node's decisions for the step calls of one attempt. It runs on the handler's threads. */
final class StepClient {
    private static final StepDecision RUN =
            StepDecision.newBuilder().setAction(StepAction.STEP_ACTION_RUN).build();
    /** The node decides only the calls whose results fit into a reply. Repeating all others takes quadratic time. */
    private static final int MAX_REPEATED_CALLS = 256;

    private final Attempt attempt;
    private final WorkerAttemptHost host;
    private final NodeConnection connection;
    private final EventLoop loop;
    /** A step that one of these calls later is cleanup, and does not show that a suspension came too early. */
    private final Set<Thread> unwoundThreads = ConcurrentHashMap.newKeySet();

    private @Nullable Map<String, RecordedStep> recordedSteps;

    StepClient(Attempt attempt, WorkerAttemptHost host, NodeConnection connection) {
        this.attempt = attempt;
        this.host = host;
        this.connection = connection;
        this.loop = connection.loop();
    }

    List<StepDecision> call(List<StepCall> calls, @Nullable Supplier<StepRun> body) {
        if (unwoundThreads.contains(Thread.currentThread())) {
            attempt.cancellation.throwIfCancelled();
        }
        loop.enqueue(() -> attempt.getSteps().beginCall()); // the call's message or the next tick wakes the loop
        try {
            attempt.cancellation.throwIfCancelled();
            Map<String, RecordedStep> recorded = readRecordedSteps();
            var answers = new ArrayList<>(
                    calls.stream().map(call -> findOrSend(call, recorded)).toList());
            var decisions = new ArrayList<StepDecision>(calls.size());
            for (int i = 0; i < calls.size(); i++) {
                while (mustRepeat(answers.get(i))) {
                    repeatCalls(calls, answers, i);
                }
                decisions.add(followDecisions(calls.get(i), host.awaitAnswer(answers.get(i)), body));
            }
            return decisions;
        } catch (AttemptCancelledError e) {
            unwoundThreads.add(Thread.currentThread());
            throw e;
        } finally {
            loop.enqueue(() -> attempt.getSteps().endCall());
        }
    }

    private CompletableFuture<StepDecision> findOrSend(StepCall call, Map<String, RecordedStep> recorded) {
        RecordedStep step = recorded.get(call.getName());
        StepKind kind = call.getKind() == StepKind.STEP_KIND_CHILD_RESULT ? StepKind.STEP_KIND_CHILD : call.getKind();
        if (step != null && step.getKind() == kind && step.hasDecision()) {
            return CompletableFuture.completedFuture(step.getDecision());
        }
        return step == null && kind == StepKind.STEP_KIND_RUN ? CompletableFuture.completedFuture(RUN) : send(call);
    }

    private boolean mustRepeat(CompletableFuture<StepDecision> answer) {
        return host.awaitAnswer(answer).getAction() == StepAction.STEP_ACTION_REPEAT;
    }

    /** Replaces the next answers from {@code firstIndex} that ask for a repetition, with one round trip. */
    private void repeatCalls(List<StepCall> calls, List<CompletableFuture<StepDecision>> answers, int firstIndex) {
        attempt.cancellation.throwIfCancelled();
        for (int i = firstIndex; i < Math.min(calls.size(), firstIndex + MAX_REPEATED_CALLS); i++) {
            if (mustRepeat(answers.get(i))) {
                answers.set(i, send(calls.get(i)));
            }
        }
    }

    private StepDecision followDecisions(StepCall call, StepDecision first, @Nullable Supplier<StepRun> body) {
        StepDecision decision = first;
        while (decision.getAction() != StepAction.STEP_ACTION_RETURN
                && decision.getAction() != StepAction.STEP_ACTION_FAIL) {
            attempt.cancellation.throwIfCancelled();
            if (decision.getAction() == StepAction.STEP_ACTION_RUN) {
                decision = runBody(call, requireNonNull(body));
                continue;
            }
            if (decision.getAction() == StepAction.STEP_ACTION_WAIT) {
                block(call, decision);
            }
            decision = host.awaitAnswer(send(call));
        }
        return decision;
    }

    private StepDecision runBody(StepCall call, Supplier<StepRun> body) {
        StepRun run = body.get();
        StepRun.Builder truncated = run.toBuilder().setError(connection.info().truncate(run.getError()));
        StepDecision decision =
                host.awaitAnswer(send(call.toBuilder().setRun(truncated).build()));
        boolean omitsResult = decision.getAction() == StepAction.STEP_ACTION_RETURN
                && decision.getResult().isEmpty();
        return omitsResult ? decision.toBuilder().setResult(run.getResult()).build() : decision;
    }

    private void block(StepCall call, StepDecision decision) {
        var unblocked = new CompletableFuture<StepDecision>();
        loop.execute(() -> attempt.getSteps().block(call, decision, unblocked));
        try {
            host.awaitAnswer(unblocked);
        } finally {
            loop.enqueue(() -> attempt.getSteps().unblock(unblocked)); // the application may have interrupted the wait
        }
        attempt.cancellation.throwIfCancelled();
    }

    private CompletableFuture<StepDecision> send(StepCall call) {
        return host.send(attempt.createUpdate().setStepCall(call));
    }

    private synchronized Map<String, RecordedStep> readRecordedSteps() {
        if (recordedSteps == null) {
            var steps = new HashMap<String, RecordedStep>();
            var request = StepListRequest.newBuilder().setTaskId(attempt.assignment.getId());
            for (boolean hasMore = attempt.assignment.getJournalLength() > 0; hasMore; ) {
                StepPage page =
                        host.unwindIfCancelled(() -> connection.poll(Operation.STEPS, request.build(), Duration.ZERO));
                page.getStepsList().forEach(step -> steps.put(step.getName(), step));
                hasMore = request.setCursor(page.getNextCursor()).getCursor() != 0;
            }
            recordedSteps = steps;
        }
        return recordedSteps;
    }
}
