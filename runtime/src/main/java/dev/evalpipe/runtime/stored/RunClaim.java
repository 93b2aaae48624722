package dev.evalpipe.runtime.stored;

import dev.evalpipe.schemas.Json;

/** An exporter's right to store a run during one term. It is not thread-safe. */
public final class RunClaim {
  private final StoredRuns stored;
  private final String runId;
  private final String term;

  /** Rises after a write that may yet arrive again, so that this cannot undo a later commit. */
  private int revision = 1;

  /** From now on, exporters of lower terms find that they have lost the run. */
  public RunClaim(StoredRuns stored, String runId, String term) {
    this.stored = stored;
    this.runId = runId;
    this.term = term;
    stored.store().putDocument(StoredRuns.key(runId, term, 0), new byte[0]);
  }

  public String term() {
    return term;
  }

  /**
   * Stores the run, and says whether that counts. A successor claims the run before it reads it,
   * and this looks for a claim after it writes. So whatever counts is also read by every successor.
   */
  public boolean commit(StoredRun run) {
    if (!stored.store().putDocument(StoredRuns.key(runId, term, revision), Json.bytes(run))) {
      revision++;
    }
    return stored.lastTerm(runId).equals(term);
  }
}
