package dev.rondo.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.rondo.Ended;
import dev.rondo.RetryScheduledException;
import dev.rondo.Rondo;
import dev.rondo.RondoFunction;
import dev.rondo.Scene;
import dev.rondo.TaskContext;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import tools.jackson.databind.JsonNode;

@SpringBootTest
class RetrySceneTest {
    private static final String NO_BACKOFF = "{fixed: 1ms}";
    private static final AtomicInteger attemptCount = new AtomicInteger();
    private static final BlockingQueue<Ended<Payment>> outcomes = new LinkedBlockingQueue<>();
    private static final BlockingQueue<List<Object>> remoteArguments = new LinkedBlockingQueue<>();

    @Autowired
    Scenes scenes;

    @Autowired
    OuterScene outer;

    @Autowired
    Rondo rondo;

    @Autowired
    NodeProcess node;

    record Payment(long orderId, @Nullable String note) {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
    @JsonSubTypes(@JsonSubTypes.Type(Card.class))
    interface Instrument {}

    record Card(String number) implements Instrument {}

    /** A result that Jackson cannot encode. */
    record Session() {
        @SuppressWarnings("DoNotCallSuggester")
        public String getState() {
            throw new IllegalStateException("closed");
        }
    }

    static class Scenes {
        @RetryScene(
                name = "local",
                strategy = Scene.Strategy.LOCAL,
                localDelay = "1ms",
                includes = IOException.class,
                excludes = FileNotFoundException.class)
        <T> T callLocally(Callable<T> body) throws Exception {
            attemptCount.incrementAndGet();
            return body.call();
        }

        @RetryScene(name = "future", strategy = Scene.Strategy.LOCAL, localDelay = "1ms")
        CompletableFuture<String> failUntil(int firstSuccess) {
            return attemptCount.incrementAndGet() < firstSuccess
                    ? CompletableFuture.failedFuture(new IOException("refused"))
                    : CompletableFuture.completedFuture("done");
        }

        @RetryScene(
                name = "notify",
                localAttempts = "2",
                localDelay = "1ms",
                independent = true,
                maxAttempts = "3",
                backoff = NO_BACKOFF,
                bizNo = "#payment.note",
                callback = "notify-ended")
        void notifyShop(Payment payment) throws IOException {
            attemptCount.incrementAndGet();
            throw new IOException("refused");
        }

        @RondoCallback("notify-ended")
        void recordOutcome(Ended<Payment> ended) {
            outcomes.add(ended);
        }

        @RetryScene(
                name = "deduplicated",
                strategy = Scene.Strategy.REMOTE,
                backoff = "{fixed: 1h}",
                idempotentId = "#shop + '/' + #p1.orderId",
                bizNo = "#payment.note.strip()")
        void failAlways(String shop, Payment payment) {
            throw new IllegalStateException("refused");
        }

        @RetryScene(name = "arguments", strategy = Scene.Strategy.REMOTE, backoff = NO_BACKOFF)
        Map<String, Long> recordArguments(
                long id,
                Map<String, List<Payment>> payments,
                List<Instrument> instruments,
                Instrument instrument,
                BigDecimal amount,
                Instant time,
                Optional<String> memo,
                @Nullable String absent,
                byte[] data,
                int... counts)
                throws IOException {
            failUnlessRemote();
            remoteArguments.add(
                    Arrays.asList(id, payments, instruments, instrument, amount, time, memo, absent, data, counts));
            return Map.of("id", id);
        }

        @RetryScene(name = "no-arguments", strategy = Scene.Strategy.REMOTE, backoff = NO_BACKOFF)
        Session openSession() throws IOException {
            attemptCount.incrementAndGet();
            failUnlessRemote();
            return new Session();
        }

        private static void failUnlessRemote() throws IOException {
            if (TaskContext.find().isEmpty()) {
                throw new IOException("refused");
            }
        }
    }

    static class OuterScene {
        @RetryScene(name = "outer", strategy = Scene.Strategy.LOCAL, localAttempts = "2", localDelay = "1ms")
        void call(Callable<?> body) throws Exception {
            body.call();
        }
    }

    @BeforeEach
    void resetAttemptCount() {
        attemptCount.set(0);
    }

    @Test
    void retriesLocallyOnCallingThread() throws Exception {
        Thread thread = scenes.callLocally(
                () -> attemptCount.get() < 3 ? throwException(new IOException()) : Thread.currentThread());

        assertThat(thread).isSameAs(Thread.currentThread());
        assertThat(attemptCount).hasValue(3);
    }

    @Test
    void rethrowsCheckedExceptionAfterLastLocalAttempt() {
        assertAttemptCount(new IOException(), 3);
    }

    @Test
    void doesNotRetryExcludedException() {
        assertAttemptCount(new FileNotFoundException(), 1);
    }

    @Test
    void doesNotRetryExceptionThatIsNotIncluded() {
        assertAttemptCount(new IllegalStateException(), 1);
    }

    @Test
    void retriesFailedFuture() {
        assertThat(scenes.failUntil(3)).isCompletedWithValue("done");
        assertThat(scenes.failUntil(100).exceptionNow()).isInstanceOf(IOException.class);
    }

    @Test
    void nestedSceneMakesOneAttemptPerOuterAttempt() {
        assertThatThrownBy(() -> outer.call(() -> scenes.callLocally(() -> throwException(new IOException()))))
                .isInstanceOf(IOException.class);
        assertThat(attemptCount).hasValue(2);
    }

    @Test
    void retriesOnWorkerAndCallsCallbackWithoutEvaluatingPayload() throws InterruptedException {
        var payment = new Payment(7, "#{1 + 1} ${test.shard-count}");

        assertThat(catchRetryScheduled(() -> scenes.notifyShop(payment))).hasCauseInstanceOf(IOException.class);

        assertThat(outcomes.take())
                .extracting(Ended::outcome, Ended::args, Ended::bizNo)
                .containsExactly("dead", payment, payment.note());
        assertThat(attemptCount).hasValue(2 + 3);
    }

    @Test
    void deduplicatesByIdempotentIdAndSurvivesFailingExpression() throws IOException {
        var first = catchRetryScheduled(() -> scenes.failAlways("north", new Payment(7, null)));
        var sameOrder = catchRetryScheduled(() -> scenes.failAlways("north", new Payment(7, "again")));
        var otherShop = catchRetryScheduled(() -> scenes.failAlways("south", new Payment(7, "")));

        assertThat(sameOrder.taskId()).isEqualTo(first.taskId()).isNotEqualTo(otherShop.taskId());
        JsonNode task = node.getJson("/tasks/" + first.taskId());
        assertThat(task.path("idempotentId").asString()).isEqualTo("north/7");
        assertThat(task.path("payload").propertyNames()).containsExactlyInAnyOrder("shop", "payment");
        assertThat(task.at("/payload/payment/order_id").asInt()).isEqualTo(7);
    }

    @Test
    void restoresArgumentsOfGenericAndPolymorphicTypes() throws InterruptedException {
        var payments = Map.of("north", List.of(new Payment(Long.MIN_VALUE, "é")));
        Instrument card = new Card("4242");
        var amount = new BigDecimal("1234567890.12345678901234567890");
        var time = Instant.parse("2030-01-31T09:00:00.123456789Z");
        byte[] data = {0, -1};

        String taskId = catchRetryScheduled(() -> scenes.recordArguments(
                        Long.MAX_VALUE,
                        payments,
                        List.of(card),
                        card,
                        amount,
                        time,
                        Optional.empty(),
                        null,
                        data,
                        1,
                        2))
                .taskId();

        assertThat(awaitResult("arguments", taskId)).isEqualTo(Map.of("id", Long.MAX_VALUE));
        assertThat(remoteArguments.take())
                .containsExactly(
                        Long.MAX_VALUE,
                        payments,
                        List.of(card),
                        card,
                        amount,
                        time,
                        Optional.empty(),
                        null,
                        data,
                        new int[] {1, 2});
    }

    @Test
    void payloadWithoutArgumentIsUndecodable() {
        var task = rondo.submit(RondoFunction.of("arguments", Object.class, Void.class), Map.of("id", 1));

        assertThatThrownBy(task::await).hasMessageContaining("the payload has the keys [id], expected [id, payments");
    }

    @Test
    void resultThatCannotBeEncodedDoesNotFailTask() throws IOException {
        String taskId = catchRetryScheduled(scenes::openSession).taskId();

        assertThat(node.getJson("/tasks/" + taskId + "?wait=30s").path("state").asString())
                .isEqualTo("succeeded");
        assertThat(attemptCount).hasValue(2);
    }

    private void assertAttemptCount(Exception failure, int expected) {
        assertThatThrownBy(() -> scenes.callLocally(() -> throwException(failure)))
                .isSameAs(failure);
        assertThat(attemptCount).hasValue(expected);
    }

    private Object awaitResult(String scene, String taskId) {
        return rondo.task(RondoFunction.of(scene, Void.class, Object.class), taskId)
                .await();
    }

    private static RetryScheduledException catchRetryScheduled(ThrowingCallable call) {
        return catchThrowableOfType(RetryScheduledException.class, call);
    }

    private static Thread throwException(Exception exception) throws Exception {
        throw exception;
    }
}
