package dev.evalpipe.loader.data;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.evalpipe.clients.scoring.TargetReader;
import dev.evalpipe.loader.data.files.DataFile;
import dev.evalpipe.loader.data.files.Shards;
import dev.evalpipe.loader.data.formats.FileLayout;
import dev.evalpipe.loader.data.formats.RowPath;
import dev.evalpipe.loader.data.rows.BadColumnException;
import dev.evalpipe.loader.data.rows.Columns;
import dev.evalpipe.loader.input.Problems;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Problem;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.LetteredChoices;
import dev.evalpipe.schemas.plan.RowTemplate;
import dev.evalpipe.schemas.plan.Task;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The few-shot examples of a data set: the first rows of each group, so that its tasks share one
 * prefix, which a server can cache. A group keeps more, for the tasks that are themselves examples.
 */
final class ExamplePool extends CompanionRows {
  /** The part of a file's name that tells splits apart, as in {@code anatomy_dev}. */
  private static final Pattern SPLIT =
      Pattern.compile("(?i)(?:^|[_.-])(?:test|dev|train|val|valid|validation)(?=$|[_.-])");

  private static final Pattern SPACE = Pattern.compile("[\\s\\h]+");

  private final JoinedRows joined;
  private final FewShot spec;

  /** Whether the examples have files of their own. */
  private final boolean separate;

  private final Set<DataFile> ofData;

  private final TaskBuilder builder;
  private final List<BadColumnException> faults = new ArrayList<>();
  private final Set<String> shownColumns = new HashSet<>();

  private final Map<List<String>, Candidates> groups = new HashMap<>();

  private @Nullable DataFile file;
  private long rows;

  private record PooledExample(Set<String> identities, Task.Example example) {}

  /** A group's first rows. A question may be among them twice, as one is in MMLU. */
  private static final class Candidates {
    final List<PooledExample> rows = new ArrayList<>();
    final Map<String, Integer> copies = new HashMap<>();

    /** The most rows that one task may have to pass over, since they ask its question. */
    int spare;

    boolean suffice(int count) {
      return rows.size() - spare >= count;
    }
  }

  ExamplePool(DatasetReader data, JoinedRows joined) {
    super(data);
    DatasetSpec dataset = data.spec();

    this.joined = joined;
    this.spec = dataset.fewShot();
    this.ofData = Set.copyOf(dataset.files());
    this.separate = Collections.disjoint(ofData, spec.files());
    this.builder =
        new TaskBuilder(
            dataset, data.needs(), new ImageColumns(data.blobs(), data.promptHash()), faults::add);
    // A written answer may name a letter, which holds only in the row's own order.
    if (spec.answer() != null && !spec.answerColumns().contains(FewShot.TARGET)) {
      builder.choices.keepOrder();
    }
    Stream.of(data.needs().asked, dataset.choices(), dataset.images())
        .forEach(shownColumns::addAll);
    shownColumns.add(dataset.input());
    if (spec.answer() == null
        || !dataset.choices().isEmpty()
        || spec.answerColumns().contains(FewShot.TARGET)) {
      shownColumns.add(dataset.target());
    }
    Columns wanted =
        builder
            .columns
            .and(spec.by())
            .and(spec.answerColumns())
            .and(spec.where().conditions().keySet());
    for (DataFile next : spec.files()) {
      file = next;
      FileLayout layout = ofData.contains(next) ? dataset.layout() : dataset.layout().byName();
      builder.startFile(next, layout);
      read(next, layout, wanted);
    }
  }

  /** A row of the data is refused, skipped or excluded when the tasks are read. */
  @Override
  public void badRow(long line, String message, String fix) {
    if (!ofData.contains(Objects.requireNonNull(file))) {
      super.badRow(line, message, fix);
    }
  }

  @Override
  void take(ObjectNode row) {
    rows++;
    DataFile source = Objects.requireNonNull(file);
    row.putIfAbsent(DataFile.FILE, TextNode.valueOf(source.name()));
    row.putIfAbsent(DataFile.DIRECTORY, TextNode.valueOf(source.directoryName()));
    if (!separate) {
      joined.complete(row, source.name());
    }
    if (!spec.where().keeps(row)) {
      return;
    }
    Candidates group = groups.computeIfAbsent(group(row), _ -> new Candidates());
    if (!group.suffice(spec.count())) {
      faults.clear();
      Task task = builder.build(row, "example " + rows, true);
      for (BadColumnException fault : faults) {
        if (shownColumns.contains(fault.column)) {
          throw fault;
        }
      }
      Task.Example example = example(task);
      Set<String> identities = identities(task);
      int copies = 0;
      for (String identity : identities) {
        copies = Math.max(copies, group.copies.merge(identity, 1, Integer::sum));
      }
      if (copies <= spec.count()) {
        group.rows.add(new PooledExample(identities, example));
        group.spare = Math.max(group.spare, copies * identities.size());
        data.promptHash().add(Json.bytes(example));
      }
    }
  }

  @Override
  public boolean full() {
    return super.full()
        || (spec.by().isEmpty()
            && !groups.isEmpty()
            && candidates(List.of()).suffice(spec.count()));
  }

  private Candidates candidates(List<String> group) {
    return Objects.requireNonNullElseGet(groups.get(group), Candidates::new);
  }

  /**
   * Throws {@link BadColumnException} where there are too few. A file of just enough examples may
   * hold a copy of a question, and that task then does without it.
   */
  List<Task.Example> examplesFor(Task task) {
    Set<String> own = identities(task);
    List<String> group = group(task.row());
    List<Task.Example> examples =
        candidates(group).rows.stream()
            .filter(row -> Collections.disjoint(row.identities(), own))
            .limit(spec.count())
            .map(PooledExample::example)
            .toList();
    if (examples.size() < spec.count()
        && candidates(group).rows.size() >= spec.count()
        && separate) {
      data.selection()
          .noteRepair(
              Problem.in(
                  "task " + task.id(),
                  "an example is the question itself, so "
                      + examples.size()
                      + " of "
                      + spec.count()
                      + " are shown",
                  ""));
    } else if (examples.size() < spec.count()) {
      String like = group.isEmpty() ? "" : " for " + Problems.quote(String.join(", ", group));
      throw new BadColumnException(
          "few_shot",
          "has %d of %d examples%s, apart from the question itself"
              .formatted(examples.size(), spec.count(), like),
          "add examples, or lower dataset.few_shot.count");
    }
    return examples;
  }

  private List<String> group(JsonNode row) {
    return spec.by().stream()
        .map(
            column -> {
              String value = Columns.label(Columns.require(row, column));
              return column.equals(DataFile.FILE)
                  ? SPLIT.matcher(Shards.setOf(value)).replaceAll("")
                  : value;
            })
        .toList();
  }

  /** Keeps of the row only what a prompt shows, since every task carries its examples. */
  private Task.Example example(Task task) {
    ObjectNode shown = Json.object();
    data.needs().asked.forEach(column -> shown.set(column, RowTemplate.lookup(task.row(), column)));
    return new Task.Example(
        new Task(
            "",
            shown,
            task.input(),
            task.choices().isEmpty() ? List.of() : task.targets(),
            task.choices(),
            Map.of(),
            null),
        answer(task),
        spec.answer() != null);
  }

  private String answer(Task task) {
    boolean all = data.needs().readsTargetsAs(TargetReader.TargetType.ALL_CHOICES);
    String target =
        all ? String.join(", ", task.targets()) : task.targets().stream().findFirst().orElse("");
    String template = spec.answer();
    String answer =
        task.choices().isEmpty() || target.isEmpty() ? target : LetteredChoices.answer(target);
    if (template != null) {
      ObjectNode row = ((ObjectNode) task.row()).put(FewShot.TARGET, target);
      for (String column : spec.answerColumns()) {
        if (Columns.require(row, column).isNull()) {
          throw new BadColumnException(
              column, "is null, and few_shot.answer uses it", "give it a value");
        }
      }
      answer = RowTemplate.fill(template, row);
    }
    if (answer.isBlank()) {
      throw new BadColumnException(
          "few_shot",
          "the example has no answer",
          "give the row one, or set dataset.few_shot.answer");
    }
    return answer;
  }

  /**
   * Two rows share one of these if they ask the same, with the same choices or the same right one.
   * Either would give the other's answer away, whatever their ids, files, spacing and letter case.
   */
  private Set<String> identities(Task task) {
    String question = question(task);
    if (task.choices().isEmpty()) {
      return Set.of(question);
    }
    Stream<String> right =
        IntStream.range(0, task.choices().size())
            .filter(i -> task.targets().contains(LetteredChoices.letter(i)))
            .mapToObj(task.choices()::get);
    return Stream.of(
            task.choices().stream(), task.targets().isEmpty() ? task.choices().stream() : right)
        .map(
            choices ->
                choices
                    .map(ExamplePool::folded)
                    .sorted()
                    .collect(Collectors.joining("\n", question + "\n", "")))
        .collect(Collectors.toSet());
  }

  private static String folded(String text) {
    return SPACE
        .matcher(Normalizer.normalize(text, Normalizer.Form.NFC))
        .replaceAll(" ")
        .strip()
        .toLowerCase(Locale.ROOT);
  }

  private String question(Task task) {
    List<String> parts = new ArrayList<>();
    boolean inputIsSent = data.needs().input || data.needs().inputIfPresent;
    for (Message message : task.input()) {
      if (inputIsSent && message.role() != Message.Role.SYSTEM) {
        parts.add(LetteredChoices.removeFrom(message.text(), task.choices()));
      }
      message.images().forEach(image -> parts.add(image.blob()));
    }
    Set<String> incidental =
        Set.of(LetteredChoices.COLUMN, DataFile.FILE, DataFile.DIRECTORY, RowPath.KEY);
    data.needs().asked.stream()
        .filter(
            column ->
                !incidental.contains(column)
                    && !column.equals(builder.idColumn)
                    && !data.spec().choices().contains(column))
        .forEach(column -> parts.add(Columns.text(RowTemplate.lookup(task.row(), column))));
    return parts.stream().map(ExamplePool::folded).collect(Collectors.joining("\n"));
  }
}
