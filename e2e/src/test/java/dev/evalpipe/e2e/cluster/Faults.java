package dev.evalpipe.e2e.cluster;

import static dev.evalpipe.e2e.cluster.Cluster.patiently;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.cluster.Cluster.WorkerProcess;
import dev.evalpipe.runtime.bus.ItemKey;
import dev.evalpipe.schemas.Topic;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The faults of one seed, in its order, done to a cluster that is whole again after each. */
final class Faults {
  enum Fault {
    KILL_LOADER,
    KILL_SANDBOX,
    KILL_AGENT,
    KILL_SCORER,
    KILL_EXPORTER,
    EMPTY_EXPORTER_DISK,
    FREEZE,
    FREEZE_EXPORTER,
    KILL_BROKER,
    ADD_WORKERS,
    REMOVE_WORKER,
    FILL_DISK,
    UNDECODABLE_RECORDS
  }

  /** The short form leaves out those that cost most time. ClusterTest removes workers too. */
  private static final List<Fault> CHOSEN =
      System.getenv("FAULT_SEEDS") != null
          ? List.of(Fault.values())
          : List.of(
              Fault.KILL_AGENT,
              Fault.EMPTY_EXPORTER_DISK,
              Fault.FREEZE_EXPORTER,
              Fault.KILL_BROKER,
              Fault.FILL_DISK,
              Fault.UNDECODABLE_RECORDS);

  /** One before the faults, then one that each fault interrupts and one that it holds up. */
  static final int PHASES = 1 + 2 * CHOSEN.size();

  private static final List<String> SCALING = List.of("sandbox", "agent", "scorer");

  /** The services whose crash may cost a model call. */
  private static final List<String> UPSTREAM = List.of("loader", "sandbox", "agent");

  private final Cluster cluster;
  private final SmallDisk disk;
  private final Traffic traffic;
  private final Evalpipe.Running plainRun;
  private final String launchId;
  private final Random random;
  private final List<WorkerProcess> leaving = new ArrayList<>();
  private final List<Outage> outages = new ArrayList<>();
  private final List<String> history = new ArrayList<>();

  /** A time in which attempts could be lost. */
  record Outage(Instant from, Instant to) {}

  Faults(
      long seed,
      Cluster cluster,
      SmallDisk disk,
      Traffic traffic,
      Evalpipe.Running plainRun,
      String launchId) {
    // Neighbouring seeds would otherwise begin with the same choices.
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.cluster = cluster;
    this.disk = disk;
    this.traffic = traffic;
    this.plainRun = plainRun;
    this.launchId = launchId;
  }

  List<Outage> outages() {
    return outages;
  }

  List<String> history() {
    return history;
  }

  void injectAll() throws Exception {
    List<Fault> order = new ArrayList<>(CHOSEN);
    Collections.shuffle(order, random);
    for (Fault fault : order) {
      history.add(fault.name().toLowerCase(Locale.ROOT));
      switch (fault) {
        case KILL_LOADER, KILL_SANDBOX, KILL_AGENT, KILL_SCORER, KILL_EXPORTER ->
            kill(history.getLast().substring("kill_".length()));
        case EMPTY_EXPORTER_DISK -> emptyExporterDisk();
        case FREEZE -> freeze(pick(List.of("loader", "sandbox", "agent", "scorer")));
        case FREEZE_EXPORTER -> freeze("exporter");
        case KILL_BROKER -> killBroker();
        case ADD_WORKERS -> add();
        case REMOVE_WORKER -> remove(pick(SCALING));
        case FILL_DISK -> fillDisk();
        case UNDECODABLE_RECORDS -> publishUndecodable();
      }
    }
  }

  /** Leaves one worker of each service, for the next seed. */
  void stopSpares() throws Exception {
    for (String service : Cluster.SERVICES) {
      for (WorkerProcess spare : staying(service).stream().skip(1).toList()) {
        leaving.add(spare);
        spare.awaitServing().running().signal("TERM");
      }
    }
    for (WorkerProcess worker : leaving) {
      worker.running().finish().expect(0);
    }
  }

  private void kill(String service) throws Exception {
    List<WorkerProcess> workers = staying(service);
    WorkerProcess victim =
        workers.stream()
            .filter(WorkerProcess::elected)
            .reduce((_, later) -> later)
            .orElse(workers.getFirst());
    Instant from = stir();
    victim.running().signal("KILL").finish();
    note(service, from);
    traffic.advance();
    if (workers.size() == 1) {
      start(service).awaitServing();
    }
  }

  /** As when a pod is deleted: the exporter that comes next has nothing of the runs. */
  private void emptyExporterDisk() throws Exception {
    stir();
    for (WorkerProcess exporter : staying("exporter")) {
      exporter.running().signal("KILL").finish();
    }
    disk.empty();
    traffic.advance();
    start("exporter").awaitServing();
  }

  /** The worker wakes to find its work done by another. Exporters share their {@code --out}. */
  private void freeze(String service) throws Exception {
    if (staying(service).size() == 1) {
      start(service).awaitServing();
    }
    boolean scales = SCALING.contains(service);
    List<WorkerProcess> others = new ArrayList<>(staying(service));
    patiently()
        .until(
            () ->
                scales
                    ? partitions(others.subList(0, 1)) > 0
                    : others.stream().anyMatch(WorkerProcess::elected));
    WorkerProcess victim =
        others.stream().filter(WorkerProcess::elected).findFirst().orElse(others.getFirst());
    others.remove(victim);
    Instant from = stir();
    victim.running().signal("STOP");
    note(service, from);
    traffic.advance();
    patiently()
        .until(
            () ->
                scales
                    ? partitions(others) == cluster.kafka().partitions()
                    : others.stream().anyMatch(WorkerProcess::elected));
    Thread.sleep(Duration.ofSeconds(2));
    victim.running().signal("CONT");
    patiently().until(() -> !victim.elected() || others.stream().noneMatch(WorkerProcess::elected));
  }

  private void killBroker() throws Exception {
    Instant from = stir();
    cluster.broker().signal("KILL").finish();
    traffic.advance();
    cluster.startBroker();
    outages.add(new Outage(from, Instant.now()));
  }

  private void add() throws Exception {
    List<WorkerProcess> added = List.of(start("agent"), start(pick(List.of("sandbox", "scorer"))));
    added.forEach(WorkerProcess::awaitServing);
    stir();
    traffic.advance();
  }

  private void remove(String service) throws Exception {
    WorkerProcess victim = staying(service).getFirst();
    if (staying(service).size() == 1) {
      start(service).awaitServing();
    }
    stir();
    leaving.add(victim);
    victim.running().signal("TERM");
    traffic.advance();
    if (service.equals("agent")) {
      // It gives up the items that outlast its drain.
      Instant drained = Instant.now().plusSeconds(FaultSuiteTest.DRAIN_SECONDS);
      outages.add(new Outage(drained, drained));
    }
  }

  private void fillDisk() throws Exception {
    stir();
    disk.fill();
    traffic.advance();
    plainRun.awaitErr("is full");
    disk.free();
  }

  /** One record bears the key of the first task, which is still in flight. */
  private void publishUndecodable() throws Exception {
    stir();
    byte[] noise = new byte[40];
    random.nextBytes(noise);
    try (KafkaProducer<String, byte[]> raw =
        new KafkaProducer<>(
            cluster.kafka().clientProperties(Map.of()),
            new StringSerializer(),
            new ByteArraySerializer())) {
      for (Topic<?> topic : Topic.ALL) {
        raw.send(new ProducerRecord<>(topic.name(), "a stranger's key", noise)).get();
        raw.send(new ProducerRecord<>(topic.name(), null, null)).get();
      }
      raw.send(
              new ProducerRecord<>(
                  Topic.WORK_ITEMS.name(), new ItemKey(launchId, 0).toString(), noise))
          .get();
    }
    traffic.advance();
  }

  /** Lets replies flow. Half of the time it does not wait for the last fault's recovery. */
  private Instant stir() throws InterruptedException {
    int before = traffic.replies();
    traffic.advance();
    if (random.nextBoolean()) {
      patiently().pollInterval(Duration.ofMillis(10)).until(() -> traffic.replies() > before);
    }
    Thread.sleep(random.nextInt(400));
    return Instant.now();
  }

  private void note(String service, Instant from) {
    if (UPSTREAM.contains(service)) {
      outages.add(new Outage(from, Instant.now()));
    }
  }

  private WorkerProcess start(String service) throws IOException {
    return cluster.start(service, service.equals("exporter") ? disk.wrapper() : List.of());
  }

  private List<WorkerProcess> staying(String service) {
    return cluster.workers(service).stream().filter(worker -> !leaving.contains(worker)).toList();
  }

  private String pick(List<String> services) {
    String service = services.get(random.nextInt(services.size()));
    history.add(history.removeLast() + "(" + service + ")");
    return service;
  }

  private static double partitions(List<WorkerProcess> workers)
      throws IOException, InterruptedException {
    double total = 0;
    for (WorkerProcess worker : workers) {
      total += worker.metric("evalpipe_stage_partitions");
    }
    return total;
  }
}
