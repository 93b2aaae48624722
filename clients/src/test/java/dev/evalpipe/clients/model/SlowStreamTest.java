package dev.evalpipe.clients.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Streams whose tokens come one by one, for long enough that reading pauses. */
class SlowStreamTest {
  private static final int TOKENS = 200;

  private final AtomicInteger calls = new AtomicInteger();

  @Test
  void everyTokenArrivesAndAStreamThatBreaksOffIsRepeated(@TempDir Path directory)
      throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0, "/", this::reply);
    server.start();
    try {
      String url = "http://127.0.0.1:" + server.getAddress().getPort();
      TestModels models = new TestModels(directory, "{}", Map.of("OPENAI_BASE_URL", url));
      String whole =
          IntStream.range(0, TOKENS).mapToObj(i -> i + " ").collect(Collectors.joining());

      assertThat(TestModels.many(models.model("openai"), 2, 1)).containsExactly(whole, whole);
      assertThat(calls).hasValue(3);
    } finally {
      server.stop(0);
    }
  }

  /** The second reply loses its connection before its end. */
  private void reply(HttpExchange exchange) throws IOException {
    exchange.getRequestBody().readAllBytes();
    exchange.sendResponseHeaders(200, 0);
    OutputStream out = exchange.getResponseBody();
    for (int i = 0; i < TOKENS; i++) {
      send(out, "{\"choices\":[{\"delta\":{\"content\":\"" + i + " \"}}]}");
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(3));
    }
    if (calls.incrementAndGet() == 2) {
      throw new IOException("the connection is dropped");
    }
    send(out, "{\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}");
    send(out, "[DONE]");
    exchange.close();
  }

  private static void send(OutputStream out, String data) throws IOException {
    out.write(("data: " + data + "\n\n").getBytes(UTF_8));
    out.flush();
  }
}
