package dev.rondo.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rondo.Interceptor;
import dev.rondo.RetryScheduledException;
import dev.rondo.Rondo;
import dev.rondo.RondoFunction;
import dev.rondo.Scene;
import dev.rondo.Worker;
import dev.rondo.spring.autoconfigure.RondoBuilderCustomizer;
import dev.rondo.spring.autoconfigure.RondoHealthIndicator;
import dev.rondo.spring.autoconfigure.RondoProperties;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.jdbc.core.JdbcTemplate;
import tools.jackson.databind.json.JsonMapper;

class AutoConfigurationTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final RondoFunction<String, String> GREET = RondoFunction.of("greet", String.class, String.class);

    @AutoClose
    static NodeProcess node;

    static class Greeter {
        @RondoHandler(name = "greet", settings = "${greet.settings:}")
        String greet(String name) {
            return "hello " + name;
        }

        @RetryScene(name = "fail", strategy = Scene.Strategy.REMOTE)
        void fail() throws IOException {
            throw new IOException("refused");
        }
    }

    static class BlockingHandler implements DisposableBean {
        final CountDownLatch started = new CountDownLatch(1);
        final CountDownLatch released = new CountDownLatch(1);
        volatile boolean isDestroyed;

        @RondoHandler("block")
        boolean block() throws InterruptedException {
            started.countDown();
            released.await();
            return isDestroyed;
        }

        @Override
        public void destroy() {
            isDestroyed = true;
        }
    }

    static class InvalidCronJob {
        @RondoJob(name = "invalid-cron", cron = "0 25 * * *")
        void run() {}
    }

    static class RenamedJob {
        @RondoJob(name = "original", settings = "name: other")
        void run() {}
    }

    @BeforeAll
    static void startNode() throws IOException {
        node = new NodeProcess();
    }

    @Test
    void disabledStarterLeavesMethodsUnchanged() {
        node.createRunner()
                .withPropertyValues("rondo.enabled=false")
                .withBean(Greeter.class)
                .run(context -> {
                    assertThat(context).doesNotHaveBean(Rondo.class);
                    assertThatThrownBy(context.getBean(Greeter.class)::fail).isInstanceOf(IOException.class);
                });
    }

    @Test
    void sceneReportsWithoutWorker() {
        node.createRunner()
                .withPropertyValues("rondo.worker.enabled=false")
                .withBean(Greeter.class)
                .run(context -> {
                    assertThat(context).doesNotHaveBean(WorkerLifecycle.class);
                    assertThatThrownBy(context.getBean(Greeter.class)::fail)
                            .isInstanceOf(RetryScheduledException.class);
                    assertThat(context.getBean(RondoHealthIndicator.class)
                                    .health()
                                    .getStatus())
                            .isEqualTo(Status.UP);
                });
    }

    @Test
    void startsWithoutOptionalDependenciesAndHandlers() {
        node.createRunner()
                .withClassLoader(new FilteredClassLoader(JdbcTemplate.class, HealthIndicator.class))
                .withBean(RondoBuilderCustomizer.class, () -> client -> client.group("customized"))
                .run(context -> {
                    assertThat(context).doesNotHaveBean(RondoHealthIndicator.class);
                    assertThat(context.getBean(WorkerLifecycle.class).findWorker())
                            .isEmpty();
                    assertThat(context.getBean(Rondo.class).group()).isEqualTo("customized");
                    assertThat(context.getBean(RondoProperties.class).toString())
                            .doesNotContain(node.getToken());
                });
    }

    @Test
    void usesClientAndInterceptorOfApplication() {
        Rondo client = Rondo.builder().url(node.getUrl()).token(node.getToken()).build();
        node.createRunner()
                .withBean("client", Rondo.class, () -> client)
                .withBean(Interceptor.class, () -> (_, next) -> next.call() + "!")
                .withBean(Greeter.class)
                .run(context -> {
                    assertThat(context).getBean(Rondo.class).isSameAs(client);
                    assertThat(client.submit(GREET, "Ada").await()).isEqualTo("hello Ada!");
                });
    }

    @Test
    void unknownPropertyFailsStartup() {
        node.createRunner()
                .withPropertyValues("rondo.worker.concurency=1")
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining("rondo.worker.concurency"));
    }

    @Test
    void jobThatNodeRejectsFailsStartup() {
        node.createRunner()
                .withBean(InvalidCronJob.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .cause()
                        .hasMessageContainingAll("invalid-cron", InvalidCronJob.class.getName() + ".run"));
    }

    @Test
    void rejectedFunctionSettingNamesMethod() {
        node.createRunner()
                .withPropertyValues("greet.settings=timout: 5s")
                .withBean(Greeter.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .cause()
                        .hasMessageContainingAll("timout", Greeter.class.getName() + ".greet"));
    }

    @Test
    void nameInSettingsFailsStartup() {
        node.createRunner()
                .withBean(RenamedJob.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .cause()
                        .hasMessageContainingAll("must not contain the key name", RenamedJob.class.getName()));
    }

    @Test
    void healthExplainsRejectionAfterStartup() throws IOException {
        try (var restarted = new NodeProcess()) {
            restarted.stop();
            restarted
                    .createRunner()
                    .withPropertyValues("rondo.worker.startup-timeout=1ms")
                    .withBean(InvalidCronJob.class)
                    .run(context -> {
                        var indicator = context.getBean(RondoHealthIndicator.class);

                        restarted.start();

                        await().atMost(TIMEOUT)
                                .untilAsserted(() -> assertThat(
                                                indicator.health().getDetails().get("error"))
                                        .asString()
                                        .contains("0 25 * * *", InvalidCronJob.class.getName() + ".run"));
                        assertThat(indicator.health().getStatus()).isEqualTo(Status.DOWN);
                    });
        }
    }

    @Test
    void startsWhileNodeIsDownAndRecovers() throws IOException {
        try (var restarted = new NodeProcess()) {
            restarted.stop();
            restarted
                    .createRunner()
                    .withPropertyValues("rondo.worker.startup-timeout=1ms")
                    .withBean(Greeter.class)
                    .run(context -> {
                        var indicator = context.getBean(RondoHealthIndicator.class);
                        assertThat(indicator.health().getStatus()).isEqualTo(Status.DOWN);

                        restarted.start();

                        await().atMost(TIMEOUT)
                                .until(() -> indicator.health().getStatus().equals(Status.UP));
                        assertThat(context.getBean(Rondo.class)
                                        .submit(GREET, "Ada")
                                        .await())
                                .isEqualTo("hello Ada");
                    });
        }
    }

    @Test
    void restartedContextHasNewWorker() {
        node.createRunner().withBean(Greeter.class).run(context -> {
            Worker first = context.getBean(WorkerLifecycle.class).findWorker().orElseThrow();

            context.stop();
            context.start();

            assertThat(first.state()).isEqualTo(Worker.State.STOPPED);
            assertThat(context.getBean(Rondo.class).submit(GREET, "Ada").await())
                    .isEqualTo("hello Ada");
        });
    }

    @Test
    void drainsBeforeBeansAreDestroyed() {
        // The handler's bean is created after the client, so it is destroyed before closing the client drains.
        node.createRunner()
                .withBean("blocking", BlockingHandler.class, BlockingHandler::new, bean -> bean.setDependsOn("rondo"))
                .run(context -> {
                    BlockingHandler handler = context.getBean(BlockingHandler.class);
                    Worker worker =
                            context.getBean(WorkerLifecycle.class).findWorker().orElseThrow();
                    var task =
                            context.getBean(Rondo.class).submit(RondoFunction.of("block", Void.class, Boolean.class));
                    handler.started.await();

                    var closing = CompletableFuture.runAsync(context::close);
                    await().atMost(TIMEOUT).until(() -> worker.state() == Worker.State.DRAINING);
                    handler.released.countDown();
                    closing.get();

                    assertThat(handler.isDestroyed).isTrue();
                    assertThat(node.getJson("/tasks/" + task.id()).path("result"))
                            .hasToString("false");
                });
    }

    @Test
    void metadataDescribesEveryProperty() {
        var properties = JsonMapper.shared()
                .readTree(Path.of("target/classes/META-INF/spring-configuration-metadata.json"))
                .path("properties");

        assertThat(properties)
                .allSatisfy(property -> assertThat(property.has("description"))
                        .as("%s", property)
                        .isTrue())
                .map(property -> property.path("name").asString())
                .contains("rondo.url", "rondo.worker.drain-timeout", "management.health.rondo.enabled");
    }
}
