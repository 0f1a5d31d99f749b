package dev.rondo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** Tests what the conformance suite does not reach, because it is particular to Java or to this API. */
@SuppressWarnings("NullAway.Init")
class ClientTest {
    private static TestNode node;
    private static Rondo rondo;

    @BeforeAll
    static void startNode(@TempDir Path directory) throws Exception {
        node = new TestNode(directory).start();
        rondo = node.newClient().connect();
    }

    @AfterAll
    static void stopNode() {
        rondo.close();
        node.close();
    }

    private static RondoFunction<Void, String> defineFunction(String name) {
        return RondoFunction.of(name, Void.class, String.class);
    }

    @Test
    void catchingExceptionDoesNotDefeatSuspension() throws InterruptedException {
        var function = defineFunction("catches");
        rondo.newWorker()
                .handle(function, (_, task) -> {
                    try {
                        task.awaitSignal("resume", String.class);
                    } catch (Exception e) {
                        task.step("handle-failure", () -> {});
                        throw new PermanentException(e);
                    }
                    return "attempt " + task.info().attempt();
                })
                .intercept((_, next) -> "(" + next.call() + ")")
                .intercept((_, next) -> "[" + next.call() + "]")
                .start();
        Task<String> task = rondo.submit(function);
        while (Set.of(TaskState.READY, TaskState.RUNNING).contains(task.status().state())) {
            Thread.sleep(20);
        }
        task.signal("resume", "");
        assertThat(task.await()).isEqualTo("([attempt 2])");
    }

    @Test
    void leaseIsRenewedWhileHandlersOccupyEveryCarrier() {
        var function = defineFunction("spins")
                .withSettings(Settings.builder().lease(Duration.ofSeconds(3)).build());
        int carrierCount = Runtime.getRuntime().availableProcessors();
        var allStarted = new CountDownLatch(carrierCount);
        rondo.newWorker()
                .concurrency(carrierCount)
                .handle(function, (_, task) -> {
                    allStarted.countDown();
                    allStarted.await();
                    for (long startedAt = System.nanoTime(); System.nanoTime() - startedAt < 4_000_000_000L; ) {
                        task.throwIfCancelled();
                        task.reportProgress(1, "spinning");
                    }
                    return "attempt " + task.info().attempt();
                })
                .start();
        List<Task<String>> tasks = rondo.submitAll(function, Collections.nCopies(carrierCount, null));
        assertThat(tasks).extracting(Task::await).containsOnly("attempt 1");
    }

    @Test
    void awaitEndsAtTimeoutOrInterrupt() {
        Task<String> task = rondo.submit(defineFunction("unhandled"));
        assertThatThrownBy(() -> task.await(Duration.ofMillis(10))).isInstanceOf(TimeoutException.class);

        Thread.currentThread().interrupt();
        assertThatThrownBy(task::await)
                .isInstanceOfSatisfying(
                        RondoException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.INTERRUPTED));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(task.status().state()).isEqualTo(TaskState.READY);
    }

    @Test
    void mapperAppliesToPayloadsAndJobArgumentsButNotToCallbackKeys() throws InterruptedException {
        record Order(long orderId) {}
        var mapper = JsonMapper.builder()
                .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
                .build();
        var callback = RondoFunction.ofCallback("mapped-ended", Order.class);
        var function = RondoFunction.of("mapped", Order.class, Void.class);
        var job = Job.builder("mapped-job", function).args(new Order(7)).build();
        var untyped = RondoFunction.of("mapped", JsonNode.class, String.class)
                .withSettings(Settings.builder().callback(callback.name()).build());
        var ends = new LinkedBlockingQueue<Ended<Order>>();
        try (Rondo client = node.newClient().jsonMapper(mapper).connect()) {
            client.newWorker()
                    .handle(untyped, (payload, _) -> payload.toString())
                    .handleVoid(callback, (ended, _) -> ends.add(ended))
                    .declare(job)
                    .start();
            String taskId = client.submit(function, new Order(8)).id();
            assertThat(ends.take()).extracting(Ended::taskId, Ended::args).containsExactly(taskId, new Order(8));
            assertThat(client.trigger(Job.builder(job.name(), untyped).build()).await())
                    .containsExactly("{\"order_id\":7}");
        }
    }

    @Test
    void jobIsPausedRetriedAndDeleted() {
        var function = defineFunction("报表.v1");
        Job<Void, String> job = Job.builder("报表.daily", function)
                .cron("0 2 29 2 *")
                .timeZone(ZoneOffset.ofHours(8))
                .build();
        rondo.newWorker()
                .handle(function, (_, task) -> {
                    if (task.info().attempt() == 1) {
                        throw new IOException("disk offline");
                    }
                    return "done";
                })
                .declare(job)
                .start();
        rondo.pause(job);
        rondo.resume(job);
        rondo.pause(function);
        Batch<String> batch = rondo.trigger(job);
        assertThatThrownBy(() -> rondo.delete(job)).isInstanceOf(RondoException.class);
        rondo.resume(function);
        assertThatThrownBy(batch::await).isInstanceOf(BatchFailedException.class);
        assertThat(batch.status().deadCount()).isOne();

        batch.retry();
        assertThat(batch.await()).containsExactly("done");
        rondo.forceDelete(job);
        rondo.delete(job);
        assertThatThrownBy(() -> rondo.trigger(job))
                .isInstanceOfSatisfying(
                        RondoException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NOT_FOUND));
    }

    @Test
    void errorHasStackOfHandlerAndSurvivesLoneSurrogate() {
        var function = defineFunction("throws")
                .withSettings(Settings.builder().maxAttempts(1).build());
        rondo.newWorker()
                .handle(function, (_, _) -> {
                    throw new AssertionError("broken \uD800 text");
                })
                .start();
        assertThatThrownBy(() -> rondo.submit(function).await())
                .isInstanceOf(TaskFailedException.class)
                .hasMessageContainingAll("java.lang.AssertionError: broken ? text", "at dev.rondo.ClientTest.lambda")
                .hasMessageNotContaining("dev.rondo.internal");
    }

    @Test
    void sceneReportsFailureOfInterruptedCaller() {
        var scene = Scene.builder("interrupted", String.class, String.class, _ -> {
                    throw new InterruptedException();
                })
                .retryOn(IOException.class)
                .build();
        assertThatThrownBy(() -> scene.call(rondo, "input")).isInstanceOf(RetryScheduledException.class);
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void secondHandlerForFunctionIsRejected() {
        Worker.Builder worker = rondo.newWorker().handle(defineFunction("twice"), (_, _) -> "first");
        assertThatThrownBy(() -> worker.handle(defineFunction("twice"), (_, _) -> "second"))
                .hasMessage("the worker already has a handler for function twice");
    }
}
