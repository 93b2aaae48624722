package dev.evalpipe.cli.launch;

import dev.evalpipe.runtime.bus.Bus;
import dev.evalpipe.runtime.bus.Tail;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Topic;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * A client that cannot read what the workers write would wait for its run for ever, or take the
 * blobs of a live run for unused.
 */
public final class WireCheck {
  private WireCheck() {}

  public static void require(Bus bus) {
    List<ConsumerRecord<String, byte[]>> beats = new CopyOnWriteArrayList<>();
    long since = bus.beforeNewest(Topic.WORKERS, Peers.SILENCE);
    new Tail(bus, Map.of(Topic.WORKERS.name(), since), beats::add).close();
    if (!beats.isEmpty() && beats.stream().noneMatch(beat -> readable(bus, beat))) {
      throw new BadInputException(
          "this client cannot read the records that the cluster's workers write",
          "use the cluster's version of evalpipe, and its kafka.registry_url");
    }
  }

  private static boolean readable(Bus bus, ConsumerRecord<String, byte[]> beat) {
    try {
      bus.decode(Topic.WORKERS, beat);
      return true;
    } catch (RuntimeException e) {
      return false;
    }
  }
}
