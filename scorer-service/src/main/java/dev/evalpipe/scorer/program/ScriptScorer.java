package dev.evalpipe.scorer.program;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.evalpipe.api.InvalidOptionException;
import dev.evalpipe.api.Option;
import dev.evalpipe.api.sandbox.CheckOutput;
import dev.evalpipe.api.sandbox.CheckRun;
import dev.evalpipe.api.sandbox.CheckScript;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.ProgramOutput;
import dev.evalpipe.api.sandbox.Sandbox;
import dev.evalpipe.clients.scoring.CheckFailure;
import dev.evalpipe.clients.scoring.ScorerNeeds;
import dev.evalpipe.clients.scoring.ScoringContext;
import dev.evalpipe.clients.scoring.TypedScorer;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.plan.CaseFile;
import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.scorer.Scale;
import dev.evalpipe.scorer.Sees;
import dev.evalpipe.scorer.reply.ChatMarkup;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code script}: the case's own program prints the score. */
public final class ScriptScorer extends TypedScorer<ScriptScorer.ScriptOptions> {
  private static final int MAX_OUTPUT_BYTES = 2 << 20;
  private static final Pattern PRINTS = Pattern.compile("print|stdout|write|subprocess|os\\.|exec");
  private static final List<String> KNOWN_KEYS =
      List.of("value", "values", "answer", "explanation");

  /** The keys of its entry in a case. */
  public record ScriptOptions(
      @Option(
              value = "The program, a file of the case.",
              format = Option.Format.FILE,
              ifMissing = "name a script in the case directory")
          String script,
      @Option(
              value = "More files or directories, copied beside it.",
              format = Option.Format.FILE_OR_DIRECTORY)
          List<String> files,
      @Option(
              value = "The program that runs it.",
              defaultValue = "python3",
              format = Option.Format.WORDS)
          List<String> interpreter,
      @Option("The profile of its fresh sandbox. Default: default.")
          @Nullable String sandboxProfile,
      @Option("A sandbox of the item to run in, in place of a fresh one.") @Nullable String sandbox,
      @Option("Whether a .py script defines score(input), and stays loaded for many items.")
          boolean reuse,
      @Option(
              value = "With transcript, its input holds the whole attempt, in ATIF.",
              defaultValue = "answer")
          Sees sees,
      @Option("The lowest and the highest value that it gives, where they are not 0 and 1.")
          List<String> scale,
      @Option(value = "Seconds until it is killed.", defaultValue = "120", min = 1, max = 604_800)
          int timeoutSeconds) {
    public ScriptOptions {
      if (sandbox != null && sandboxProfile != null) {
        throw new InvalidOptionException(
            "sandbox_profile",
            "cannot go with 'sandbox'",
            "keep one: a fresh sandbox of a profile, or one of the item's");
      }
      if (reuse && sandbox != null) {
        throw new InvalidOptionException(
            "reuse",
            "cannot go with 'sandbox'",
            "keep one: a script in the item's sandbox cannot outlive the item");
      }
      if (reuse && !script.endsWith(".py")) {
        throw new InvalidOptionException(
            "reuse",
            "needs a .py script",
            "write it in Python, with a function score(input), or drop 'reuse'");
      }
    }
  }

  public ScriptScorer() {
    super("script", "Whatever the case's own program says.", ScriptOptions.class);
  }

  @Override
  protected void needs(ScriptOptions options, ScorerNeeds needs) {
    ValueRange scale = Scale.of(options.scale());
    if (scale != null) {
      needs.range(scale.low(), scale.high());
    }
    if (options.sandbox() == null) {
      needs.freshSandbox(options.sandboxProfile());
    } else {
      needs.itemSandbox(options.sandbox());
    }
  }

  @Override
  protected Score score(ScriptOptions options, ScoringContext context) throws InterruptedException {
    byte[] input = Json.bytes(input(options, context));
    boolean forks =
        options.sandbox() == null && ForkServer.canRun(options.interpreter(), options.script());
    Optional<Score> shared =
        options.reuse() || forks ? askShared(options, context, input) : Optional.empty();
    Score score =
        shared.isPresent()
            ? shared.get()
            : context.inSandbox(sandbox -> run(options, sandbox, context, input));
    if (context.epochs() == 1) {
      return score;
    }
    Map<String, Score> voting = new LinkedHashMap<>(score.byName());
    voting.replaceAll((_, value) -> value.withVote(value.answer()));
    return Score.of(voting);
  }

  private static Optional<Score> askShared(
      ScriptOptions options, ScoringContext context, byte[] input) throws InterruptedException {
    Function<Sandbox, Command> install =
        sandbox -> {
          String directory = upload(sandbox, context);
          return command(
              options,
              options.reuse()
                  ? ScoreFunction.shared(directory + "/" + options.script())
                  : ForkServer.install(sandbox, directory, options.script(), MAX_OUTPUT_BYTES));
        };
    return context.askSharedProgram(install, input).flatMap(ScriptScorer::read);
  }

  /** Returns the directory that holds the script's files. */
  private static String upload(Sandbox sandbox, ScoringContext context) {
    String directory = "/tmp/evalpipe-" + UUID.randomUUID();
    sandbox.upload(directory, CaseFile.runnable(context.files()), context.blobs());
    return directory;
  }

  private static Command command(ScriptOptions options, List<String> arguments) {
    return CommandScorer.command(options.interpreter(), arguments, options.timeoutSeconds())
        .withOutputLimit(MAX_OUTPUT_BYTES);
  }

  private static Score run(
      ScriptOptions options, Sandbox sandbox, ScoringContext context, byte[] input) {
    String script = options.script();
    String directory = upload(sandbox, context);
    String path = directory + "/" + script;
    Command command =
        command(options, options.reuse() ? ScoreFunction.once(path) : List.of(path))
            .withStdin(input);
    CommandResult ran = sandbox.exec(command);
    if (options.sandbox() != null) {
      // A pool may give this sandbox to the next item's agents.
      sandbox.exec(Command.of("rm", "-rf", directory).asUser(Command.ROOT));
    }
    if (ran.succeeded() && !ran.stdout().isBlank()) {
      return read(ran.stdout()).orElseThrow(() -> malformed(options, ran.stdout()));
    }
    String source =
        String.join(" ", options.interpreter())
            + "\n"
            + CheckScript.sourceOf(script, context.files(), context.blobs());
    String failure =
        script
            + (ran.succeeded() ? " printed no score and " : " ")
            + ProgramOutput.ending(ran, command);
    boolean fresh = options.sandbox() == null;
    CheckRun run =
        new CheckOutput(CheckScript.in(sandbox, source, directory, fresh), ran).failed(failure);
    // In a fresh sandbox, only these keys of the input carry anything of the agents'.
    boolean ignoresAgents =
        fresh
            && !source.contains("output")
            && !source.contains("script_results")
            && options.sees() == Sees.ANSWER;
    boolean neverPrints =
        !options.reuse() && script.endsWith(".py") && !PRINTS.matcher(source).find();
    throw new CheckFailure(ignoresAgents || neverPrints ? run.withCertainBug() : run);
  }

  private static ObjectNode input(ScriptOptions options, ScoringContext context) {
    List<String> targets = context.task().targets();
    ObjectNode input = Json.object();
    input.set("row", context.task().row());
    input.putPOJO(
        "target", targets.isEmpty() ? null : targets.size() == 1 ? targets.getFirst() : targets);
    input.put("output", context.attempt().output());
    input.put("visible_output", ChatMarkup.remove(context.attempt().output()));
    input.putObject("script_results").setAll(context.attempt().scriptResults());
    if (options.sees() == Sees.TRANSCRIPT) {
      input.putRawValue("transcript", new RawValue(context.trajectory()));
    }
    return input;
  }

  private static CheckFailure malformed(ScriptOptions options, String stdout) {
    String rule =
        options.reuse()
            ? "score(input) must return a finite number or {\"value\": ...}, or {\"values\": {NAME: ...}}, but returned "
            : "the script must print a finite number or {\"value\": ...}, or {\"values\": {NAME: ...}}, last, but printed ";
    return new CheckFailure(
        CheckRun.Termination.MALFORMED, rule + ProgramOutput.end(stdout.strip(), 500));
  }

  /**
   * Empty if no score was printed. Keys of the script's own are kept, at the end of the
   * explanation.
   */
  static Optional<Score> read(String stdout) {
    JsonNode printed = ProgramOutput.lastJson(stdout).orElseGet(Json::object);
    Optional<Score> own = value(printed);
    Map<String, Score> named = new LinkedHashMap<>();
    for (Map.Entry<String, JsonNode> entry : printed.path("values").properties()) {
      Optional<Score> score = namedValue(entry.getValue());
      if (score.isPresent() && !entry.getKey().isBlank()) {
        named.put(entry.getKey(), score.get());
      } else if (!entry.getValue().isNull()) {
        return Optional.empty();
      }
    }
    if (printed.hasNonNull("value") || named.isEmpty()) {
      return own.map(score -> score.withValues(named));
    }
    // With no value of their own, the outer answer and explanation go to the values that have none.
    String explanation = explanation(printed);
    named.replaceAll(
        (_, score) ->
            new Score(
                score.value(),
                score.answer() == null ? text(printed.path("answer")) : score.answer(),
                score.explanation().isEmpty() ? explanation : score.explanation(),
                null,
                score.weight(),
                null,
                List.of(),
                Map.of()));
    return Optional.of(Score.of(named));
  }

  /** A number, a boolean, or an object with one as its {@code value}. */
  private static Optional<Score> value(JsonNode printed) {
    JsonNode value = printed.isObject() ? printed.path("value") : printed;
    if (!(value.isNumber() || value.isBoolean()) || !Double.isFinite(value.asDouble())) {
      return Optional.empty();
    }
    return Optional.of(
        new Score(value.asDouble(), text(printed.path("answer")), explanation(printed)));
  }

  /** One of {@code values} may also have a {@code weight}. */
  private static Optional<Score> namedValue(JsonNode printed) {
    if (!(printed instanceof ObjectNode object && object.has("weight"))) {
      return value(printed);
    }
    double weight = object.remove("weight").doubleValue();
    return value(object)
        .filter(_ -> weight > 0 && Double.isFinite(weight))
        .map(score -> score.withWeight(weight));
  }

  private static String explanation(JsonNode printed) {
    String explanation = Objects.requireNonNullElse(text(printed.path("explanation")), "");
    if (printed.deepCopy() instanceof ObjectNode others && !others.remove(KNOWN_KEYS).isEmpty()) {
      explanation += (explanation.isEmpty() ? "" : "\n") + others;
    }
    return explanation;
  }

  private static @Nullable String text(JsonNode value) {
    return value.isContainerNode() ? value.toString() : value.asText(null);
  }
}
