package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.bus.KafkaClients;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.bus.WireFormat;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stage.RecordRunner;
import dev.evalpipe.runtime.stage.StageLoop;
import dev.evalpipe.runtime.stage.Stages;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Event;
import dev.evalpipe.schemas.avro.Heartbeat;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;

/**
 * Opens and closes a process's Kafka clients. Only wiring code holds it: a service takes the parts
 * that it uses.
 */
public record BrokerConnection(
    Deployment deployment,
    KafkaClients kafka,
    Publisher publisher,
    TopicReader reader,
    Runs runs,
    Peers peers,
    StatusUpdates status,
    SpendLedgers ledgers,
    ItemQueries itemQueries,
    Service subscription)
    implements Service {

  /** The services that a run needs, in the order in which an item passes them. */
  public static final List<String> SERVICES =
      List.of("loader", "sandbox", "agent", "scorer", "exporter");

  /**
   * Connects, and returns once it has read every run so far.
   *
   * @throws BadInputException if the broker or the schema registry cannot be used
   */
  public static BrokerConnection open(Settings settings, Deployment deployment) {
    return open(settings, deployment, DiskSpace.UNWATCHED);
  }

  /** The same, for a broker in this process, whose disk the records must not fill. */
  public static BrokerConnection open(Settings settings, Deployment deployment, DiskSpace disk) {
    KafkaSettings kafkaSettings = settings.section("kafka", KafkaSettings.class);
    KafkaClients kafka = new KafkaClients(kafkaSettings, deployment.ownTopics());
    WireFormat wire = new WireFormat(kafkaSettings);
    Publisher publisher = new Publisher(kafka, wire, deployment.batching, disk);
    TopicReader reader = new TopicReader(kafka, wire);
    Peers peers = new Peers(publisher, Tokens.id());
    Runs runs =
        new Runs(
            publisher,
            message -> deployment.attributed(message, peers),
            kafkaSettings.encryptionSecret());
    StatusUpdates status = new StatusUpdates();
    SpendLedgers ledgers = new SpendLedgers(runs, peers.workerId(), publisher, reader, deployment);
    ItemQueries itemQueries = new ItemQueries(publisher, peers.workerId());
    Service subscription =
        reader.follow(
            Map.of(Topic.RUNS.name(), TopicReader.BEGINNING, Topic.WORKERS.name(), TopicReader.END),
            record -> {
              if (reader.isTopic(record.topic(), Topic.RUNS)) {
                runs.apply(reader.decode(Topic.RUNS, record), record);
                return;
              }
              Heartbeat beat = reader.decode(Topic.WORKERS, record);
              if (beat.getSubject().equals(StatusUpdates.SUBJECT)) {
                status.apply(beat);
              } else if (!ledgers.apply(beat) && !itemQueries.apply(beat)) {
                peers.apply(beat);
              }
            });
    return new BrokerConnection(
        deployment,
        kafka,
        publisher,
        reader,
        runs,
        peers,
        status,
        ledgers,
        itemQueries,
        Service.of(deployment.watchBroker(kafka), subscription));
  }

  /** A line for each service that is known to have no worker. */
  public List<String> missingServices() {
    return SERVICES.stream()
        .filter(service -> peers.canDetectDeadWorkers() && workerCount(service) == 0)
        .map("Waiting: no %s is running. Start one with 'evalpipe serve %<s'."::formatted)
        .toList();
  }

  /** Hands over the status updates of that last span, each with its time on the broker's clock. */
  public void replayStatus(Duration span, ObjLongConsumer<StatusUpdates.StatusUpdate> listener) {
    reader.readRecent(
        Topic.WORKERS,
        span,
        record ->
            reader
                .tryDecode(Topic.WORKERS, record)
                .filter(beat -> beat.getSubject().equals(StatusUpdates.SUBJECT))
                .ifPresent(
                    beat ->
                        listener.accept(
                            Json.read(beat.getData(), StatusUpdates.StatusUpdate.class),
                            record.timestamp())));
  }

  /** How many workers of the service are alive. */
  public long workerCount(String service) {
    return deployment.workerCount(peers, service);
  }

  /**
   * Runs a service in only one process of the deployment at a time. It starts when this process
   * becomes the leader for that name, and closes when the process loses that role. {@code start}
   * gets a test that is false whenever another process may have taken over, as after a long pause.
   */
  public Service runAsLeader(String name, Function<BooleanSupplier, Service> start) {
    return deployment.runAsLeader(kafka, name, start);
  }

  /** A writer of events. The Kafka key is the type, so a reader can skip events undecoded. */
  public Events events(Redactor redactor, String service) {
    return new Events(this::publish, redactor, service, peers.workerId());
  }

  /** Starts stages on this connection. */
  public Stages stages(WorkerSettings workers, Redactor redactor, MeterRegistry metrics) {
    return stage -> {
      Events events = events(redactor, stage.name());
      return new StageLoop(
          stage,
          deployment.stageConsumer(kafka, stage),
          new RecordRunner<>(stage, reader, publisher, redactor, events, metrics),
          peers,
          events,
          metrics,
          Duration.ofSeconds(workers.drainSeconds()));
    };
  }

  /**
   * Throws {@link BadInputException} if this client cannot decode the workers' recent heartbeats.
   * It would otherwise wait for its run for ever, or take the blobs of a live run for unused.
   */
  public void checkWireFormat() {
    List<Boolean> decoded = new ArrayList<>();
    reader.readRecent(
        Topic.WORKERS,
        Peers.TIMEOUT,
        beat -> decoded.add(reader.tryDecode(Topic.WORKERS, beat).isPresent()));
    if (!decoded.isEmpty() && !decoded.contains(true)) {
      throw new BadInputException(
          "this client cannot read the records that the cluster's workers write",
          "use the cluster's version of evalpipe, and its kafka.registry_url");
    }
  }

  @Override
  public void close() {
    Service.of(peers, subscription, publisher).close();
  }

  private void publish(Event event) {
    publisher.post(new Outgoing(Topic.EVENTS, event.getType(), event));
    StatusUpdates.repeat(event)
        .ifPresent(beat -> publisher.post(new Outgoing(Topic.WORKERS, beat.getWorkerId(), beat)));
  }
}
