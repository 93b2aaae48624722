package dev.evalpipe.console;

import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Cases that ask for the numbers from 1 on, and models that know some of them. */
record QuizCases(TestConsole console) {

  /** The case's id is in its data, so no two cases can be compared. {@code more} is YAML. */
  Path write(String id, int tasks, String more) throws IOException {
    String row = "{\"q\": \"In %s, say %d\", \"a\": %2$d, \"parity\": \"%s\"}\n";
    console.write(
        id + "/data.jsonl",
        IntStream.rangeClosed(1, tasks)
            .mapToObj(task -> row.formatted(id, task, task % 2 == 0 ? "even" : "odd"))
            .collect(Collectors.joining()));
    return console.write(
        id + "/case.yaml",
        """
        schema_version: 5
        id: %s
        dataset: {path: data.jsonl, input: q, target: a, group_by: parity}
        scorers:
          - {id: correct, type: numeric}
        %s
        """
            .formatted(id, more));
  }

  String model(String name, IntPredicate knows) {
    return console.model(name, request -> answer(knows.test(task(request)) ? task(request) : 0));
  }

  /** It knows every task, and answers some only once they are released. */
  String modelThatWaits(String name, IntPredicate waits, CompletableFuture<?> released) {
    return console.model(
        name,
        request -> {
          Answer right = answer(task(request));
          return waits.test(task(request)) ? right.once(released) : right;
        });
  }

  private static int task(ModelRequest request) {
    return Integer.parseInt(request.prompt().replaceFirst("(?s).*?, say (\\d+).*", "$1"));
  }

  private static Answer answer(int number) {
    return Answer.text("The answer is " + number + ".");
  }
}
