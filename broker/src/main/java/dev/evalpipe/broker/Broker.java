package dev.evalpipe.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.Reader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;
import org.apache.kafka.server.metrics.KafkaYammerMetrics;

/** A one-node Kafka cluster. All of its listeners refuse a client without the secret. */
public final class Broker implements AutoCloseable {
  public static final String LOOPBACK = "127.0.0.1";

  /** Tuned for one node: nothing waits for replicas, and a dead worker's partitions move soon. */
  private static final String TUNING =
      """
      process.roles=broker,controller
      node.id=1
      controller.listener.names=CONTROLLER
      inter.broker.listener.name=CLIENTS
      listener.security.protocol.map=CLIENTS:SASL_PLAINTEXT,FORWARDED:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
      sasl.enabled.mechanisms=PLAIN
      sasl.mechanism.inter.broker.protocol=PLAIN
      sasl.mechanism.controller.protocol=PLAIN
      auto.create.topics.enable=false
      offsets.topic.num.partitions=1
      offsets.topic.replication.factor=1
      transaction.state.log.replication.factor=1
      transaction.state.log.min.isr=1
      share.coordinator.state.topic.replication.factor=1
      share.coordinator.state.topic.min.isr=1
      controller.quorum.append.linger.ms=0
      group.initial.rebalance.delay.ms=0
      group.coordinator.append.linger.ms=0
      group.coordinator.threads=1
      group.consumer.assignment.interval.ms=0
      group.consumer.min.heartbeat.interval.ms=100
      group.consumer.heartbeat.interval.ms=500
      group.consumer.min.session.timeout.ms=5000
      group.consumer.session.timeout.ms=10000
      log.cleaner.dedupe.buffer.size=2097152
      log.segment.bytes=67108864
      log.index.size.max.bytes=1048576
      log.retention.check.interval.ms=30000
      socket.send.buffer.bytes=-1
      socket.receive.buffer.bytes=-1
      metric.reporters=
      metrics.jmx.exclude=.*
      """;

  private final KafkaRaftServer server;

  /**
   * Where a broker listens.
   *
   * @param advertised the host name that clients are told to use
   * @param forwardedPort a port on loopback whose clients are told to stay on it, or 0 for none. A
   *     tunnel such as {@code kubectl port-forward} ends there
   */
  public record Address(String host, String advertised, int port, int forwardedPort) {
    public static Address loopback(int port) {
      return new Address(LOOPBACK, LOOPBACK, port, 0);
    }

    public String bootstrap() {
      return advertised + ":" + port;
    }
  }

  /** Returns once the broker serves. It keeps what an earlier broker left in {@code data}. */
  public Broker(Address address, String secret, Path data) throws Exception {
    this(address, secret, data, "");
  }

  /**
   * A broker for one command, which frees the space of deleted records within a second.
   *
   * @param segmentBytes each topic holds up to this much beyond its records
   */
  public static Broker disposable(Address address, String secret, Path data, long segmentBytes)
      throws Exception {
    return new Broker(
        address,
        secret,
        data,
        """
      log.segment.bytes=%1$s
      offsets.topic.segment.bytes=%1$s
      log.initial.task.delay.ms=2000
      log.retention.check.interval.ms=500
      log.segment.delete.delay.ms=500
      metadata.max.idle.interval.ms=0
      """
            .formatted(segmentBytes));
  }

  private Broker(Address address, String secret, Path data, String overrides) throws Exception {
    loadClasses();
    String controller = LOOPBACK + ":" + freePort();
    Properties config = new Properties();
    config.load(Reader.of(TUNING + overrides));
    config.put("log.dirs", data.toString());
    String forwarded =
        address.forwardedPort() == 0
            ? ""
            : ",FORWARDED://" + LOOPBACK + ":" + address.forwardedPort();
    config.put(
        "listeners",
        "CLIENTS://%s:%s%s,CONTROLLER://%s"
            .formatted(address.host(), address.port(), forwarded, controller));
    config.put("advertised.listeners", "CLIENTS://" + address.bootstrap() + forwarded);
    config.put("controller.quorum.voters", "1@" + controller);
    // The broker logs in to itself as the one user that it accepts.
    String login =
        "%s required username=\"evalpipe\" password=%s user_evalpipe=%2$s;"
            .formatted(PlainLoginModule.class.getName(), Json.text(secret));
    for (String listener : List.of("clients", "forwarded", "controller")) {
      config.put("listener.name." + listener + ".plain.sasl.jaas.config", login);
    }
    int cores = Runtime.getRuntime().availableProcessors();
    config.put("num.network.threads", Integer.toString(Math.clamp(cores / 4, 1, 4)));
    config.put("num.io.threads", Integer.toString(Math.clamp(cores / 2, 2, 8)));
    if (!Files.exists(data.resolve("meta.properties"))) {
      new Formatter()
          .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8))
          .setNodeId(1)
          .setClusterId(Uuid.randomUuid().toString())
          .addDirectory(data.toString())
          .setMetadataLogDirectory(data.toString())
          .setControllerListenerName("CONTROLLER")
          .setReleaseVersion(MetadataVersion.LATEST_PRODUCTION)
          .run();
    }
    server = new KafkaRaftServer(KafkaConfig.fromProps(config, false), Time.SYSTEM);
    server.startup();
  }

  /**
   * Initializes the classes that take a broker longest. A broker waits for this to end, since two
   * threads that initialize classes which refer to each other can deadlock.
   */
  public static synchronized void loadClasses() {
    ConfigDef _ = KafkaConfig.configDef();
    KafkaYammerMetrics _ = KafkaYammerMetrics.INSTANCE;
  }

  /**
   * A free port below the range from which outgoing connections could take it meanwhile. No other
   * call gives it for the next half minute, in this process or another.
   */
  public static int freePort() throws IOException {
    for (int tries = 0; tries < 100; tries++) {
      int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
      if (reserve(port)) {
        return port;
      }
    }
    throw new IOException("no port on loopback is free");
  }

  /**
   * Leaves a connection in TIME_WAIT on the port. A server may bind over that, as it sets
   * SO_REUSEADDR, and this method may not.
   */
  private static boolean reserve(int port) {
    try (ServerSocket server = new ServerSocket();
        Socket client = new Socket(Proxy.NO_PROXY)) {
      server.setReuseAddress(false);
      server.bind(new InetSocketAddress(InetAddress.ofLiteral(LOOPBACK), port));
      server.setReuseAddress(true);
      client.connect(server.getLocalSocketAddress());
      server.accept().close();
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Runs the action where a broker would end the JVM with no word, as when a write fails. */
  public static void onFatalError(Runnable action) {
    Exit.setHaltProcedure((_, _) -> action.run());
    Exit.setExitProcedure((_, _) -> action.run());
  }

  /** Call before deleting a running broker's files, which would make it halt the JVM. */
  public static void neverHaltProcess() {
    onFatalError(() -> new Semaphore(0).acquireUninterruptibly());
  }

  public static boolean isFree(String host, int port) {
    try (ServerSocket _ = new ServerSocket(port, 1, InetAddress.getByName(host))) {
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  @Override
  public void close() {
    server.shutdown();
    server.awaitShutdown();
  }
}
