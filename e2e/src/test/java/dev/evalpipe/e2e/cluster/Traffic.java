package dev.evalpipe.e2e.cluster;

import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.LongReply;
import dev.evalpipe.testkit.model.ModelRequest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The scripted model of one seed, which paces two runs so that every fault meets items in flight.
 * Tasks fall into phases, and a reply waits until its phase is open. Some early tasks wait to the
 * very end, so that finished records lie behind slow ones on every partition.
 */
final class Traffic {
  static final int STRAGGLERS = 30;

  /** Large enough to travel through the blob store. */
  private static final String PADDING = "Let me think. ".repeat(4000);

  private static final int REPLY_TOKENS = 2000;

  private final int plainTasks;
  private final int boxedTasks;
  private final String key;
  private final Random random;
  private final List<CompletableFuture<Void>> phases;
  private final Map<Integer, List<Instant>> calls = new ConcurrentHashMap<>();
  private final List<String> foreignFiles = new CopyOnWriteArrayList<>();
  private final AtomicInteger replies = new AtomicInteger();
  private int open;

  /** Only the first phase is open, and the last is the stragglers'. */
  Traffic(long seed, int plainTasks, int boxedTasks, int phaseCount, String key) {
    this.plainTasks = plainTasks;
    this.boxedTasks = boxedTasks;
    this.key = key;
    this.random = new Random(seed);
    this.phases = Stream.generate(CompletableFuture<Void>::new).limit(phaseCount + 1).toList();
    advance();
  }

  void advance() {
    phases.get(open++).complete(null);
  }

  void finish() {
    phases.forEach(phase -> phase.complete(null));
  }

  int replies() {
    return replies.get();
  }

  /** When the model was asked about each task that has no sandbox. */
  Map<Integer, List<Instant>> calls() {
    return calls;
  }

  /** What items found in sandboxes that should have been fresh. */
  List<String> foreignFiles() {
    return foreignFiles;
  }

  /** The tasks with no sandbox that finish in the first phase. */
  List<Integer> earlyTasks() {
    return IntStream.rangeClosed(1, plainTasks)
        .filter(task -> plainPhase(task) == 0)
        .boxed()
        .toList();
  }

  /** Even tasks are answered right. A wrong answer is the request's number, which no other has. */
  Answer answer(ModelRequest request) {
    int task = Integer.parseInt(request.prompt().substring("Add 1 to ".length()));
    boolean boxed = !request.toolNames().isEmpty();
    if (boxed && request.turn() == 0) {
      return Answer.call("shell", "{\"command\": \"echo found $(ls); touch mark\"}");
    }
    if (boxed && request.lastText().contains("mark")) {
      foreignFiles.add("task " + task + ": " + request.lastText());
    }
    // In an item with a sandbox, a reply that repeats the key is an error by design.
    String text =
        reasoning(task)
            + (task % 97 == 0 ? PADDING : "")
            + (task % 50 == 0 && !boxed ? "Using " + key + ", " : "")
            + "the answer is "
            + (task % 2 == 0 ? task + 1 : 1_000_000 + request.number());
    CompletableFuture<Void> answered =
        phases
            .get(boxed ? phase(task, boxedTasks) : plainPhase(task))
            .thenRunAsync(
                replies::incrementAndGet,
                CompletableFuture.delayedExecutor(random.nextInt(300), TimeUnit.MILLISECONDS));
    if (!boxed) {
      calls.computeIfAbsent(task, _ -> new CopyOnWriteArrayList<>()).add(Instant.now());
    }
    return Answer.text(text).once(answered);
  }

  /** How every reply to the task starts. */
  static String reasoning(int task) {
    String reply = LongReply.of(REPLY_TOKENS, task);
    return reply.substring(0, reply.lastIndexOf("The answer is"));
  }

  private int plainPhase(int task) {
    return task <= STRAGGLERS
        ? phases.size() - 1
        : phase(task - STRAGGLERS, plainTasks - STRAGGLERS);
  }

  private int phase(int task, int tasks) {
    return (task - 1) * (phases.size() - 1) / tasks;
  }
}
