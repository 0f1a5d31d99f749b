package dev.rondo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadmeTest {
    /** Declares what the snippets refer to. Each snippet becomes the body of a method that main calls. */
    private static final String FIXTURE = """
            import static org.assertj.core.api.Assertions.assertThat;
            import dev.rondo.*;
            import dev.rondo.testing.*;

            record Order(long id) {}
            record Receipt(long id) {}
            record Parcel(String id) {}
            static class Bank {
                Receipt charge(Order order) throws IOException { return new Receipt(order.id()); }
                void refund(Receipt receipt) {}
            }
            RondoFunction<Order, Receipt> CHARGE = RondoFunction.of("charge", Order.class, Receipt.class);
            RondoFunction<Order, Parcel> SHIP = RondoFunction.of("ship", Order.class, Parcel.class);
            RondoFunction<Order, Parcel> FULFIL = RondoFunction.of("fulfil", Order.class, Parcel.class);
            org.slf4j.Logger log = org.slf4j.LoggerFactory.getLogger("readme");
            Bank bank = new Bank();
            Order order = new Order(7);
            List<Order> orders = List.of(order);
            Handler<Order, Parcel> fulfilHandler;
            java.sql.Connection connection;
            Rondo rondo = Rondo.connect();
            """;

    @Test
    void examplesRun(@TempDir Path directory) throws Exception {
        List<String> snippets = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("../README.md")))
                .results()
                .map(match -> match.group(1))
                .toList();
        try (TestNode node = new TestNode(directory).start()) {
            assertThat(runSource(node, directory.resolve("Greeter.java"), snippets.getFirst()))
                    .isEqualTo("Hello, Ada!\n");
            assertThat(runSource(
                            node,
                            directory.resolve("Snippets.java"),
                            combineSnippets(snippets.subList(1, snippets.size()))))
                    .isEqualTo("49500\n");
        }
    }

    /** Snippets that would wait for a minute, for a database or for SIGTERM are only compiled. */
    private static String combineSnippets(List<String> snippets) {
        var source = new StringBuilder(FIXTURE);
        var calls = new StringBuilder();
        for (int i = 0; i < snippets.size(); i++) {
            String snippet = snippets.get(i)
                    .replace("> fulfil = (", "> fulfil = fulfilHandler = (")
                    .replaceFirst("long total = .*", "$0 IO.println(total);");
            source.append("void runSnippet%d() throws Exception {%n%s}%n".formatted(i, snippet));
            if (Stream.of(".delay(", "connection.", "runUntilShutdown").noneMatch(snippet::contains)) {
                calls.append("runSnippet%d();".formatted(i));
            }
        }
        return source + "void main() throws Exception { try (var _ = rondo) {" + calls + "} }";
    }

    private static String runSource(TestNode node, Path file, String source) throws IOException, InterruptedException {
        Files.writeString(file, source);
        Path errors = file.resolveSibling("stderr.log");
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        var command = new ProcessBuilder(
                java, "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"), file.toString());
        command.redirectError(errors.toFile()).environment().putAll(node.getEnvironment());
        Process process = command.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(Files.readString(errors)).isZero();
        return output;
    }
}
