package dev.rondo.spring;

import java.util.List;
import java.util.function.BooleanSupplier;

/** Replaces the status 0, with which the JVM exits after its last non-daemon thread has ended, with the status 1. */
final class FailureExit {
    private static final String THREAD_NAME = "rondo-exit";
    /** The launcher's thread, which itself waits for the other non-daemon threads. */
    private static final String LAUNCHER_THREAD_NAME = "DestroyJavaVM";

    private FailureExit() {}

    /** Exits with the status 1 when no other thread keeps the JVM alive, if {@code hasFailed} is true at that time. */
    static void scheduleExit(BooleanSupplier hasFailed) {
        Thread.ofPlatform().name(THREAD_NAME).daemon(false).start(() -> {
            try {
                for (var threads = listApplicationThreads(); !threads.isEmpty(); threads = listApplicationThreads()) {
                    threads.getFirst().join();
                }
            } catch (InterruptedException _) {
                return;
            }
            if (hasFailed.getAsBoolean()) {
                System.exit(1);
            }
        });
    }

    private static List<Thread> listApplicationThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !thread.isDaemon())
                .filter(thread -> !thread.getName().equals(THREAD_NAME))
                .filter(thread -> !thread.getName().startsWith(LAUNCHER_THREAD_NAME))
                .toList();
    }
}
