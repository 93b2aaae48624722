package dev.evalpipe.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.clients.sandbox.HeldLease;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.ItemKey;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.Lease;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.WorkItem;
import dev.evalpipe.schemas.plan.CaseTools;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.SandboxSpec;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.testkit.ProfileBuilder;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** A sandbox service on a real broker, with the test in the place of the other services. */
final class ServiceFixture implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(2);

  final Settings settings;
  final BlobStore blobs;
  final BrokerConnection connection;
  final Events events;
  private final Payloads payloads;
  private final MeterRegistry metrics = new SimpleMeterRegistry();
  private final Vertx vertx = Vertx.vertx();
  private final Service service;
  private final Service tail;
  private final Map<String, CompletableFuture<SandboxStatus>> statuses = new ConcurrentHashMap<>();
  private final AtomicInteger count = new AtomicInteger();

  ServiceFixture(Settings settings, Path directory) {
    this(settings, directory, UnaryOperator.identity());
  }

  ServiceFixture(Settings settings, Path directory, UnaryOperator<SandboxService> configure) {
    Secrets secrets = Secrets.configuredIn(settings);
    Redactor redactor = new Redactor(secrets);
    this.settings = settings;
    this.blobs = new DirectoryBlobStore(directory.resolve("blobs"));
    this.connection = BrokerConnection.open(settings, Deployment.EMBEDDED);
    this.events = connection.events(redactor, "sandbox");
    this.payloads = new Payloads(blobs, secrets);
    this.service =
        configure
            .apply(
                new SandboxService(
                    settings,
                    blobs,
                    payloads,
                    redactor,
                    metrics,
                    connection.runs(),
                    connection.peers(),
                    connection.reader(),
                    events,
                    () -> vertx))
            .start(
                connection.stages(
                    settings.section("workers", WorkerSettings.class), redactor, metrics));
    this.tail =
        connection
            .reader()
            .follow(
                Map.of(Topic.SANDBOX_STATUS.name(), TopicReader.BEGINNING),
                record ->
                    status(record.key())
                        .complete(connection.reader().decode(Topic.SANDBOX_STATUS, record)));
  }

  /** A run whose items have one sandbox of each profile. */
  final class Run {
    private final String id = Tokens.id();
    private final String plan;

    Run(boolean strict, ProfileBuilder... profiles) {
      List<SandboxSpec> sandboxes =
          IntStream.range(0, profiles.length)
              .mapToObj(i -> new SandboxSpec("box" + i, profiles[i].build()))
              .toList();
      Scenario scenario =
          new Scenario(
              List.of(),
              List.of(),
              new Scenario.Limits(1, null, null),
              List.of(),
              sandboxes,
              Map.of(),
              List.of(),
              List.of(),
              List.of(),
              CaseTools.NONE,
              null);
      List<Cell> cells = List.of(new Cell("", Map.of(), Map.of(), scenario));
      this.plan =
          payloads.store(
              new Plan(
                  "case",
                  5,
                  "",
                  Json.object(),
                  Map.of(),
                  new Plan.Data(null, "", "", 1, List.of()),
                  1,
                  cells,
                  strict,
                  null,
                  List.of()));
      connection
          .runs()
          .publish(
              id,
              id,
              new RunRequested(
                  plan,
                  1,
                  false,
                  null,
                  false,
                  Map.of(),
                  false,
                  null,
                  null,
                  null,
                  null,
                  KeepSandboxes.NONE));
    }

    Item item() {
      return new Item(id, id, plan, count.incrementAndGet(), "item", "task", 0, 0, 1);
    }

    CompletableFuture<SandboxStatus> submit() {
      return submit(item());
    }

    CompletableFuture<SandboxStatus> submit(Item item) {
      statuses.remove(ItemKey.of(item).toString());
      Task task = new Task("task", Json.object(), List.of(), List.of(), List.of(), Map.of(), null);
      connection.publisher().post(Outgoing.of(new WorkItem(item, payloads.write(task))));
      return status(ItemKey.of(item).toString());
    }

    Lease lease() {
      SandboxStatus status = submit().join();
      assertThat(status.getFailure()).isNull();
      return status.getLease();
    }

    HeldLease claim() {
      return HeldLease.claim(lease(), Tokens.id());
    }

    Launch launch() {
      return connection.runs().launch(id);
    }

    void stop() {
      connection.runs().publish(id, id, new RunStopping("cancelled", "by the test"));
    }
  }

  Run run(ProfileBuilder... profiles) {
    return new Run(true, profiles);
  }

  Run lenientRun(ProfileBuilder profile) {
    return new Run(false, profile);
  }

  int gauge(String name) {
    return (int) metrics.get(name).tag("for", "items").gauge().value();
  }

  void awaitNoSandboxes() {
    await().atMost(PATIENCE).until(() -> gauge("evalpipe.sandboxes") == 0);
  }

  @Override
  public void close() {
    Service.of(service, tail, connection, vertx::close).close();
  }

  private CompletableFuture<SandboxStatus> status(String key) {
    return statuses.computeIfAbsent(
        key,
        _ ->
            new CompletableFuture<SandboxStatus>()
                .orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS));
  }
}
