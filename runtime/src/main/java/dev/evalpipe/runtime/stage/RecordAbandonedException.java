package dev.evalpipe.runtime.stage;

/**
 * Leaves a record unfinished, for its partition's next owner. A handler may throw this only while
 * its stage is being closed, since the stage does not start the record again.
 */
public final class RecordAbandonedException extends RuntimeException {
  private static final long serialVersionUID = 1;
}
