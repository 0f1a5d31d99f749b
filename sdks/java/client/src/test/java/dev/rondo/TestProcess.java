package dev.rondo;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;

/** A server that a test has started, with its output in a file. */
final class TestProcess implements AutoCloseable {
    private final Process process;
    private final Path log;

    TestProcess(List<String> command, Path log) throws IOException {
        this.log = log;
        process = new ProcessBuilder(command)
                .directory(log.resolveSibling(".").toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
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

    /** Polls until {@code probe} does not throw, and fails if the process exits first. */
    void waitUntilReady(Callable<? extends AutoCloseable> probe) throws Exception {
        while (true) {
            try {
                probe.call().close();
                return;
            } catch (RondoException | SQLException e) {
                if (process.waitFor(Duration.ofMillis(50))) {
                    throw new AssertionError("the server has exited:\n" + Files.readString(log), e);
                }
            }
        }
    }

    void waitForSuccess() throws IOException, InterruptedException {
        assertThat(process.waitFor()).as(Files.readString(log)).isZero();
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }
}
