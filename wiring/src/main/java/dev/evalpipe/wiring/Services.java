package dev.evalpipe.wiring;

import dev.evalpipe.agent.AgentService;
import dev.evalpipe.clients.model.Models;
import dev.evalpipe.clients.model.RunModels;
import dev.evalpipe.clients.model.WorkerCoordination;
import dev.evalpipe.clients.model.cache.ClusterReplies;
import dev.evalpipe.clients.model.cache.ReplyDirectory;
import dev.evalpipe.clients.model.cache.ReplyStore;
import dev.evalpipe.clients.sandbox.ScorerSandboxes;
import dev.evalpipe.exporter.ExporterResources;
import dev.evalpipe.exporter.ExporterService;
import dev.evalpipe.exporter.OriginalAttempts;
import dev.evalpipe.loader.LoaderService;
import dev.evalpipe.loader.window.DeadLetterResults;
import dev.evalpipe.loader.window.ItemPublisher;
import dev.evalpipe.runtime.LazyVertx;
import dev.evalpipe.runtime.Monitoring;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.ItemBlobs;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.capacity.HeapCollector;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stage.ItemMemory;
import dev.evalpipe.runtime.stage.Stage;
import dev.evalpipe.runtime.stage.Stages;
import dev.evalpipe.sandbox.SandboxService;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.scorer.ScorerService;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.BiFunction;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** The wiring of one process: it builds the shared parts once, and hands each service its own. */
public final class Services implements Service {
  private final Settings settings;
  private final SharedBlobStore blobs;
  private final MeterRegistry metrics;
  private final Deployment deployment;
  private final WorkerSettings workers;
  private final Secrets secrets;
  private final Redactor redactor;
  private final Payloads payloads;
  private final LazyVertx vertx = new LazyVertx();
  private final Service heapCollector = HeapCollector.start();
  private final BrokerConnection connection;
  private final Runs runs;
  private final Peers peers;
  private final Stages stages;
  private final RunModels models;
  private final ScorerSandboxes sandboxes;

  /** The directory of {@code --cache}, where the command that names it is this process. */
  private final @Nullable Path ownCache;

  private Services(
      Settings settings,
      SharedBlobStore blobs,
      MeterRegistry metrics,
      Deployment deployment,
      DiskSpace brokerDisk,
      BiFunction<Peers, Runs, WorkerCoordination> coordination,
      @Nullable Path ownCache) {
    this.ownCache = ownCache;
    this.settings = settings;
    this.blobs = blobs;
    this.metrics = metrics;
    this.deployment = deployment;
    this.workers = settings.section("workers", WorkerSettings.class);
    this.secrets = Secrets.configuredIn(settings);
    this.redactor = new Redactor(secrets);
    this.payloads = new Payloads(blobs, secrets);
    this.connection = BrokerConnection.open(settings, deployment, brokerDisk);
    this.runs = connection.runs();
    this.peers = connection.peers();
    this.stages = connection.stages(workers, redactor, metrics);
    Models all = new Models(settings, blobs, vertx, metrics, coordination.apply(peers, runs));
    this.models =
        new RunModels(
            all,
            settings,
            secrets,
            blobs,
            runs,
            connection.ledgers(),
            payloads::plan,
            this::openCache);
    this.sandboxes = new ScorerSandboxes(peers, runs);
  }

  /** Connects to this process's own broker. No service runs yet. */
  public static Services embedded(
      Settings settings, SharedBlobStore blobs, DiskSpace disk, @Nullable Path cache) {
    return new Services(
        settings,
        blobs,
        new CompositeMeterRegistry(),
        Deployment.EMBEDDED,
        disk,
        (_, _) -> WorkerCoordination.ALONE,
        cache);
  }

  /** Connects to a cluster's broker. No service runs yet. */
  public static Services inCluster(
      Settings settings, SharedBlobStore blobs, MeterRegistry metrics) {
    return new Services(
        settings,
        blobs,
        metrics,
        Deployment.CLUSTER,
        DiskSpace.UNWATCHED,
        WorkerCoordination::among,
        null);
  }

  public BrokerConnection connection() {
    return connection;
  }

  public SharedBlobStore blobs() {
    return blobs;
  }

  public Redactor redactor() {
    return redactor;
  }

  public Deployment deployment() {
    return deployment;
  }

  public Payloads payloads() {
    return payloads;
  }

  public Service startLoader() {
    TopicReader reader = connection.reader();
    Publisher publisher = connection.publisher();
    ItemPublisher items =
        new ItemPublisher(blobs, payloads, publisher, events("loader"), workers, deployment);
    DeadLetterResults deadLetters = new DeadLetterResults(blobs, payloads, reader, publisher);
    return connection.runAsLeader(
        "loader",
        isLeader ->
            new LoaderService(
                reader,
                runs,
                connection.ledgers(),
                items,
                deadLetters,
                redactor,
                metrics,
                isLeader));
  }

  public SandboxService startSandbox() {
    TopicReader reader = connection.reader();
    Events events = events("sandbox");
    SandboxService service =
        new SandboxService(
            settings, blobs, payloads, redactor, metrics, runs, peers, reader, events, vertx);
    return (deployment.scalable ? service : service.takingDirectCalls()).start(stages);
  }

  public Service startAgent(boolean allowCaseCode) {
    AgentService agent =
        new AgentService(
            settings,
            secrets,
            blobs,
            payloads,
            runs,
            events("agent"),
            metrics,
            models,
            sandboxes,
            scorer()::scoreStep,
            vertx,
            allowCaseCode);
    Stage<SandboxStatus> bounded =
        ItemMemory.ofAgents(agent.stage(workers.agentSlots()), events("agent"));
    Service answering = connection.itemQueries().answerWith(agent::answer);
    return Service.of(
        stages.start(ItemBlobs.of(blobs).storingForItems(bounded, SandboxStatus::getItem)),
        answering);
  }

  public Service startScorer() {

    Stage<Attempted> bounded =
        ItemMemory.ofScorers(scorer().stage(workers.scorerSlots()), events("scorer"));
    return stages.start(ItemBlobs.of(blobs).storingForItems(bounded, Attempted::getItem));
  }

  private ScorerService scorer() {
    return new ScorerService(blobs, payloads, runs, events("scorer"), models, sandboxes);
  }

  /** Each run gets the directory {@code out/RUN_ID}. */
  public Service startExporter(Path out) {
    return startExporter(out, DiskSpace.UNWATCHED);
  }

  /** The same, for an exporter that writes nothing while the disk is nearly full. */
  public Service startExporter(Path out, DiskSpace disk) {
    OriginalAttempts originals =
        new OriginalAttempts(
            settings.stateDirectory(),
            deployment.scalable
                ? settings.section("kafka", KafkaSettings.class).encryptionSecret()
                : null);
    ExporterResources resources =
        new ExporterResources(
            out,
            runs,
            connection.ledgers(),
            blobs,
            payloads,
            redactor,
            originals,
            metrics,
            connection.kafka(),
            events("exporter"));
    return connection.runAsLeader(
        "exporter",
        isLeader ->
            new ExporterService(resources, isLeader)
                .start(stage -> stages.start(waitingFor(disk, stage))));
  }

  private static <T extends SpecificRecord> Stage<T> waitingFor(DiskSpace disk, Stage<T> stage) {
    return stage.handledBy(
        input -> {
          disk.claim(0, DiskSpace.Writer.RESULTS).close();
          return stage.handler().handle(input);
        });
  }

  public Monitoring startMonitoring(
      PrometheusMeterRegistry prometheus, String service, String host, int port) {
    return new Monitoring(peers, vertx.get(), prometheus, service, host, port);
  }

  @Override
  public void close() {
    Service.of(heapCollector, connection, vertx).close();
  }

  private ReplyStore openCache(Launch launch) {
    return ownCache != null
        ? new ReplyDirectory(ownCache)
        : new ClusterReplies(
            blobs,
            Objects.requireNonNull(launch.requested().getCache()),
            events("cache").about(launch));
  }

  private Events events(String service) {
    return connection.events(redactor, service);
  }
}
