import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.*;
import java.util.concurrent.Executors;

/**
 * Serves H2 in Oracle mode to the Go tests. Each socket is one JDBC connection. The process exits when its standard
 * input is closed.
 *
 * <p>A client first sends the name and the options of its database. A request is a statement and a table of binds. A
 * response is an error code, a message, the number of affected rows, and a table. A table is encoded as its row count,
 * its column count and its values. A value is encoded as a type tag, a length and bytes.
 */
public class Bridge {
  public static void main(String[] args) throws Exception {
    ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    System.out.println(server.getLocalPort());
    new Thread(() -> {
      try {
        System.in.read();
      } catch (IOException ignored) {
        // a read error also means that the tests have ended
      }
      System.exit(0);
    }).start();
    while (true) {
      Socket socket = server.accept();
      new Thread(() -> serveConnection(socket)).start();
    }
  }

  static void serveConnection(Socket socket) {
    try (socket) {
      DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
      DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
      socket.setTcpNoDelay(true);
      // Oracle waits for a row lock without a time limit.
      String url = "jdbc:h2:mem:" + readValue(in) + ";LOCK_TIMEOUT=300000";
      // Statements run on another thread, so that this one can interrupt them when the client disconnects.
      try (Connection db = DriverManager.getConnection(url); var executor = Executors.newSingleThreadExecutor()) {
        try {
          while (true) {
            String sql = (String) readValue(in);
            Object[][] binds = new Object[in.readInt()][in.readInt()];
            for (Object[] row : binds) {
              for (int i = 0; i < row.length; i++) row[i] = readValue(in);
            }
            executor.submit(() -> {
              executeStatement(db, sql, binds, out);
              out.flush();
              return null;
            });
          }
        } finally {
          executor.shutdownNow();
        }
      }
    } catch (IOException | SQLException closed) {
      // the client has closed the connection
    }
  }

  static void executeStatement(Connection db, String sql, Object[][] binds, DataOutputStream out) throws IOException {
    List<Object> values = new ArrayList<>();
    int code = 0, affectedRows = 0, columns = 0;
    String message = "";
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      for (Object[] row : binds) {
        for (int i = 0; i < row.length; i++) statement.setObject(i + 1, row[i]);
        if (!statement.execute()) {
          affectedRows += statement.getUpdateCount();
          continue;
        }
        ResultSet rows = statement.getResultSet();
        columns = rows.getMetaData().getColumnCount();
        while (rows.next()) {
          for (int i = 1; i <= columns; i++) {
            values.add(rows.getMetaData().getColumnType(i) == Types.BLOB ? rows.getBytes(i) : rows.getString(i));
          }
        }
      }
    } catch (SQLException e) {
      code = e.getErrorCode();
      message = e.getMessage();
    }
    out.writeInt(code);
    writeValue(out, message);
    out.writeInt(affectedRows);
    out.writeInt(values.size() / Math.max(1, columns));
    out.writeInt(columns);
    for (Object value : values) writeValue(out, value);
  }

  static Object readValue(DataInputStream in) throws IOException {
    int tag = in.readByte();
    byte[] bytes = in.readNBytes(in.readInt());
    String text = new String(bytes, StandardCharsets.UTF_8);
    return tag == 'n' ? null : tag == 'b' ? bytes : tag == 'i' ? (Object) Long.valueOf(text) : text;
  }

  static void writeValue(DataOutputStream out, Object value) throws IOException {
    byte[] bytes = value instanceof String ? ((String) value).getBytes(StandardCharsets.UTF_8) : (byte[]) value;
    out.writeByte(value == null ? 'n' : value instanceof String ? 's' : 'b');
    out.writeInt(value == null ? 0 : bytes.length);
    if (value != null) out.write(bytes);
  }
}
