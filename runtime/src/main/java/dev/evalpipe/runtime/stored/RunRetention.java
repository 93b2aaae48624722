package dev.evalpipe.runtime.stored;

import dev.evalpipe.runtime.blob.BlobCleaner;
import dev.evalpipe.runtime.blob.SharedBlobStore.BlobInfo;
import dev.evalpipe.runtime.cluster.Launch;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Keeps the runs in the blob store out of a cleaning, since each may be the only copy. */
public final class RunRetention {
  private final StoredRuns stored;
  private final BlobCleaner cleaner;
  private final boolean dryRun;

  public RunRetention(StoredRuns stored, BlobCleaner cleaner, boolean dryRun) {
    this.stored = stored;
    this.cleaner = cleaner;
    this.dryRun = dryRun;
  }

  /**
   * Tells the cleaner the blobs of every run that stays, and returns the ids of the others.
   *
   * @param latest each run's latest launch, if the broker knows of one
   * @param removeBefore a run goes if it is not live and was last written before this
   */
  public List<String> apply(Map<String, Launch> latest, Instant removeBefore) {
    Set<String> ids = new TreeSet<>(stored.ids());
    ids.addAll(latest.keySet());
    List<String> removed = new ArrayList<>();
    for (String id : ids) {
      Launch launch = latest.get(id);
      List<StoredRun> states = states(id, launch);
      if (states.isEmpty()) {
        continue;
      }
      if (remove(id, launch, removeBefore)) {
        removed.add(id);
      } else {
        states.forEach(state -> cleaner.keep(state.blobs(stored.store())));
        // A resume reads from the plan which revisions of the data it must use.
        cleaner.keep(launch == null ? List.of() : List.of(launch.requested().getPlanHash()));
      }
    }
    return removed;
  }

  /** An exporter of an earlier release stored only the end of a run, and named it in the launch. */
  private List<StoredRun> states(String id, @Nullable Launch launch) {
    List<StoredRun> states = new ArrayList<>(stored.find(id).stream().toList());
    if (launch != null && states.stream().noneMatch(run -> run.launchId().equals(launch.id()))) {
      stored.of(launch).filter(stored::holds).ifPresent(states::add);
    }
    return states;
  }

  /** A resume that claims the run meanwhile may have read it, so its blobs then stay. */
  private boolean remove(String id, @Nullable Launch launch, Instant before) {
    List<BlobInfo> documents = stored.documents(id);
    boolean recent =
        documents.stream().anyMatch(document -> !document.written().isBefore(before))
            || (launch != null
                && (!launch.over()
                    || !Instant.ofEpochMilli(launch.requestedMillis()).isBefore(before)));
    if (recent || dryRun) {
      return !recent;
    }
    documents.reversed().forEach(document -> stored.store().removeDocument(document.name()));
    return stored.documents(id).isEmpty();
  }
}
