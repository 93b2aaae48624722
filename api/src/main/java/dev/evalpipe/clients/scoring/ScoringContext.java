package dev.evalpipe.clients.scoring;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.Sandbox;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.Exchange;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.CaseFile;
import dev.evalpipe.schemas.plan.Sampling;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.Task;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** One item, as one scorer sees it. It gives only what the scorer declared in its needs. */
public interface ScoringContext {
  /** Scores in a sandbox. */
  @FunctionalInterface
  interface Check {
    Score run(Sandbox sandbox) throws InterruptedException;
  }

  Task task();

  Attempt attempt();

  /**
   * Each of the user's messages with the first agent's reply and calls. With no user there is one.
   */
  default List<Exchange> exchanges() {
    return Exchange.of(task(), attempt());
  }

  /** The attempt in the Agent Trajectory Interchange Format, as JSON. */
  default String trajectory() {
    throw noWorker();
  }

  /** The scorer's entry in the case. */
  default ScorerSpec spec() {
    throw noWorker();
  }

  /** How many times the run attempts each task. With more than one, a score's vote is counted. */
  default int epochs() {
    return 1;
  }

  /** The agents, steps and sandboxes of the item's variant. */
  default Scenario scenario() {
    throw noWorker();
  }

  /** The case's files that the scorer's options name, by their paths in the case directory. */
  default Map<String, CaseFile> files() {
    throw noWorker();
  }

  /** Holds the content of case files, images and artifacts. */
  default BlobStore blobs() {
    throw noWorker();
  }

  /** Asks the model in that slot, behind its limits and retries. The usage counts as a judge's. */
  default Model.Reply complete(String slot, List<Message> messages, Sampling sampling)
      throws InterruptedException {
    throw noWorker();
  }

  /**
   * Runs the check in the scorer's sandbox, the item's or a fresh one. A fresh one that is lost is
   * replaced, and the check runs again. A check that times out, crashes or gives no verdict throws
   * {@link CheckFailure}, which the scorer lets pass.
   */
  default Score inSandbox(Check check) throws InterruptedException {
    throw noWorker();
  }

  /**
   * Runs the check in a fresh sandbox of a profile that the task brings. It comes after any other
   * of the scorer's checks, and not inside one.
   */
  default Score inSandbox(SandboxProfile profile, Check check) throws InterruptedException {
    throw noWorker();
  }

  /**
   * Asks a program that stays loaded for many items, in a sandbox of the scorer's fresh profile.
   * Requests and replies are frames on its standard streams: a number and a length, four bytes
   * each, then that many bytes. It first writes an empty frame numbered 0, and then answers each
   * request under its number. A frame numbered -1 says that it is not to be asked again. The
   * command's timeout and output limit hold for each reply.
   *
   * @param install copies the program into a new sandbox, and returns its command. It must be the
   *     same for every item
   * @return empty where the reply is empty, the program failed, or this is a control. An earlier
   *     item may be the cause, so score this one alone, with {@link #inSandbox}
   */
  default Optional<String> askSharedProgram(Function<Sandbox, Command> install, byte[] request)
      throws InterruptedException {
    throw noWorker();
  }

  /** Adds what a check did, and the files that it left, to the attempt's record. */
  default void record(Entry entry, List<Attempt.Artifact> artifacts) {
    throw noWorker();
  }

  /** A context with the task and the attempt and nothing else, as a unit test needs. */
  static ScoringContext of(Task task, Attempt attempt) {
    record TaskAndAttempt(Task task, Attempt attempt) implements ScoringContext {}
    return new TaskAndAttempt(task, attempt);
  }

  private static IllegalStateException noWorker() {
    return new IllegalStateException("this context has only the task and the attempt");
  }
}
