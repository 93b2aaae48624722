package dev.evalpipe.clients.model.http;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.model.ProgramRequest;
import dev.evalpipe.clients.model.PromptSize;
import dev.evalpipe.clients.model.TransientFailure;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Proxies;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.plan.ModelRef;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.CombinedChannelDuplexHandler;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.http.impl.HttpClientConnection;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One try of a call to a model at an endpoint. Redirects are not followed, so a key goes to no
 * other host.
 */
public final class HttpModel implements Model {
  private static final int MAX_CONNECTIONS = 16_384;
  private static final int CONNECT_SECONDS = 5;
  private static final int MAX_ADAPTATIONS = 4;

  private final ModelRef ref;
  private final Endpoint endpoint;
  private final ApiSelector apis;
  private final EndpointAuthorizer authorizer;
  private final ErrorHandler errors;
  private final TruncationDetector truncation = new TruncationDetector();
  private final StreamingPolicy streaming;
  private final PromptCache promptCache;
  private final Vertx vertx;
  private final HttpClient client;
  private final Map<ApiFormat, RequestOptions> targets = new ConcurrentHashMap<>();

  public HttpModel(
      ModelRef ref, Endpoint endpoint, Settings settings, BlobStore blobs, Vertx vertx) {
    Optional<String> unusable = endpoint.unusable();
    if (unusable.isPresent()) {
      throw new ItemFailure(ItemFailure.Consequence.STOP_RUN, ErrorKind.MODEL_KEY, unusable.get());
    }
    this.ref = ref;
    this.endpoint = endpoint;
    this.apis = new ApiSelector(ref, endpoint, blobs);
    Secrets secrets = Secrets.configuredIn(settings);
    endpoint.key().ifPresent(secrets::add);
    this.authorizer = new EndpointAuthorizer(endpoint, settings);
    this.errors = new ErrorHandler(ref, endpoint, secrets);
    this.streaming = new StreamingPolicy(endpoint.settings());
    this.promptCache = new PromptCache(ref.name(), endpoint);
    this.vertx = vertx;

    HttpClientOptions connections =
        new HttpClientOptions().setConnectTimeout(CONNECT_SECONDS * 1000);
    URL base = url("");
    Proxies.forHost(base.getProtocol(), base.getHost(), base.getPort(), settings)
        .ifPresent(connections::setProxyOptions);
    this.client =
        vertx
            .httpClientBuilder()
            .with(connections)
            .with(new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS))
            .withConnectHandler(HttpModel::tuneForStreams)
            .build();
  }

  /** For a connection that has carried no request yet. */
  private static void tuneForStreams(HttpConnection connection) {
    ChannelPipeline pipeline =
        ((HttpClientConnection) connection).channelHandlerContext().pipeline();
    pipeline.replace(
        "codec",
        "codec",
        new CombinedChannelDuplexHandler<>(new ChunkJoiningDecoder(), new HttpRequestEncoder()));
    pipeline.addAfter("codec", "pacer", new ReadPacer());
  }

  @Override
  public Reply complete(Request request) throws InterruptedException {

    boolean markersRefused = false;
    for (int adaptations = 0; ; adaptations++) {
      ApiFormat format = apis.select(request);
      ProgramRequest asWritten = PassThrough.of(request, format);
      ProgramRequest.Dialect dialect = format.dialect();
      boolean marked = !markersRefused && asWritten == null && promptCache.suits(request, format);
      StreamingPolicy.Choice choice = streaming.begin(request, asWritten);
      boolean stream = choice.streams();
      ObjectNode body = null;
      try (choice) {
        body = body(format, request, stream, marked);
        ApiFormat.ReplyBuilder builder = format.newReplyBuilder(body);
        Reply reply = send(format, body, builder, asWritten);
        choice.replied(reply.message());
        if (markersRefused) {
          promptCache.refused();
        }
        if (asWritten == null || !PassThrough.mayBeShortened(asWritten)) {
          requireWholePrompt(request, reply, builder.isOllama(), stream);
        }

        return (marked ? promptCache.accepted(reply) : reply).withDialect(dialect);
      } catch (TransientFailure failure) {
        choice.brokeOff();
        // The server's own errors come as ServerError, so a fault here is that of a reply under
        // way.
        TransientFailure described = errors.describe(failure);
        throw failure.kind() == TransientFailure.Kind.FAULT ? described.inMidReply() : described;
      } catch (ServerError error) {
        ErrorMeaning meaning = ErrorClassifier.classify(error, request);
        if (choice.failed(error, meaning, request)) {
          throw errors.describe(
              new TransientFailure(
                  TransientFailure.Kind.FAULT,
                  error.getMessage() + " for an unstreamed call",
                  error.retryAfter()));
        }
        boolean malformed = error.status() == 400 || error.status() == 422;
        boolean adapted =
            adaptations < MAX_ADAPTATIONS
                && (apis.follow(meaning, format, request)
                    || (malformed && format.adapt(requireNonNull(body), error, request))
                    || (malformed
                        && meaning == ErrorMeaning.BAD_REQUEST
                        && choice.streamRefused(error, request)));
        if (!adapted && marked && meaning == ErrorMeaning.BAD_REQUEST) {
          markersRefused = true;
        } else if (!adapted) {
          return errors.handle(error, request).withDialect(dialect);
        }
      }
    }
  }

  private ObjectNode body(ApiFormat format, Request request, boolean stream, boolean marked) {
    ProgramRequest program = request.program();
    ObjectNode body =
        program == null
            ? format.body(request, stream)
            : PassThrough.body(format, request, program, stream);
    if (marked) {
      promptCache.mark(body, format);
    }
    format.addExtraBody(body, request.sampling().extraBody());
    body.properties().removeIf(entry -> entry.getValue().isNull());
    return body;
  }

  private Reply send(
      ApiFormat format,
      ObjectNode body,
      ApiFormat.ReplyBuilder builder,
      @Nullable ProgramRequest asWritten)
      throws InterruptedException {
    Duration idleTimeout = Duration.ofSeconds(endpoint.settings().idleTimeoutSeconds());
    boolean vertex = endpoint.isVertexMessages();
    ObjectNode sent = vertex ? VertexMessages.body(body) : body;
    RequestOptions target = targets.computeIfAbsent(format, this::target);
    if (vertex) {
      target =
          new RequestOptions(target)
              .setAbsoluteURI(url(VertexMessages.path(endpoint.base(), ref.name(), body)));
    }
    if (asWritten != null) {
      target = PassThrough.target(target, asWritten);
    }
    Reply reply = null;
    errors.callBegan();
    try {
      reply =
          authorizer.send(
              format,
              target,
              options -> {
                HttpCall call = new HttpCall(vertx, builder, idleTimeout, streaming);
                if (asWritten != null) {
                  call.keepBody();
                }
                return call.send(client, options, RequestBytes.of(sent));
              });
      return reply;
    } finally {
      errors.callEnded(reply != null);
    }
  }

  private void requireWholePrompt(Request request, Reply reply, boolean ollama, boolean stream)
      throws InterruptedException {
    if (endpoint.settings().detectTruncation()
        && reply.stopReason() != StopReason.CONTEXT_OVERFLOW
        && (truncation.isTruncated(request, reply.usage(), ollama)
            || (ollama && droppedOldestMessage(request, reply.usage(), stream)))) {
      throw new ItemFailure(
          ItemFailure.Consequence.END_ITEM,
          ErrorKind.PROMPT_TRUNCATED,
          """
          %s read only %d tokens of a prompt of %d characters, so its server dropped the rest. \
          Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH). If it only \
          miscounts, set endpoints.%s.detect_truncation to false"""
              .formatted(
                  ref,
                  reply.usage().inputTokens(),
                  PromptSize.characters(request.messages()),
                  ref.provider()));
    }
  }

  private boolean droppedOldestMessage(Request request, Usage usage, boolean stream)
      throws InterruptedException {
    Optional<Request> probe = truncation.probe(request, usage);
    if (probe.isEmpty()) {
      return false;
    }
    ApiFormat format = apis.select(request);
    ObjectNode body = body(format, probe.get(), stream, false);
    return send(format, body, format.newReplyBuilder(body), null).usage().inputTokens()
        == usage.inputTokens();
  }

  private RequestOptions target(ApiFormat format) {
    RequestOptions options =
        new RequestOptions()
            .setMethod(HttpMethod.POST)
            .setAbsoluteURI(url(format.path(endpoint.base().getRawPath())))
            .setFollowRedirects(false)
            .putHeader("content-type", "application/json")
            .putHeader("user-agent", "evalpipe");
    authorizer.headers(format).forEach(options::putHeader);
    endpoint.settings().headers().forEach(options::putHeader);
    return options;
  }

  private URL url(String path) {
    URI base = endpoint.base();
    String query = base.getRawQuery() == null ? "" : "?" + base.getRawQuery();
    try {
      return URI.create(base.getScheme() + "://" + base.getRawAuthority() + path + query).toURL();
    } catch (MalformedURLException e) {
      throw new BadInputException(endpoint + " is not a URL", "correct " + endpoint.urlSource());
    }
  }
}
