package dev.evalpipe.cli.commands;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.cli.Failures;
import dev.evalpipe.cli.Shutdown;
import dev.evalpipe.cli.launch.Consoles;
import dev.evalpipe.cli.launch.DeploymentOptions;
import dev.evalpipe.clients.model.http.Endpoint;
import dev.evalpipe.console.Console;
import dev.evalpipe.console.ConsoleAddress;
import dev.evalpipe.runtime.Monitoring;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.capacity.OpenFiles;
import dev.evalpipe.runtime.cluster.BrokerDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.wiring.Services;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code evalpipe serve}. */
@Command(description = "Run one service of a cluster, or a stand-alone broker, until SIGTERM.")
public final class ServeCommand implements Callable<Integer> {
  private static final int BROKER_PORT = 9092;
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(20);

  private static final String CONSOLE_TOKEN = "EVALPIPE_CONSOLE_TOKEN";

  /** An item's connections to its model and to its sandboxes' service. */
  private static final int FILES_PER_SLOT = 3;

  private enum ServiceName {
    LOADER,
    SANDBOX,
    AGENT,
    SCORER,
    EXPORTER,
    CONSOLE,
    BROKER
  }

  @Parameters(
      paramLabel = "NAME",
      description = "loader, sandbox, agent, scorer, exporter, console or broker.")
  private ServiceName name = ServiceName.BROKER;

  @Mixin private final DeploymentOptions deployment = new DeploymentOptions();

  @Option(
      names = "--slots",
      paramLabel = "N",
      description = "agent, scorer: how many items at once.")
  private @Nullable Integer slots;

  @Option(
      names = "--allow-case-code",
      description = "agent: compile and run the Java extensions of cases.")
  private boolean allowCaseCode;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "exporter, console: where run directories are (default: results).")
  private Path out = Path.of("results");

  @Option(
      names = "--host",
      paramLabel = "ADDRESS",
      description = "broker, console: where to listen (default: loopback).")
  private String host = Broker.LOOPBACK;

  @Option(
      names = "--port",
      paramLabel = "N",
      description = "broker (default: 9092), console (default: any free one).")
  private @Nullable Integer port;

  @Option(
      names = "--advertise",
      paramLabel = "HOST",
      description = "broker, console: the name by which clients reach it (default: --host).")
  private @Nullable String advertise;

  @Option(
      names = "--forwarded-port",
      paramLabel = "N",
      description =
          "broker: a second port, on loopback, for a tunnel from the same port elsewhere.")
  private int forwardedPort;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "broker: where topics are kept (default: in the state directory).")
  private @Nullable Path data;

  @Option(
      names = "--broker-wait",
      paramLabel = "SECONDS",
      description = "How long a starting service waits for the broker (default: 30).")
  private int brokerWait = 30;

  @Option(
      names = "--health-host",
      paramLabel = "ADDRESS",
      description = "Where /health, /live and /metrics listen (default: loopback).")
  private String healthHost = Broker.LOOPBACK;

  @Option(
      names = "--health-port",
      paramLabel = "N",
      description = "The port of /health, /live and /metrics (default: any free one).")
  private int healthPort;

  @Override
  public Integer call() throws Exception {
    if (name == ServiceName.BROKER) {
      serveBroker(deployment.settings());
    } else {
      serveWorker();
    }
    return 0;
  }

  private void serveWorker() throws InterruptedException {
    String service = name.name().toLowerCase(Locale.ROOT);
    PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    try (Services services = connect(metrics);
        Monitoring monitoring = services.startMonitoring(metrics, service, healthHost, healthPort);
        Service _ = start(services)) {
      WorkerSettings workers = deployment.settings().section("workers", WorkerSettings.class);
      Shutdown.deferFor(CLOSE_TIMEOUT.plusSeconds(workers.drainSeconds()));
      System.err.println(
          "The "
              + service
              + " is serving. Health and metrics: http://"
              + healthHost
              + ":"
              + monitoring.port()
              + "/health");
      System.err.println("It is " + services.connection().peers().workerName() + ".");
      Shutdown.awaitSignalOr(services.connection().kafka().fatalError().first(), CLOSE_TIMEOUT);
      System.err.println("The " + service + " is finishing its work.");
    }
  }

  private Service start(Services services) {
    return switch (name) {
      case LOADER -> services.startLoader();
      case SANDBOX -> services.startSandbox().removingLeftovers();
      case AGENT -> services.startAgent(allowCaseCode);
      case SCORER -> services.startScorer();
      case EXPORTER -> services.startExporter(out);
      case CONSOLE -> startConsole(services);
      case BROKER -> throw new IllegalStateException("not a worker");
    };
  }

  private Console startConsole(Services services) {
    Optional<String> fixed = deployment.settings().variable(CONSOLE_TOKEN);
    String token = fixed.orElseGet(Tokens::secret);
    if (!token.matches("[\\w-]{16,}")) {
      throw new BadInputException(
          CONSOLE_TOKEN + " is too short, or cannot be part of a link",
          "set it to 16 or more random letters and digits");
    }
    ConsoleAddress address =
        new ConsoleAddress(
            host,
            Objects.requireNonNullElse(port, 0),
            Objects.requireNonNullElse(advertise, host),
            token);
    Console console =
        Consoles.start(services, out, address, fixed.isPresent(), deployment.settings());
    // A token that outlives the process stays out of its log.
    System.out.println(
        fixed.isPresent() ? console.link().replace(token, "$" + CONSOLE_TOKEN) : console.link());
    System.out.flush();
    return console;
  }

  /** Waits for a broker that is starting at the same time, and for the secret that it leaves. */
  private Services connect(PrometheusMeterRegistry metrics) throws InterruptedException {
    long deadline = System.nanoTime() + Duration.ofSeconds(brokerWait).toNanos();
    while (true) {
      Settings settings = deployment.clusterSettings("a service needs a broker");

      if (slots != null) {
        settings =
            settings.with(
                "workers", name == ServiceName.SCORER ? "scorer_slots" : "agent_slots", slots);
      }
      if (name == ServiceName.AGENT || name == ServiceName.SCORER) {
        // A worker with faulty endpoints would stop every run that reaches it.
        Endpoint.names(settings);
      }
      SharedBlobStore blobs = BlobSettings.open(settings);
      if (name != ServiceName.CONSOLE) {
        refuseEmbedded(settings);
        // A worker without the blob store would take its share of the records and fail them all.
        blobs.check();
      }
      WorkerSettings workers = settings.section("workers", WorkerSettings.class);
      if (name == ServiceName.AGENT) {
        settings =
            settings.with(
                "workers",
                "agent_slots",
                OpenFiles.fit(workers.agentSlots(), FILES_PER_SLOT, System.err::println));
      } else if (name == ServiceName.SCORER) {
        settings =
            settings.with(
                "workers",
                "scorer_slots",
                OpenFiles.fit(workers.scorerSlots(), FILES_PER_SLOT, System.err::println));
      }
      try {
        return Services.inCluster(settings, blobs, metrics);
      } catch (BadInputException e) {
        if (System.nanoTime() > deadline) {
          throw e;
        }
        System.err.println("Waiting: " + e.problems().getFirst().message());
        Thread.sleep(Duration.ofSeconds(1));
      }
    }
  }

  /**
   * An embedded run's workers are in no consumer group, so another worker would repeat their work.
   */
  private static void refuseEmbedded(Settings settings) {
    String address = requireNonNull(settings.section("kafka", KafkaSettings.class).bootstrap());
    if (BrokerDirectory.at(settings, address).filter(BrokerDirectory::isEmbedded).isPresent()) {
      throw new BadInputException(
          "the broker at " + address + " is inside an 'evalpipe run', which takes no other workers",
          "start one with 'evalpipe serve broker', and give its address to the services and to 'run'");
    }
  }

  private static void requireFree(String host, int port, String options) {
    if (port < 1 || port > 65_535 || !Broker.isFree(host, port)) {
      throw new BadInputException(
          "cannot listen on " + host + ":" + port,
          "stop what listens there, or choose another " + options);
    }
  }

  private void serveBroker(Settings settings) throws Exception {
    Broker.Address address =
        new Broker.Address(
            host,
            Objects.requireNonNullElse(advertise, host),
            Objects.requireNonNullElse(port, BROKER_PORT),
            forwardedPort);
    if (address.advertised().equals("0.0.0.0")) {
      throw new BadInputException(
          "clients cannot connect to 0.0.0.0", "add --advertise with this machine's name");
    }
    requireFree(host, address.port(), "--port or --host");
    if (forwardedPort == address.port()) {
      throw new BadInputException(
          "--forwarded-port is the same as --port", "choose another, such as 19092");
    }
    if (forwardedPort != 0) {
      requireFree(Broker.LOOPBACK, forwardedPort, "--forwarded-port");
    }
    BrokerDirectory directory = BrokerDirectory.standAlone(settings, address.port());
    try (FileChannel _ = directory.lock()) {
      String secret =
          Optional.ofNullable(settings.section("kafka", KafkaSettings.class).secret())
              .or(() -> directory.access().map(BrokerDirectory.BrokerAccess::secret))
              .orElseGet(Tokens::secret);
      directory.publish(
          new BrokerDirectory.BrokerAccess(address.bootstrap(), address.port(), secret));
      Shutdown.deferFor(CLOSE_TIMEOUT);
      Path topics = Objects.requireNonNullElse(data, directory.data()).toAbsolutePath();
      Broker.onFatalError(() -> Failures.brokerFailed(topics));
      try (Broker _ = new Broker(address, secret, topics)) {
        System.err.println(
            "The broker is serving at "
                + address.bootstrap()
                + ". Its secret is in "
                + directory.path().resolve("access.json"));
        Shutdown.awaitSignal();
      }
    }
  }
}
