package dev.rondo.internal.worker;

import dev.rondo.internal.Futures;
import dev.rondo.internal.transport.NodeConnection;
import dev.rondo.internal.transport.Operation;
import dev.rondo.internal.wire.EntryKind;
import dev.rondo.internal.wire.JournalEntry;
import dev.rondo.internal.wire.JournalPage;
import dev.rondo.internal.wire.JournalRequest;
import dev.rondo.internal.wire.ResumeCondition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Reads the journal after a notice, and wakes only the waits whose children have ended. A notice does not name the
 * child, and resending all waits after each notice would take quadratic time. It runs on the event loop.
 */
final class ChildWatcher {
    private final NodeConnection connection;
    private final long taskId;
    private final Runnable onReadingChanged;
    private final Map<Long, String> stepsByChildId = new HashMap<>();
    /** The number of the last entry that has ended the step's child. */
    private final Map<String, Integer> endNumbersByStep = new HashMap<>();

    private final Map<String, List<Runnable>> callbacksByStep = new HashMap<>();
    /** The number of entries that have been read. */
    private int journalLength;

    private int endedChildCount;
    private boolean hasUnreadEntries;
    private boolean isReading;

    ChildWatcher(NodeConnection connection, long taskId, Runnable onReadingChanged) {
        this.connection = connection;
        this.taskId = taskId;
        this.onReadingChanged = onReadingChanged;
    }

    boolean isReading() {
        return isReading;
    }

    /** Runs {@code callback} when the call for the result of {@code step}, with {@code condition}, must be resent. */
    void watchChild(String step, ResumeCondition condition, Runnable callback) {
        if (endNumbersByStep.getOrDefault(step, 0) > condition.getJournalLength()) {
            callback.run();
        } else {
            callbacksByStep.computeIfAbsent(step, _ -> new ArrayList<>()).add(callback);
            readIfNeeded();
        }
    }

    /** The children that have ended since {@code condition} are those of other steps, and must not resume the task. */
    ResumeCondition advanceCondition(ResumeCondition condition) {
        return condition.toBuilder()
                .setJournalLength(Math.max(condition.getJournalLength(), journalLength))
                .setEndedChildCount(Math.max(condition.getEndedChildCount(), endedChildCount + 1))
                .build();
    }

    void onJournalNotice() {
        hasUnreadEntries = true;
        readIfNeeded();
    }

    void wakeAll() {
        List.copyOf(callbacksByStep.keySet()).forEach(this::wakeStep);
    }

    private void readIfNeeded() {
        if (isReading || !hasUnreadEntries || callbacksByStep.isEmpty()) {
            return;
        }
        isReading = true;
        hasUnreadEntries = false;
        onReadingChanged.run();
        JournalRequest request = JournalRequest.newBuilder()
                .setTaskId(taskId)
                .setAfter(journalLength)
                .build();
        var _ = CompletableFuture.supplyAsync(
                        () -> connection.call(Operation.JOURNAL, request), Futures.VIRTUAL_THREADS)
                .whenCompleteAsync((page, _) -> applyPage(page), connection.loop());
    }

    /** {@code page} is null if the read has failed. The node then decides each call again. */
    private void applyPage(@Nullable JournalPage page) {
        if (page == null) {
            wakeAll();
        } else {
            hasUnreadEntries |= page.getHasMore();
            page.getEntriesList().forEach(this::applyEntry);
        }
        isReading = false;
        onReadingChanged.run();
        readIfNeeded();
    }

    private void applyEntry(JournalEntry entry) {
        journalLength = entry.getNumber();
        if (entry.getKind() == EntryKind.ENTRY_KIND_CHILD_STARTED) {
            stepsByChildId.put(entry.getChildId(), entry.getName());
        } else if (entry.getKind() == EntryKind.ENTRY_KIND_CHILD_ENDED) {
            endedChildCount++;
            String step = stepsByChildId.getOrDefault(entry.getChildId(), "");
            endNumbersByStep.put(step, entry.getNumber());
            wakeStep(step);
        }
    }

    private void wakeStep(String step) {
        List<Runnable> callbacks = callbacksByStep.remove(step);
        if (callbacks != null) {
            callbacks.forEach(Runnable::run);
        }
    }
}
