package dev.evalpipe.e2e.cluster;

import static org.awaitility.Awaitility.await;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.settings.Settings;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.awaitility.core.ConditionFactory;

/** A stand-alone broker and workers, each a process of the real command line. */
final class Cluster {
  static final List<String> SERVICES = List.of("loader", "sandbox", "agent", "scorer", "exporter");

  /** Where exporters write. Commands fetch their copies to {@code results}. */
  static final String EXPORTED = "exported";

  private static final HttpClient HTTP = HttpClient.newHttpClient();

  private final Evalpipe evalpipe;
  private final int port = Broker.freePort();
  private final String secret = Tokens.secret();
  private final List<WorkerProcess> workers = new CopyOnWriteArrayList<>();
  private Evalpipe.Running broker;

  record WorkerProcess(String service, Evalpipe.Running running, int healthPort) {
    WorkerProcess awaitServing() {
      running.awaitErr("is serving");
      return this;
    }

    HttpResponse<String> get(String path) throws IOException, InterruptedException {
      return HTTP.send(
          HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + healthPort + path))
              .timeout(Duration.ofSeconds(30))
              .build(),
          HttpResponse.BodyHandlers.ofString());
    }

    /** The sum of the samples whose name and labels start that way. */
    double metric(String start) throws IOException, InterruptedException {
      return get("/metrics")
          .body()
          .lines()
          .filter(line -> line.startsWith(start))
          .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
          .sum();
    }

    /** Whether this loader or exporter is the active one, as far as it knows. */
    boolean elected() {
      String log = running.err();
      return log.lastIndexOf("is now the active one") > log.lastIndexOf("no longer the active one");
    }
  }

  /** Starts the broker. From here on, every command of {@code evalpipe} goes to it. */
  Cluster(Evalpipe evalpipe) throws IOException {
    this.evalpipe =
        evalpipe
            .env("EVALPIPE_SECRET", secret)
            .env("EVALPIPE_BOOTSTRAP", bootstrap())
            .env("EVALPIPE_LOG", "info");
    startBroker();
  }

  static ConditionFactory patiently() {
    return await().atMost(Duration.ofMinutes(3)).pollInterval(Duration.ofMillis(200));
  }

  void startBroker() throws IOException {
    broker = evalpipe.start("serve", "broker", "--port", port).awaitErr("is serving");
  }

  Evalpipe.Running broker() {
    return broker;
  }

  /** Returns at once, before the worker serves. */
  WorkerProcess start(String service) throws IOException {
    return start(service, List.of());
  }

  WorkerProcess start(String service, List<String> wrapper) throws IOException {
    int health = Broker.freePort();
    WorkerProcess worker =
        new WorkerProcess(
            service,
            evalpipe.startUnder(
                wrapper, "serve", service, "--health-port", health, "--out", EXPORTED),
            health);
    workers.add(worker);
    return worker;
  }

  /** The live workers, oldest first. */
  List<WorkerProcess> workers() {
    return workers.stream().filter(worker -> worker.running().process().isAlive()).toList();
  }

  List<WorkerProcess> workers(String service) {
    return workers().stream().filter(worker -> worker.service().equals(service)).toList();
  }

  /** How a client in the test's own process reaches the broker. */
  KafkaSettings kafka() {
    return Settings.of(Map.of())
        .with("kafka", "bootstrap", bootstrap())
        .with("kafka", "secret", secret)
        .section("kafka", KafkaSettings.class);
  }

  private String bootstrap() {
    return Broker.LOOPBACK + ":" + port;
  }
}
