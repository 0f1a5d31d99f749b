package dev.rondo.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rondo.spring.RondoHandler;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import tools.jackson.databind.json.JsonMapper;

/** Runs the sample, and the first example of the starter's manual, as processes beside a node. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ApplicationProcessTest {
    private static final String CLASS_PATH = System.getProperty("java.class.path");

    private final List<Process> processes = new ArrayList<>();
    private Process node;
    private String nodeUrl;

    @TempDir
    Path directory;

    @BeforeEach
    void startNode() throws IOException {
        node = startProcess(new ProcessBuilder(
                        System.getenv("RONDO_BINARY"), "serve", "--json", "--http=127.0.0.1:0", "--nats=127.0.0.1:0")
                .redirectError(ProcessBuilder.Redirect.DISCARD));
        nodeUrl = JsonMapper.shared()
                .readTree(node.inputReader().readLine())
                .path("url")
                .asString();
    }

    @AfterEach
    void stopProcesses() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }

    @Test
    void sampleRunsShardsAndRetriesAfterMainReturnsAndStopsOnSigterm() throws Exception {
        Process sample = startJava(CLASS_PATH, SampleApplication.class.getName());

        awaitOutput(
                sample,
                "Shard 0 of 3 settled the accounts [3, 6, 9]",
                "Shard 1 of 3 settled the accounts [1, 4, 7, 10]",
                "Shard 2 of 3 settled the accounts [2, 5, 8]",
                "will retry it",
                "Notification of order 7 succeeded after 2 attempts on workers");
        sample.toHandle().destroy();

        assertThat(sample.waitFor(30, TimeUnit.SECONDS)).isTrue();
        assertThat(sample.inputReader().lines()).noneMatch(line -> line.contains("ERROR") || line.contains("WARN"));
    }

    @Test
    void firstExampleOfManualRuns() throws IOException {
        String manual = Files.readString(Path.of("../spring-boot-starter/README.md"));
        Path source = Files.writeString(directory.resolve("Shop.java"), extractBlock(manual, "java"));
        Path classes = directory.resolve("classes");
        String[] options = {"-parameters", "-cp", CLASS_PATH, "-d", classes.toString(), source.toString()};
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, options))
                .isZero();

        Process example = startJava(classes + File.pathSeparator + CLASS_PATH, "shop.Shop");

        awaitOutput(example, extractBlock(manual, "text").split("\n"));
    }

    @Test
    void workerOnlyApplicationExitsWithStatus1AfterLateRejection() throws Exception {
        signalNode("STOP"); // otherwise the rejection could arrive during startup
        Process application = startJava(CLASS_PATH, RejectedApplication.class.getName());

        awaitOutput(application, "Started ApplicationProcessTest.RejectedApplication");
        signalNode("CONT");
        awaitOutput(application, "The Rondo worker has stopped");

        assertThat(application.waitFor()).isOne();
    }

    private void signalNode(String signal) throws IOException, InterruptedException {
        Process kill = new ProcessBuilder("sh", "-c", "kill -s " + signal + " " + node.pid()).start();
        assertThat(kill.waitFor()).isZero();
    }

    private static String extractBlock(String markdown, String language) {
        return markdown.split("```" + language + "\n", 2)[1].split("```", 2)[0];
    }

    private Process startJava(String classPath, String mainClass) throws IOException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return startProcess(new ProcessBuilder(
                        java, "-XX:TieredStopAtLevel=1", "-cp", classPath, mainClass, "--rondo.url=" + nodeUrl)
                .redirectErrorStream(true));
    }

    private Process startProcess(ProcessBuilder builder) throws IOException {
        builder.environment().keySet().removeIf(name -> name.startsWith("RONDO_"));
        builder.environment().put("RONDO_DATA", directory.resolve("data").toString()); // has the admin token
        processes.add(builder.start());
        return processes.getLast();
    }

    private static void awaitOutput(Process process, String... expected) throws IOException {
        var output = new StringBuilder();
        while (!Stream.of(expected).allMatch(output.toString()::contains)) {
            String line = process.inputReader().readLine();
            assertThat(line)
                    .as("the process has ended after this output:%n%s", output)
                    .isNotNull();
            output.append(line).append('\n');
        }
    }

    /** Startup does not wait for the node, which rejects the token. */
    @EnableAutoConfiguration
    public static class RejectedApplication {
        public static void main(String[] args) {
            SpringApplication.run(
                    RejectedApplication.class, args[0], "--rondo.token=unknown", "--rondo.worker.startup-timeout=0ms");
        }

        @RondoHandler("ignore")
        public void ignoreTask() {}
    }
}
