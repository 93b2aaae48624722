package dev.evalpipe.sandbox.kubernetes;

import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.VersionInfo;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.File;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * One namespace of a cluster. Its calls outlast a short outage of the API server, have a deadline,
 * and fail as {@link SandboxFailure}.
 */
final class ClusterClient implements AutoCloseable {
  /** The first version whose exec can end a process's input and still read its output. */
  private static final int OLDEST_MINOR_VERSION = 30;

  /** Between the tries of a call that found the API server away or overloaded. */
  static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  /** How long a call is tried where waiting out an outage would gain nothing. */
  private static final Duration BRIEFLY = Duration.ofSeconds(3);

  private static final int TOO_MANY_REQUESTS = 429;

  /** Verbs, by resource and API group as {@code kubectl auth can-i} names them. */
  private static final Map<String, List<String>> PERMISSIONS =
      new TreeMap<>(
          Map.of(
              "pods", List.of("create", "get", "list", "delete"),
              "pods/exec", List.of("create", "get"),
              "events", List.of("list"),
              "jobs.batch", List.of("create", "get", "patch", "delete", "deletecollection"),
              "networkpolicies.networking.k8s.io", List.of("create", "list")));

  private final KubernetesClient client;
  private final KubernetesSettings settings;
  private final Duration timeout;
  private final String version;
  private volatile boolean closed;

  /** Fails as UNAVAILABLE unless the cluster answers, and lets the worker do all that it needs. */
  ClusterClient(KubernetesSettings settings, Duration timeout) {
    this.settings = settings;
    this.timeout = timeout;
    this.client = newClient(settings, timeout);
    try {
      this.version = requireVersion();
      requirePermissions();
    } catch (SandboxFailure e) {
      client.close();
      throw new SandboxFailure(Reason.UNAVAILABLE, String.valueOf(e.getMessage()), e);
    }
  }

  private static KubernetesClient newClient(KubernetesSettings settings, Duration timeout) {
    try {
      Config config = config(settings);
      config.setNamespace(
          requireNonNullElse(
              settings.namespace(), requireNonNullElse(config.getNamespace(), "default")));
      config.setRequestTimeout(Math.toIntExact(timeout.toMillis()));
      // The library counts tries, however long each takes. Here it is their time that is limited.
      config.setRequestRetryBackoffLimit(0);
      // One HTTP/2 connection takes only so many calls at a time, and the JDK fails the others.
      config.setHttp2Disable(true);
      return new KubernetesClientBuilder()
          .withConfig(config)
          .withHttpClientFactory(new JdkHttpClientFactory())
          .build();
    } catch (SandboxFailure e) {
      throw e;
    } catch (RuntimeException e) {
      // A parser's message would quote the file, which holds credentials.
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the kubeconfig, or a file that it names, cannot be read: try it with `kubectl version`",
          e);
    }
  }

  /** With no cluster configured, or an unknown context, the library would guess at one. */
  private static Config config(KubernetesSettings settings) {
    Config config =
        settings.kubeconfig() == null
            ? Config.autoConfigure(settings.context())
            : Config.fromKubeconfig(settings.context(), new File(settings.kubeconfig()));
    NamedContext chosen = config.getCurrentContext();
    if (settings.context() != null
        && (chosen == null || !settings.context().equals(chosen.getName()))) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the kubeconfig has no context '%s': correct the setting sandbox.kubernetes.context"
              .formatted(settings.context()));
    }
    if (chosen == null && config.getMasterUrl().equals(Config.empty().getMasterUrl())) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "no cluster is configured: set KUBECONFIG, or the setting sandbox.kubernetes.kubeconfig");
    }
    return config;
  }

  private String requireVersion() {
    VersionInfo found = call("tell its version", BRIEFLY, KubernetesClient::getKubernetesVersion);
    // A provider's build may give "30+".
    if (NumberUtils.toInt(StringUtils.getDigits(found.getMinor())) < OLDEST_MINOR_VERSION) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the cluster runs Kubernetes %s, and sandboxes need 1.%d or newer"
              .formatted(found.getGitVersion(), OLDEST_MINOR_VERSION));
    }
    return found.getGitVersion();
  }

  private void requirePermissions() {
    List<String> missing = new ArrayList<>();
    PERMISSIONS.forEach(
        (resource, verbs) -> {
          List<String> denied = verbs.stream().filter(verb -> !may(verb, resource)).toList();
          if (!denied.isEmpty()) {
            missing.add(String.join(", ", denied) + " on " + resource);
          }
        });
    if (!missing.isEmpty()) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the worker's account needs a Role in the namespace '%s' that grants %s"
              .formatted(namespace(), String.join("; ", missing)));
    }
  }

  private boolean may(String verb, String resource) {
    SelfSubjectAccessReview review =
        new SelfSubjectAccessReviewBuilder()
            .withNewSpec()
            .withNewResourceAttributes()
            .withNamespace(namespace())
            .withVerb(verb)
            .withResource(resource.replaceFirst("[./].*", ""))
            .withSubresource(StringUtils.substringAfter(resource, "/"))
            .withGroup(StringUtils.substringAfter(resource, "."))
            .endResourceAttributes()
            .endSpec()
            .build();
    return call(
            "check a permission",
            api -> api.authorization().v1().selfSubjectAccessReview().create(review))
        .getStatus()
        .getAllowed();
  }

  KubernetesSettings settings() {
    return settings;
  }

  /** How long an ordinary call may take. */
  Duration timeout() {
    return timeout;
  }

  String namespace() {
    return client.getNamespace();
  }

  String description() {
    return "Kubernetes %s at %s, namespace %s"
        .formatted(version, client.getMasterUrl(), namespace());
  }

  /** {@code what} completes "Kubernetes could not". */
  <T extends @Nullable Object> T call(String what, Function<KubernetesClient, T> request) {
    return call(what, timeout, request);
  }

  private <T extends @Nullable Object> T call(
      String what, Duration patience, Function<KubernetesClient, T> request) {
    long deadline = System.nanoTime() + patience.toNanos();
    while (true) {
      try {
        return request.apply(client);
      } catch (KubernetesClientException e) {
        if (!mayPass(e)
            || closed
            || Thread.currentThread().isInterrupted()
            || System.nanoTime() - deadline > 0) {
          throw failure(what, e);
        }
      }
      LockSupport.parkNanos(RETRY_PAUSE.toNanos());
    }
  }

  private static boolean mayPass(KubernetesClientException e) {
    return e.getCode() <= 0
        || e.getCode() == TOO_MANY_REQUESTS
        || e.getCode() >= HTTP_INTERNAL_ERROR;
  }

  /** For upkeep, which is repeated later or left to a pod's deadline if it fails. */
  void run(String what, Consumer<KubernetesClient> request) {
    call(
        what,
        BRIEFLY,
        api -> {
          request.accept(api);
          return api;
        });
  }

  /** One of that name may exist already, as after a call whose reply was lost. Null if it does. */
  <T extends HasMetadata> @Nullable T create(T resource) {
    return this.<@Nullable T>call(
        "create a " + resource.getKind(),
        api -> {
          try {
            return api.resource(resource).create();
          } catch (KubernetesClientException e) {
            if (e.getStatus() != null && "AlreadyExists".equals(e.getStatus().getReason())) {
              return null;
            }
            throw e;
          }
        });
  }

  /** Opens the streams of a new process in a container. */
  CompletableFuture<WebSocket> exec(
      String pod, String container, List<String> command, WebSocket.Listener listener) {
    StringBuilder path =
        new StringBuilder(
            "api/v1/namespaces/%s/pods/%s/exec?container=%s&stdin=true&stdout=true&stderr=true"
                .formatted(namespace(), pod, container));
    command.forEach(word -> path.append("&command=").append(URLEncoder.encode(word, UTF_8)));
    return client
        .getHttpClient()
        .newWebSocketBuilder()
        .subprotocol("v5.channel.k8s.io")
        .uri(URI.create(client.getMasterUrl() + path.toString()))
        .connectTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
        .buildAsync(listener);
  }

  private SandboxFailure failure(String what, KubernetesClientException e) {
    String said =
        e.getStatus() == null || e.getStatus().getMessage() == null
            ? ExceptionUtils.getRootCauseMessage(e) + ", at " + client.getMasterUrl()
            : e.getStatus().getMessage();
    String message = "Kubernetes could not " + what + ": " + said;
    if (said.contains("violates PodSecurity")) {
      return new SandboxFailure(
          Reason.UNAVAILABLE,
          "%s. A sandbox has a root user: run `kubectl label --overwrite namespace %s pod-security.kubernetes.io/enforce=baseline`"
              .formatted(message, namespace()));
    }
    return switch (e.getCode()) {
      case HTTP_UNAUTHORIZED ->
          new SandboxFailure(Reason.UNAVAILABLE, message + ". Log in to the cluster again");
      case HTTP_NOT_FOUND ->
          new SandboxFailure(
              said.startsWith("namespaces ") ? Reason.UNAVAILABLE : Reason.LOST, message);
      case HTTP_BAD_REQUEST, HTTP_FORBIDDEN, 422 -> new SandboxFailure(Reason.REFUSED, message);
      default -> new SandboxFailure(Reason.LOST, message, e);
    };
  }

  @Override
  public void close() {
    closed = true;
    client.close();
  }
}
