package dev.evalpipe.cli.launch;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every command that starts a run. */
public final class RunOptions {

  @Spec(Spec.Target.MIXEE)
  private @Nullable CommandSpec command;

  @Mixin final DeploymentOptions deployment = new DeploymentOptions();
  @Mixin final VariableOptions variables = new VariableOptions();

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Where run directories go (default: results).")
  Path out = Path.of("results");

  @Option(
      names = "--run-id",
      paramLabel = "ID",
      description = "The run's name. One that exists is resumed.")
  @Nullable String runId;

  @Option(
      names = "--concurrency",
      paramLabel = "N",
      description = "The most items that agents work on at once (default: 32).")
  int concurrency = 32;

  @Option(
      names = "--max-cost",
      paramLabel = "USD",
      description = "Stop, resumably, once the run has spent this much, earlier starts included.")
  @Nullable Double maxCost;

  @Option(
      names = "--cache",
      paramLabel = "DIR",
      description = "Keep models' replies here, and reuse them for the same requests.")
  @Nullable Path cache;

  @Option(
      names = "--keep-sandboxes",
      paramLabel = "failed|all",
      description =
          "Leave those items' sandboxes running for their time to live, and print how to open a shell there.")
  KeepSandboxes keepSandboxes = KeepSandboxes.NONE;

  @Option(
      names = "--redo-all",
      description = "Move the run's earlier results aside and start again.")
  boolean redoAll;

  @Option(
      names = "--endpoint-moved",
      description =
          "Resume though a model's server has another address. It must be the same server.")
  boolean endpointMoved;

  @Option(
      names = "--allow-case-code",
      description = "Compile and run the Java extensions in the case directory.")
  boolean allowCaseCode;

  @Option(names = "--detach", description = "With --bootstrap: submit the run and return.")
  boolean detach;

  @Option(names = "--no-console", description = "Do not serve the console beside the run.")
  boolean noConsole;

  /** The command line that goes on with a run that stopped. */
  String resumeCommand(String baseId) {
    return resumeCommand(baseId, null);
  }

  /** As the user calls it. */
  static String program() {
    return System.getProperty("evalpipe.command", "evalpipe");
  }

  /** The same, with another value for {@code --max-cost} unless that is null. */
  String resumeCommand(String baseId, @Nullable String higherLimit) {
    List<String> words = new ArrayList<>(List.of(program()));
    words.addAll(requireNonNull(command).root().commandLine().getParseResult().originalArgs());
    words.removeAll(List.of("--redo-all", "--endpoint-moved", "--detach"));
    for (int i = 0; higherLimit != null && i < words.size(); i++) {
      if (words.get(i).startsWith("--max-cost=")) {
        words.set(i, "--max-cost=" + higherLimit);
      } else if (words.get(i).equals("--max-cost")) {
        words.set(i + 1, higherLimit);
      }
    }
    if (runId == null) {
      words.addAll(List.of("--run-id", baseId));
    }
    return words.stream().map(TerminalText::shellWord).collect(Collectors.joining(" "));
  }
}
