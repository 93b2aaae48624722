package dev.evalpipe.runtime.blob;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;

/**
 * Signed requests to one bucket. A server that is down or busy is asked again for a while, so its
 * restart fails no item. An interrupt does not cut a request short: a stopping run interrupts its
 * items, whose last payloads must still be stored.
 */
final class S3Bucket {
  private static final Duration REQUEST_TIME = Duration.ofMinutes(2);
  private static final long LONGEST_PAUSE_MILLIS = 2000;
  private static final List<String> PASSING =
      List.of("RequestTimeout", "InternalError", "SlowDown");

  private final S3Settings settings;
  private final Duration patience;
  private final AwsCredentialsIdentity identity;
  private final AwsV4HttpSigner signer = AwsV4HttpSigner.create();
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(10))
          .build();

  /** A request about an object, or with an empty key about the bucket. */
  @SuppressWarnings("ArrayRecordComponent") // Calls are never compared.
  record Call(
      SdkHttpMethod method,
      String key,
      Map<String, String> query,
      Map<String, String> headers,
      byte[] body) {
    static Call of(SdkHttpMethod method, String key, Map<String, String> query) {
      return new Call(method, key, query, Map.of(), new byte[0]);
    }

    Call with(byte[] content) {
      return new Call(method, key, query, headers, content);
    }
  }

  S3Bucket(S3Settings settings, Duration patience) {
    this.settings = settings;
    this.patience = patience;
    String access = requireNonNull(settings.accessKey());
    String secret = requireNonNull(settings.secretKey());
    this.identity =
        settings.sessionToken() == null
            ? AwsCredentialsIdentity.create(access, secret)
            : AwsSessionCredentialsIdentity.create(access, secret, settings.sessionToken());
  }

  /** Returns a success, or a response with one of the {@code expected} statuses. */
  HttpResponse<byte[]> send(Call call, int... expected) throws IOException {
    return send(call, patience, expected);
  }

  HttpResponse<byte[]> send(Call call, Duration retryFor, int... expected) throws IOException {
    Long deadline = null;
    for (long pause = 50; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS)) {
      String failure;
      boolean passing = true;
      try {
        HttpResponse<byte[]> response =
            http.sendAsync(signed(call), HttpResponse.BodyHandlers.ofByteArray())
                .orTimeout(REQUEST_TIME.toSeconds(), TimeUnit.SECONDS)
                .join();
        int status = response.statusCode();
        boolean fine =
            status / 100 == 2 || Arrays.stream(expected).anyMatch(known -> known == status);
        // The call that joins a blob's parts can fail with the status 200.
        String code = !fine || call.method() == SdkHttpMethod.POST ? errorCode(response) : "";
        if (fine && code.isEmpty()) {
          return response;
        }
        failure = "answered " + status + " " + code;
        passing = status >= 500 || status == 429 || PASSING.contains(code);
      } catch (CompletionException e) {
        failure = "cannot be reached (" + e.getCause() + ")";
      }
      // It counts from the first failure, since one stalled request can take all of it.
      if (deadline == null) {
        deadline = System.nanoTime() + retryFor.toNanos();
      }
      if (!passing || System.nanoTime() - deadline > 0) {
        throw new IOException("the blob store at " + settings.bucketUrl() + " " + failure.strip());
      }
      new CompletableFuture<Boolean>().completeOnTimeout(true, pause, TimeUnit.MILLISECONDS).join();
    }
  }

  static Element xml(HttpResponse<byte[]> response) throws IOException {
    try {
      DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
      DocumentBuilder parser = factory.newDocumentBuilder();
      parser.setErrorHandler(new DefaultHandler());
      return parser.parse(new ByteArrayInputStream(response.body())).getDocumentElement();
    } catch (ParserConfigurationException | SAXException e) {
      throw new IOException(response.uri().getAuthority() + " does not answer as an S3 server", e);
    }
  }

  static List<Element> all(Element parent, String tag) {
    NodeList found = parent.getElementsByTagName(tag);
    return IntStream.range(0, found.getLength()).mapToObj(i -> (Element) found.item(i)).toList();
  }

  /** The text of the first such element, or nothing. */
  static String text(Element parent, String tag) {
    return all(parent, tag).stream().map(Element::getTextContent).findFirst().orElse("");
  }

  private static String errorCode(HttpResponse<byte[]> response) {
    try {
      return text(xml(response), "Code");
    } catch (IOException e) {
      return "";
    }
  }

  private HttpRequest signed(Call call) {
    SdkHttpRequest.Builder plain =
        SdkHttpRequest.builder()
            .method(call.method())
            .uri(URI.create(settings.bucketUrl() + (call.key().isEmpty() ? "" : "/" + call.key())));
    call.query().forEach(plain::putRawQueryParameter);
    call.headers().forEach(plain::putHeader);
    SdkHttpRequest signed =
        signer
            .sign(
                request ->
                    request
                        .identity(identity)
                        .request(plain.build())
                        .payload(ContentStreamProvider.fromByteArrayUnsafe(call.body()))
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "s3")
                        .putProperty(AwsV4HttpSigner.REGION_NAME, settings.region())
                        .putProperty(AwsV4HttpSigner.DOUBLE_URL_ENCODE, false)
                        .putProperty(AwsV4HttpSigner.NORMALIZE_PATH, false))
            .request();
    HttpRequest.Builder request =
        HttpRequest.newBuilder(signed.getUri())
            .timeout(REQUEST_TIME)
            .method(call.method().name(), HttpRequest.BodyPublishers.ofByteArray(call.body()));
    signed.forEachHeader(
        (name, values) -> {
          // The client sets these two itself, to the values that were signed.
          if (!name.equalsIgnoreCase("Host") && !name.equalsIgnoreCase("Content-Length")) {
            values.forEach(value -> request.header(name, value));
          }
        });
    return request.build();
  }
}
