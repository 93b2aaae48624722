package dev.evalpipe.console;

import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Topic;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Learns from {@code events} whether a launch has made a sandbox. It reads only when asked, and
 * only what is new.
 */
final class SandboxEvents {
  /** Events of other partitions may arrive this much later. */
  private static final long OVERLAP_MILLIS = 2000;

  private final TopicReader reader;
  private final TimeBudget budget = new TimeBudget();
  private final Set<String> made = new HashSet<>();
  private final Map<String, Long> readUntil = new HashMap<>();

  SandboxEvents(TopicReader reader) {
    this.reader = reader;
  }

  synchronized boolean madeSandbox(Launch launch) {
    if (!made.contains(launch.id()) && budget.allows()) {
      long began = System.nanoTime();
      reader.readExisting(
          Topic.EVENTS,
          readUntil.getOrDefault(launch.id(), launch.requestedMillis()) - OVERLAP_MILLIS,
          record -> {
            readUntil.merge(launch.id(), record.timestamp(), Math::max);
            if (EventType.SANDBOX_READY.wireName().equals(record.key())) {
              made.add(reader.decode(Topic.EVENTS, record).getLaunchId());
            }
          });
      budget.charge(began);
    }
    return made.contains(launch.id());
  }
}
