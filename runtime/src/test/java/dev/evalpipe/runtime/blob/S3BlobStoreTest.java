package dev.evalpipe.runtime.blob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.net.httpserver.HttpServer;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

class S3BlobStoreTest {
  @Test
  void aStoreThatIsBusyForAMomentFailsNothing() throws IOException {
    AtomicInteger requests = new AtomicInteger();
    List<String> headers = new CopyOnWriteArrayList<>();
    HttpServer busy =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            0,
            "/",
            exchange -> {
              int status = List.of(503, 400, 200).get(requests.getAndIncrement());
              exchange.getRequestBody().readAllBytes();
              headers.addAll(exchange.getRequestHeaders().keySet());
              exchange.sendResponseHeaders(status, 0);
              if (status == 400) {
                exchange
                    .getResponseBody()
                    .write("<Error><Code>RequestTimeout</Code></Error>".getBytes(UTF_8));
              }
              exchange.close();
            });
    busy.start();
    SharedBlobStore store =
        open("http://127.0.0.1:" + busy.getAddress().getPort(), "bucket", "a", "b");
    try {
      assertThat(store.put(new byte[3])).isEqualTo(Sha256.of(new byte[3]));
      assertThat(requests).hasValue(3);
      assertThat(headers)
          .as("headers that some S3-compatible servers reject")
          .noneMatch(name -> name.matches("(?i).*(checksum|trailer|decoded-content|expect).*"));
    } finally {
      busy.stop(0);
    }
    assertThatThrownBy(store::check)
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("cannot be reached");
  }

  @Test
  void aServerThatIsNotS3IsRefused() throws IOException {
    byte[] page = "<html><body>Welcome</body></html>".getBytes(UTF_8);
    HttpServer web =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            0,
            "/",
            exchange -> {
              exchange.sendResponseHeaders(200, page.length);
              exchange.getResponseBody().write(page);
              exchange.close();
            });
    web.start();
    try {
      assertThatThrownBy(
              open("http://127.0.0.1:" + web.getAddress().getPort(), "bucket", "a", "b")::check)
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("does not answer as an S3 server");
    } finally {
      web.stop(0);
    }
  }

  @Test
  void aBadBucketIsRefused() {
    assertThatThrownBy(() -> open("http://127.0.0.1:1", "s3://abc", "a", "b"))
        .hasMessageContaining("bucket must be");
  }

  private static SharedBlobStore open(
      String endpoint, String bucket, String access, String secret) {
    return BlobSettings.open(
        Settings.of(Map.of())
            .with(
                "blobs",
                "s3",
                Map.of(
                    "endpoint",
                    endpoint,
                    "bucket",
                    bucket,
                    "prefix",
                    Tokens.id() + "/",
                    "access_key",
                    access,
                    "secret_key",
                    secret)));
  }

  /** Against the SeaweedFS that {@code .ci/cluster} starts. */
  @Nested
  class OnARealServer {
    private final String endpoint = System.getenv("TEST_S3_ENDPOINT");
    private final String access = System.getenv("TEST_S3_ACCESS_KEY");
    private SharedBlobStore store;

    @BeforeEach
    void connect() {
      assumeTrue(
          endpoint != null || "true".equals(System.getenv("CI")),
          "no S3 server: run eval \"$(.ci/cluster)\"");
      assertThat(endpoint).as("TEST_S3_ENDPOINT").isNotNull();
      store = open(endpoint, "tests", access, System.getenv("TEST_S3_SECRET_KEY"));
      store.check();
    }

    @Test
    void blobsOfEverySizeComeBackAsTheyWentIn() {
      for (int size : new int[] {0, 1, S3BlobStore.PART_BYTES, 2 * S3BlobStore.PART_BYTES + 1}) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);

        String name = store.put(out -> out.write(bytes));

        assertThat(name).isEqualTo(Sha256.of(bytes)).isEqualTo(Sha256.of(store.read(name)));
      }
    }

    @Test
    void aDocumentIsReplacedListedByItsFolderAndNeverTakenForABlob() {
      String key = "runs/caf%C3%A9+1/@1";
      store.putDocument(key, new byte[0]);
      assertThat(store.document(key).orElseThrow()).isEmpty();
      store.putDocument(key, new byte[] {7});
      store.putDocument("runs/other/@1", new byte[0]);

      assertThat(store.document(key).orElseThrow()).containsExactly(7);
      assertThat(store.documents("runs/caf%C3%A9+1/"))
          .extracting(SharedBlobStore.BlobInfo::name)
          .containsExactly(key);
      assertThat(store.list()).isEmpty();
      store.removeDocument(key);
      assertThat(store.document(key)).isEmpty();
      assertThat(store.documents("runs/")).hasSize(1);
    }

    @Test
    void anInterruptedItemCanStillStoreItsLastPayload() {
      Thread.currentThread().interrupt();
      byte[] read = store.read(store.put(out -> out.write(7)));

      assertThat(Thread.interrupted()).isTrue();
      assertThat(read).containsExactly(7);
    }

    @Test
    void aMissingBlobIsNamedAndContentThatFailsLeavesNothing() {
      assertThatThrownBy(() -> store.open("0".repeat(64))).hasMessageContaining("same blob store");
      assertThatThrownBy(
              () ->
                  store.put(
                      out -> {
                        out.write(1);
                        throw new IOException("the source broke");
                      }))
          .hasMessageContaining("the source broke");
      assertThat(store.list()).isEmpty();
    }

    @Test
    void aClientWithoutTheKeysIsRefused() throws Exception {
      assertThatThrownBy(() -> open(endpoint, "tests", access, "not the key").check())
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("403 SignatureDoesNotMatch");
      try (HttpClient anonymous = HttpClient.newHttpClient()) {
        assertThat(
                anonymous
                    .send(
                        HttpRequest.newBuilder(URI.create(endpoint + "/tests")).build(),
                        HttpResponse.BodyHandlers.discarding())
                    .statusCode())
            .isEqualTo(403);
      }
    }

    @Test
    void aListingGoesPastOnePageAndOnlyOldBlobsAreRemoved() {
      Instant before = Instant.now().minusSeconds(60);
      List<String> names =
          IntStream.range(0, 1010)
              .parallel()
              .mapToObj(n -> store.put(Integer.toString(n).getBytes(UTF_8)))
              .toList();

      assertThat(store.list())
          .extracting(SharedBlobStore.BlobInfo::name)
          .containsExactlyInAnyOrderElementsOf(names);
      assertThat(store.removeIfBefore(names.getFirst(), before)).isFalse();
      assertThat(store.removeIfBefore(names.getFirst(), Instant.now().plusSeconds(60))).isTrue();
      assertThat(store.list()).hasSize(names.size() - 1);
    }
  }
}
