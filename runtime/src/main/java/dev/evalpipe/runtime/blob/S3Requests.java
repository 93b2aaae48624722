package dev.evalpipe.runtime.blob;

import dev.evalpipe.schemas.BadInputException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Exception;

/**
 * Makes requests through the SDK's client, and retries them while the server is down or busy, so
 * that its restart fails no item. Failures are {@link UncheckedIOException}s.
 *
 * <p>The SDK's own retries are off: they are bounded by count, and these by the time since the
 * first failure, which a process that was paused has not used up.
 */
final class S3Requests {
  private static final Duration RETRY_TIME = Duration.ofMinutes(2);
  private static final Duration PROBE_RETRY_TIME = Duration.ofSeconds(2);
  private static final long MAX_BACKOFF_MILLIS = 2000;
  private static final Set<String> TRANSIENT_CODES =
      Set.of("RequestTimeout", "InternalError", "SlowDown");

  private final String location;
  private final AwsCredentialsProvider credentials;
  private final S3Client client;

  /** Contacts nothing yet. */
  S3Requests(S3Settings settings) {
    String endpoint = settings.endpoint();
    this.location =
        (endpoint == null ? "s3://" : endpoint.replaceFirst("/?$", "/")) + settings.bucket();
    this.credentials = credentials(settings);
    this.client =
        S3Client.builder()
            .httpClientBuilder(
                UrlConnectionHttpClient.builder()
                    .connectionTimeout(Duration.ofSeconds(10))
                    .socketTimeout(Duration.ofMinutes(2)))
            .credentialsProvider(credentials)
            .region(Region.of(settings.region()))
            .endpointOverride(endpoint == null ? null : URI.create(endpoint))
            .overrideConfiguration(own -> own.retryStrategy(AwsRetryStrategy.doNotRetry()))
            // Many S3-compatible servers lack bucket host names, checksums and chunked signing.
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
            .serviceConfiguration(
                own ->
                    own.pathStyleAccessEnabled(true)
                        .chunkedEncodingEnabled(false)
                        .expectContinueEnabled(false))
            .build();
  }

  /** Throws {@link BadInputException} if no source has credentials. */
  void checkCredentials() {
    try {
      AwsCredentials _ = credentials.resolveCredentials();
    } catch (SdkException e) {
      LoggerFactory.getLogger(S3Requests.class).debug("No AWS credentials: {}", e.getMessage());
      throw new BadInputException(
          "found no credentials for the blob store at "
              + location
              + " (EVALPIPE_LOG=debug says why)",
          "set blobs.s3.access_key and secret_key, export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the pod or instance a role");
    }
  }

  <T> T send(Function<S3Client, T> request) {
    return sendUnless(request).orElseThrow();
  }

  /** Empty if the server answers with one of the {@code tolerated} statuses. */
  <T> Optional<T> sendUnless(Function<S3Client, T> request, int... tolerated) {
    return uninterruptibly(() -> retry(request, RETRY_TIME, tolerated));
  }

  /** As {@link #sendUnless}, but gives up soon. */
  <T> Optional<T> probe(Function<S3Client, T> request, int... tolerated) {
    return uninterruptibly(() -> retry(request, PROBE_RETRY_TIME, tolerated));
  }

  UncheckedIOException failure(String what) {
    return new UncheckedIOException(message(what), new IOException(message(what)));
  }

  private String message(String what) {
    return "the blob store at " + location + " " + what;
  }

  private <T> Optional<T> retry(
      Function<S3Client, T> request, Duration retryTime, int[] tolerated) {
    Long deadline = null;
    for (long backoff = 50; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MILLIS)) {
      String what;
      boolean isTransient = true;
      try {
        return Optional.of(request.apply(client));
      } catch (S3Exception e) {
        int status = e.statusCode();
        if (Arrays.stream(tolerated).anyMatch(known -> known == status)) {
          return Optional.empty();
        }
        String code = Objects.requireNonNullElse(e.awsErrorDetails().errorCode(), "");
        what = ("answered " + status + " " + code).strip();
        isTransient = status >= 500 || status == 429 || TRANSIENT_CODES.contains(code);
      } catch (SdkException | UncheckedIOException e) {
        what = "cannot be reached (" + Objects.requireNonNullElse(e.getCause(), e) + ")";
      }
      if (deadline == null) {
        deadline = System.nanoTime() + retryTime.toNanos();
      }
      if (!isTransient) {
        throw failure(what);
      }
      if (System.nanoTime() - deadline > 0) {
        throw new BlobStoreDownException(message(what));
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(backoff));
    }
  }

  /**
   * Runs on a thread of its own, since the SDK aborts on an interrupt. A stopping run interrupts
   * its items, whose last payloads must still be stored.
   */
  private static <T> T uninterruptibly(Supplier<T> work) {
    try {
      return CompletableFuture.supplyAsync(work, Thread::startVirtualThread).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** The SDK's default chain tries variables, a web identity, profiles, then the machine's role. */
  private static AwsCredentialsProvider credentials(S3Settings settings) {
    if (settings.accessKey() == null) {
      return DefaultCredentialsProvider.builder().build();
    }
    return StaticCredentialsProvider.create(
        settings.sessionToken() == null
            ? AwsBasicCredentials.create(settings.accessKey(), settings.secretKey())
            : AwsSessionCredentials.create(
                settings.accessKey(), settings.secretKey(), settings.sessionToken()));
  }
}
