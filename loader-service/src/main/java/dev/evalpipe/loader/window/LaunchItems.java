package dev.evalpipe.loader.window;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JsonParser;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.plan.Plan;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;

/** Makes a launch's items from its plan and the lines of its tasks. */
record LaunchItems(Launch launch, Plan plan) {

  static LaunchItems of(Launch launch, Payloads payloads) {
    return new LaunchItems(launch, payloads.plan(launch.requested().getPlanHash()));
  }

  BufferedReader openTasks(BlobStore blobs) {
    return undecodedLines(blobs.open(plan.data().tasksBlob()));
  }

  /**
   * In this charset a character is a byte, so {@link #bytesOf} gives each line as it was stored.
   */
  static BufferedReader undecodedLines(InputStream in) {
    return new BufferedReader(new InputStreamReader(in, ISO_8859_1));
  }

  static byte[] bytesOf(String undecoded) {
    return undecoded.getBytes(ISO_8859_1);
  }

  /** Reads no further than the id, so that a task is parsed only where it is used. */
  static String taskId(byte[] task) throws IOException {
    try (JsonParser parser = Json.MAPPER.createParser(task)) {
      parser.nextToken();
      for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
        parser.nextToken();
        if (key.equals("id")) {
          return parser.getText();
        }
        parser.skipChildren();
      }
    }
    throw new IOException("a stored task has no id");
  }

  Item item(int index, String taskId, int attempt) {
    int cell = index % plan.itemsPerTask() / plan.epochs();
    int sample = index % plan.epochs();
    return new Item(
        launch.runId(),
        launch.id(),
        launch.requested().getPlanHash(),
        index,
        plan.cells().get(cell).itemId(taskId, sample),
        taskId,
        sample,
        cell,
        attempt);
  }
}
