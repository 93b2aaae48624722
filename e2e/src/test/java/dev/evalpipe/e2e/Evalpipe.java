package dev.evalpipe.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.cli.Main;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.Json;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** The real command line, in processes of its own, with its state in a test's directory. */
public final class Evalpipe implements AutoCloseable {
  /** The project's root. */
  public static final Path ROOT = Path.of(System.getProperty("evalpipe.root"));

  /**
   * A package's bin/evalpipe to run in place of the classes. Its start-up cache makes it cheaper.
   */
  private static final String PACKAGED = System.getenv("TEST_COMMAND");

  private static final Duration PATIENCE = Duration.ofMinutes(4);

  private final Path directory;
  private final Map<String, String> environment = new HashMap<>();
  private final List<String> javaOptions = new ArrayList<>();
  private final List<Process> started = new CopyOnWriteArrayList<>();
  private final List<Path> plugins = new ArrayList<>();
  private Class<?> main = Main.class;
  private String packaged = PACKAGED;

  /** Commands run in that directory, so their runs go to its {@code results}. */
  public Evalpipe(Path directory) {
    this.directory = directory;
    environment.put("EVALPIPE_STATE_DIR", directory.resolve("state").toString());
    environment.put("XDG_CONFIG_HOME", directory.resolve("config").toString());
    environment.put("HF_HUB_OFFLINE", "1");
  }

  /** How a command ended. */
  public record Exited(int status, String out, String err) {
    /** Fails the test, showing what the command printed, unless it had that status. */
    public Exited expect(int expected) {
      assertThat(status).as("exit status%n%s%n%s", out, err).isEqualTo(expected);
      assertThat(err).doesNotContain("\tat ");
      return this;
    }
  }

  /** A command that is still running. */
  public record Running(Process process, Path outFile, Path errFile) {
    public String out() {
      return printed(outFile);
    }

    public String err() {
      return printed(errFile);
    }

    /** Leaves out a line that the process is still writing. */
    private String printed(Path file) {
      boolean ended = !process.isAlive();
      String text = read(file);
      return ended ? text : text.substring(0, text.lastIndexOf('\n') + 1);
    }

    public Running awaitErr(String text) {
      await().atMost(PATIENCE).until(() -> err().contains(text) || !process.isAlive());
      assertThat(err()).contains(text);
      return this;
    }

    /** Sends a signal such as KILL, TERM, STOP or CONT. */
    public Running signal(String name) throws IOException, InterruptedException {
      new ProcessBuilder("sh", "-c", "kill -s " + name + " " + process.pid()).start().waitFor();
      return this;
    }

    public Exited finish() throws InterruptedException {
      assertThat(process.waitFor(PATIENCE)).as("the command ends%n%s", err()).isTrue();
      return new Exited(process.exitValue(), out(), err());
    }
  }

  /** Sets a variable for the commands that follow. */
  public Evalpipe env(String name, String value) {
    environment.put(name, value);
    return this;
  }

  /** Adds a JVM option, such as a heap limit, for the commands that follow. */
  public Evalpipe javaOption(String option) {
    javaOptions.add(option);
    return this;
  }

  /** Installs a jar for the commands that follow. */
  public Evalpipe plugin(Path jar) {
    plugins.add(jar);
    return this;
  }

  /** Runs the commands that follow through another main class. */
  public Evalpipe mainClass(Class<?> type) {
    main = type;
    return this;
  }

  /** Runs the commands that follow through the package's script, with the JVM's real options. */
  public Evalpipe launcherScript() throws IOException {
    if (packaged == null) {
      packaged = TestJvm.packageIn(directory.resolve("package")).toString();
    }
    return this;
  }

  public Path write(String relative, String content) throws IOException {
    Path file = directory.resolve(relative);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, content);
  }

  public Exited run(Object... arguments) throws IOException, InterruptedException {
    return start(arguments).finish();
  }

  public Running start(Object... arguments) throws IOException {
    return startUnder(List.of(), arguments);
  }

  /** Starts the command through a program that becomes it, such as {@code nsenter}. */
  public Running startUnder(List<String> wrapper, Object... arguments) throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.addAll(
        packaged == null || main != Main.class
            ? TestJvm.command(javaOptions, plugins, main)
            : List.of(packaged));
    Arrays.stream(arguments).map(String::valueOf).forEach(command::add);
    Path logs = Files.createDirectories(directory.resolve("logs"));
    Path out = Files.createTempFile(logs, arguments[0] + "-", ".out");
    Path err = logs.resolve(out.getFileName().toString().replace(".out", ".err"));
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(directory.toFile())
            .redirectInput(new File("/dev/null"))
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().keySet().removeIf(name -> name.matches("(OPENAI|ANTHROPIC|EVALPIPE)_.*"));
    builder.environment().putAll(environment);
    if (packaged != null) {
      Path installed = Files.createTempDirectory(logs, "plugins");
      for (Path jar : plugins) {
        Files.copy(jar, installed.resolve(jar.getFileName()));
      }
      builder.environment().put("EVALPIPE_PLUGINS", installed.toString());
      builder
          .environment()
          .put("EVALPIPE_JAVA_OPTS", "-XX:TieredStopAtLevel=1 " + String.join(" ", javaOptions));
    }
    Process process = builder.start();
    started.add(process);
    return new Running(process, out, err);
  }

  public Path runDirectory(String runId) {
    return directory.resolve("results").resolve(runId);
  }

  /** A JSON file of a run, such as {@code summary.json}. */
  public JsonNode json(String runId, String file) {
    return Json.read(read(runDirectory(runId).resolve(file)), JsonNode.class);
  }

  /** The lines of a run's results.jsonl. */
  public List<JsonNode> results(String runId) {
    return lines(runId, "results.jsonl");
  }

  public List<JsonNode> lines(String runId, String file) {
    return read(runDirectory(runId).resolve(file))
        .lines()
        .map(line -> Json.read(line, JsonNode.class))
        .toList();
  }

  /** The stored attempt of the run's first result, with its task. */
  public JsonNode firstAttempt(String runId) {
    String itemId = results(runId).getFirst().path("item_id").asText();
    return Json.MAPPER.valueToTree(
        RunDirectory.open(runDirectory(runId)).attempt(itemId).orElseThrow());
  }

  /** Kills what is still running. */
  @Override
  public void close() {
    // For a process that ended long ago, onExit would wait for whichever has its id by now.
    started.stream()
        .filter(Process::isAlive)
        .forEach(process -> process.destroyForcibly().onExit().join());
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
