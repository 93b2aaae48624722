package dev.evalpipe.testkit.model;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.schemas.Json;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The scripted model as a process. It prints its port, serves for a bounded time, and prints its
 * statistics. Options are {@code --name value}; {@link #DEFAULTS} lists them.
 */
public final class BenchmarkModel {
  /**
   * An "every" of N picks each Nth request, and 0 none. The first {@code tool-turns} replies of a
   * conversation that offers {@code tool} call it. {@code reply echo} repeats the prompt.
   */
  private static final Map<String, String> DEFAULTS =
      Map.ofEntries(
          Map.entry("--port", "0"),
          Map.entry("--seconds", "600"),
          Map.entry("--reply", "The answer is 42."),
          Map.entry("--latency-ms", "0"),
          Map.entry("--429-every", "0"),
          Map.entry("--500-every", "0"),
          Map.entry("--tool", ""),
          Map.entry("--tool-arguments", "{}"),
          Map.entry("--tool-turns", "1"));

  private final Map<String, String> options = new HashMap<>(DEFAULTS);

  private BenchmarkModel(String[] arguments) {
    for (int i = 0; i < arguments.length; i += 2) {
      if (i + 1 == arguments.length || !DEFAULTS.containsKey(arguments[i])) {
        throw new IllegalArgumentException("options and defaults: " + new TreeMap<>(DEFAULTS));
      }
      options.put(arguments[i], arguments[i + 1]);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    BenchmarkModel script = new BenchmarkModel(arguments);
    try (ScriptedModel model = ScriptedModel.start(script.number("--port"), script::answer)) {
      System.out.println(model.port());
      Thread.sleep(Duration.ofSeconds(script.number("--seconds")));
      System.out.println(Json.text(model.statistics()));
    }
  }

  private Answer answer(ModelRequest request) {
    if (picks("--429-every", request.number())) {
      return Answer.error(429, "scripted rate limit");
    }
    // Shifted, so that equal periods of the two errors pick different requests.
    if (picks("--500-every", request.number() + number("--500-every") / 2)) {
      return Answer.error(500, "scripted fault");
    }
    String tool = text("--tool");
    Answer answer =
        request.toolNames().contains(tool) && request.turn() < number("--tool-turns")
            ? Answer.call(tool, text("--tool-arguments"))
            : Answer.text(text("--reply").equals("echo") ? request.prompt() : text("--reply"));
    return answer.after(Duration.ofMillis(number("--latency-ms")));
  }

  private boolean picks(String option, long request) {
    return number(option) > 0 && request % number(option) == 0;
  }

  private int number(String option) {
    return Integer.parseInt(text(option));
  }

  private String text(String option) {
    return requireNonNull(options.get(option));
  }
}
