import com.sun.net.httpserver.HttpServer;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import oracle.dbtools.parser.plsql.SyntaxError;

/**
 * Serves the SQL parser of Oracle SQLcl to the Go tests over HTTP. The request body is one statement. The response has
 * status 204 if the statement is valid, and otherwise status 400 and the syntax error. The process exits when its
 * standard input is closed.
 */
public class Parser {
  public static void main(String[] args) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", exchange -> {
      try (exchange) {
        String statement = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
        SyntaxError error = SyntaxError.checkSyntax(statement + ";", new String[] {"sql_statements"});
        exchange.sendResponseHeaders(error == null ? 204 : 400, error == null ? -1 : 0);
        if (error != null) exchange.getResponseBody().write(error.getMessage().getBytes(StandardCharsets.UTF_8));
      }
    });
    server.start();
    System.out.println(server.getAddress().getPort());
    System.in.transferTo(OutputStream.nullOutputStream());
    System.exit(0);
  }
}
