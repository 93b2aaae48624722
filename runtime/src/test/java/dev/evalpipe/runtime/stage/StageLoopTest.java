package dev.evalpipe.runtime.stage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.bus.ItemKey;
import dev.evalpipe.runtime.bus.KafkaClients;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.Readiness;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.WorkItem;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The stage loop on a real broker. Each test has topics of its own. */
class StageLoopTest {
  private static final String SECRET = Tokens.secret();

  @TempDir static Path directory;
  private static Broker broker;
  private static Broker.Address address;

  private final String prefix = Tokens.id() + ".";
  private final Deque<Service> open = new ArrayDeque<>();
  private final List<String> started = new CopyOnWriteArrayList<>();
  private final CountDownLatch release = new CountDownLatch(1);

  @BeforeAll
  static void startBroker() throws Exception {
    address = Broker.Address.loopback(Broker.freePort());
    broker = new Broker(address, SECRET, directory.resolve("kafka"));
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  @AfterEach
  void closeAll() {
    release.countDown();
    open.forEach(Service::close);
  }

  @Test
  void theBrokerRefusesAClientWithoutItsSecret() {
    Settings wrong = settings(1).with("kafka", "secret", "not the secret");
    assertThatThrownBy(() -> new KafkaClients(wrong.section("kafka", KafkaSettings.class)))
        .hasMessageContaining("refused this client's secret");
    try (Admin plain =
        Admin.create(
            Map.of(
                "bootstrap.servers",
                address.bootstrap(),
                "default.api.timeout.ms",
                1000,
                "request.timeout.ms",
                1000))) {
      assertThatThrownBy(() -> plain.listTopics().names().get())
          .isInstanceOf(ExecutionException.class);
    }
  }

  @Test
  void aRecordOverTheLimitOfBytesRunsAloneAndTheRestFollow() {
    BrokerConnection connection = connect(1);
    publish(connection, "a", 20);
    loop(connection, 8, 1, _ -> true);
    patiently().during(Duration.ofSeconds(1)).until(() -> started.size() == 1);
    release.countDown();
    patiently().until(() -> outputs(connection).size() == 20);
  }

  @Test
  void theNextWorkerRepeatsOnlyWhatWasUnfinishedBehindASlowRecord() {
    BrokerConnection connection = connect(1);
    publish(connection, "a", 50);
    Service first = loop(connection, 8, item -> item.getIndex() == 3);
    // An output shows before its producer has heard so.
    patiently().during(Duration.ofSeconds(1)).until(() -> outputs(connection).size() == 49);
    first.close();
    started.clear();

    loop(connection, 8, _ -> false);
    patiently().until(() -> outputs(connection).size() == 50);
    assertThat(started).containsExactly("a/3");
  }

  @Test
  void aRebalanceDoesNotRepeatRecordsThatTheirFirstWorkerStillRuns() throws Exception {
    BrokerConnection connection = connect(4);
    publish(connection, "a", 20);
    loop(connection, 20, _ -> true);
    patiently().until(() -> started.size() == 20);

    loop(connect(4), 20, _ -> false);
    publish(connection, "b", 40);
    patiently().until(() -> started.size() > 20);
    release.countDown();

    try (Admin admin = connection.kafka().admin()) {
      patiently()
          .until(
              () ->
                  admin
                          .listConsumerGroupOffsets(prefix + "test")
                          .partitionsToOffsetAndMetadata()
                          .get()
                          .values()
                          .stream()
                          .mapToLong(OffsetAndMetadata::offset)
                          .sum()
                      == 60);
    }
    assertThat(started).hasSize(60).doesNotHaveDuplicates();
    assertThat(outputs(connection)).hasSize(60);
  }

  @Test
  void aSmallRunPassesTheBacklogOfAHugeOne() {
    BrokerConnection connection = connect(1);
    publish(connection, "huge", 500);
    publish(connection, "small", 5);
    loop(connection, 1, _ -> false);
    patiently().until(() -> started.contains("small/4"));
    assertThat(started.indexOf("small/4")).isLessThan(20);
  }

  @Test
  void recordsThatCannotBeDecodedOrKeepKillingWorkersBecomeDeadLetters() throws Exception {
    BrokerConnection connection = connect(1);
    publish(connection, "a", 2);
    try (KafkaProducer<String, byte[]> raw =
            new KafkaProducer<>(
                settings(1).section("kafka", KafkaSettings.class).clientProperties(Map.of()),
                new StringSerializer(),
                new ByteArraySerializer());
        Admin admin = connection.kafka().admin()) {
      raw.send(new ProducerRecord<>(prefix + "work-items", "a/2", "not avro".getBytes(UTF_8)))
          .get();
      // This fits the broker's limit, and with a dead letter's headers it does not.
      raw.send(new ProducerRecord<>(prefix + "work-items", "a/3", new byte[1_048_470])).get();
      // What five workers leave behind that each died with record 0 under way.
      admin
          .alterConsumerGroupOffsets(
              prefix + "test",
              Map.of(
                  new TopicPartition(prefix + "work-items", 0),
                  new OffsetAndMetadata(0, "0,1,a,0")))
          .all()
          .get();
    }
    Map<String, String> reasons = new ConcurrentHashMap<>();
    open.push(
        connection
            .reader()
            .follow(
                Map.of(Topic.DEAD_LETTERS, TopicReader.BEGINNING),
                record ->
                    reasons.put(
                        record.key(),
                        new String(record.headers().lastHeader("reason").value(), UTF_8))));

    loop(connection, 4, _ -> false);
    patiently().until(() -> reasons.size() == 3);
    assertThat(reasons.get("a/0")).contains("5 workers when they died");
    assertThat(reasons.get("a/2")).contains("cannot be decoded");
    assertThat(reasons).containsKey("a/3");
    assertThat(started).containsExactly("a/1");
  }

  @Test
  void aWorkerWhoseDeadLetterIsRefusedIsToldToEnd() throws Exception {
    BrokerConnection connection = connect(1);
    try (Admin admin = connection.kafka().admin()) {
      // A compacted topic takes no record without a key.
      AlterConfigOp compact =
          new AlterConfigOp(new ConfigEntry("cleanup.policy", "compact"), AlterConfigOp.OpType.SET);
      ConfigResource letters =
          new ConfigResource(ConfigResource.Type.TOPIC, prefix + Topic.DEAD_LETTERS);
      admin.incrementalAlterConfigs(Map.of(letters, List.of(compact))).all().get();
    }
    ConsumerRecord<String, byte[]> keyless = new ConsumerRecord<>("any", 0, 0, null, new byte[1]);

    patiently()
        .until(
            () ->
                connection
                    .publisher()
                    .deadLetter(keyless, "test", "why")
                    .handle((_, e) -> e != null)
                    .join());

    assertThat(connection.kafka().fatalError().first())
        .isCompletedWithValueMatching(
            why -> why.getMessage().contains(prefix + Topic.DEAD_LETTERS));
  }

  @Test
  void anEmbeddedReaderGetsEachRecordOnceWhetherItWasHeldFetchedOrAnotherProcessWroteIt() {
    BrokerConnection own = BrokerConnection.open(settings(1), Deployment.EMBEDDED);
    open.push(own);
    BrokerConnection other = connect(1);
    List<Long> offsets = new CopyOnWriteArrayList<>();
    CompletableFuture<Void> reading = new CompletableFuture<>();
    open.push(
        own.reader()
            .follow(
                Map.of(Topic.WORK_ITEMS.name(), TopicReader.END),
                record -> {
                  reading.join();
                  offsets.add(record.offset());
                }));

    try {
      // More than is held in memory comes while the reader is busy.
      send(own, 50, 500_000);
      send(other, 2, 0);
      send(own, 3, 0);
    } finally {
      reading.complete(null);
    }
    await().atMost(Duration.ofMinutes(2)).until(() -> offsets.size() >= 55);
    send(own, 4, 0);
    send(other, 1, 0);

    await().atMost(Duration.ofMinutes(2)).until(() -> offsets.size() >= 60);
    assertThat(offsets).isEqualTo(LongStream.range(0, 60).boxed().toList());
  }

  private static void send(BrokerConnection from, int count, int bytes) {
    WorkItem work =
        new WorkItem(
            new Item("run", "launch", "plan", 0, "item", "task", 0, 0, 1),
            new Payload(ByteBuffer.allocate(bytes), null, 0L));
    IntStream.range(0, count)
        .mapToObj(_ -> from.publisher().send(Outgoing.of(work)))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private Settings settings(int partitions) {
    return Settings.of(Map.of())
        .with("kafka", "bootstrap", address.bootstrap())
        .with("kafka", "secret", SECRET)
        .with("kafka", "topic_prefix", prefix)
        .with("kafka", "partitions", partitions)
        .with("workers", "drain_seconds", 0);
  }

  private BrokerConnection connect(int partitions) {
    BrokerConnection connection = BrokerConnection.open(settings(partitions), Deployment.CLUSTER);
    open.push(connection);
    return connection;
  }

  private Service loop(BrokerConnection connection, int slots, Predicate<Item> slow) {
    return loop(connection, slots, Long.MAX_VALUE, slow);
  }

  private Service loop(
      BrokerConnection connection, int slots, long maxBytes, Predicate<Item> slow) {
    Service loop =
        connection
            .stages(
                settings(1).section("workers", WorkerSettings.class),
                new Redactor(new Secrets()),
                new CompositeMeterRegistry())
            .start(
                new Stage<>(
                    "test",
                    Topic.WORK_ITEMS,
                    slots,
                    maxBytes,
                    work -> {
                      started.add(ItemKey.of(work.getItem()).toString());
                      if (slow.test(work.getItem())) {
                        release.await();
                      }
                      return Optional.of(
                          Outgoing.of(
                              new SandboxStatus(
                                  work.getItem(), work.getTask(), Readiness.SKIPPED, null, null)));
                    }));
    open.push(loop);
    return loop;
  }

  private static void publish(BrokerConnection connection, String launch, int count) {
    IntStream.range(0, count)
        .mapToObj(
            index ->
                connection
                    .publisher()
                    .send(
                        Outgoing.of(
                            new WorkItem(
                                new Item("run", launch, "plan", index, "item", "task", 0, 0, 1),
                                new Payload(ByteBuffer.allocate(0), null, 0L)))))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private static List<String> outputs(BrokerConnection connection) {
    List<String> keys = new CopyOnWriteArrayList<>();
    connection
        .reader()
        .readExisting(
            Topic.SANDBOX_STATUS, TopicReader.BEGINNING, record -> keys.add(record.key()));
    return keys;
  }

  private static ConditionFactory patiently() {
    return await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(200));
  }
}
