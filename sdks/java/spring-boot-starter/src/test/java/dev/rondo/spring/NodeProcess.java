package dev.rondo.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rondo.spring.autoconfigure.RondoAutoConfiguration;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.util.FileSystemUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The program $RONDO_BINARY as a node with a temporary data directory. It keeps its URL across a restart. */
final class NodeProcess implements AutoCloseable {
    private final Path directory = Files.createTempDirectory("rondo-node");
    private final String address = "127.0.0.1:" + findFreePort();
    private final List<String> command = new ArrayList<>();
    private Process process;

    NodeProcess(String... flags) throws IOException {
        command.addAll(List.of(System.getenv("RONDO_BINARY"), "serve", "--json", "--data", directory.toString()));
        command.addAll(List.of("--http", address, "--nats", "127.0.0.1:0"));
        command.addAll(List.of(flags));
        start();
    }

    /** Returns a port below the ephemeral range, so that no other socket gets it while its server is stopped. */
    static int findFreePort() throws IOException {
        while (true) {
            int port = ThreadLocalRandom.current().nextInt(10_000, 30_000);
            try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return port;
            } catch (BindException _) {
                // The port is in use.
            }
        }
    }

    void start() throws IOException {
        Path log = directory.resolve("log");
        process = new ProcessBuilder(command).redirectError(log.toFile()).start();
        String readyLine = process.inputReader().readLine();
        assertThat(readyLine).as(Files.readString(log)).contains(address);
    }

    void stop() {
        process.destroyForcibly().onExit().join();
    }

    String getUrl() {
        return "http://" + address;
    }

    String getToken() {
        try {
            return Files.readString(directory.resolve("admin.token")).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String getJdbcUrl() {
        return "jdbc:sqlite:" + directory.resolve("ledger.db") + "?busy_timeout=10000";
    }

    /** Returns a runner whose contexts have the starter's auto-configuration and use this node. */
    ApplicationContextRunner createRunner() {
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RondoAutoConfiguration.class))
                .withPropertyValues(
                        "rondo.url=" + getUrl(), "rondo.token=" + getToken(), "rondo.worker.startup-timeout=30s");
    }

    /** Reads {@code path} from the HTTP API of the default group. */
    JsonNode getJson(String path) throws IOException {
        URLConnection connection =
                URI.create(getUrl() + "/v1/groups/default" + path).toURL().openConnection();
        connection.setRequestProperty("Authorization", "Bearer " + getToken());
        return JsonMapper.shared().readTree(connection.getInputStream());
    }

    @Override
    public void close() throws IOException {
        stop();
        FileSystemUtils.deleteRecursively(directory);
    }
}
