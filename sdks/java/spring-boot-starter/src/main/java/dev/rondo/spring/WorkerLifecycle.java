package dev.rondo.spring;

import dev.rondo.Worker;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/**
 * Runs a worker while the application context runs, if there is a handler or a {@link WorkerCustomizer}. It has the
 * last phase, so the worker starts after all other beans, and has drained before any of them stops.
 */
public final class WorkerLifecycle implements SmartLifecycle {
    private static final Log logger = LogFactory.getLog(WorkerLifecycle.class);

    private final Supplier<Worker.Builder> builders;
    private final HandlerRegistry handlers;
    private final List<WorkerCustomizer> customizers;
    private final Duration startupTimeout;
    private volatile @Nullable Worker worker;

    /**
     * Creates a lifecycle that builds a worker from {@code builders} at each start.
     *
     * @param startupTimeout how long {@link #start} waits for the node to accept the worker and its jobs
     */
    public WorkerLifecycle(
            Supplier<Worker.Builder> builders,
            HandlerRegistry handlers,
            List<WorkerCustomizer> customizers,
            Duration startupTimeout) {
        this.builders = builders;
        this.handlers = handlers;
        this.customizers = List.copyOf(customizers);
        this.startupTimeout = startupTimeout;
    }

    /** Returns the worker, from the start until it has drained. */
    public Optional<Worker> findWorker() {
        return Optional.ofNullable(worker);
    }

    /** Returns why the worker has failed, with the methods whose declarations the node has rejected. */
    public Optional<String> findFailure() {
        return findWorker()
                .map(Worker::termination)
                .filter(CompletableFuture::isCompletedExceptionally)
                .map(termination -> describeFailure(termination.exceptionNow()));
    }

    /**
     * Starts the worker. It fails if the node rejects the worker, but not if the node is unavailable. After a later
     * rejection, an application that nothing else keeps alive exits with the status 1.
     */
    @Override
    public void start() {
        if (isRunning() || (handlers.getRegistrations().isEmpty() && customizers.isEmpty())) {
            return;
        }
        Worker.Builder builder = builders.get();
        handlers.getRegistrations().forEach(registration -> registration.customize(builder));
        customizers.forEach(customizer -> customizer.customize(builder));
        Worker starting = builder.build();
        worker = starting;
        try {
            starting.start().get(startupTimeout.toMillis(), TimeUnit.MILLISECONDS);
            logger.info("Rondo worker " + starting.id() + " started");
        } catch (TimeoutException _) {
            logger.warn("Rondo worker " + starting.id() + " has not been accepted by a node within "
                    + startupTimeout.toMillis() + " ms; it keeps trying in the background");
        } catch (ExecutionException e) {
            worker = null;
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            throw new IllegalStateException("The Rondo worker cannot start: " + describeFailure(cause), cause);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        var _ = starting.termination().exceptionally(_ -> {
            findFailure().ifPresent(failure -> logger.error("The Rondo worker has stopped: " + failure));
            FailureExit.scheduleExit(() -> findFailure().isPresent());
            return null;
        });
    }

    // The drain blocks instead of using stop(Runnable). After spring.lifecycle.timeout-per-shutdown-phase, the context
    // would otherwise destroy beans that handlers still use.
    @Override
    public void stop() {
        try {
            findWorker().ifPresent(Worker::close);
        } finally {
            worker = null;
        }
    }

    @Override
    public boolean isRunning() {
        return worker != null;
    }

    private String describeFailure(Throwable failure) {
        return handlers.appendMethodNames(String.valueOf(failure.getMessage()));
    }
}
