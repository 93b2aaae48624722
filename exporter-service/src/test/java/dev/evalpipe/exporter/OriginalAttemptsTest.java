package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.redact.MaskedBlobs;
import dev.evalpipe.runtime.redact.RedactedText;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.run.AttemptLine;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OriginalAttemptsTest {
  private static final String VALUE = "tok-5c1d9e07ab3f4268";

  @TempDir Path directory;

  @Test
  void anArtifactWithAMaskedValueIsScoredAgainOnlyByAWorkerThatHasTheValue() {
    BlobStore store = new DirectoryBlobStore(directory.resolve("blobs"));
    BlobStore withValue = MaskedBlobs.of(store, List.of(VALUE));
    String blob = withValue.put(VALUE.getBytes(UTF_8));
    Attempt stored = TestRun.attempt("a", "done");
    Attempt written =
        stored.withStepOutputs(
            Map.of(), List.of(new Attempt.Artifact("key", blob, VALUE.length(), 0644)));
    OriginalAttempts originals = new OriginalAttempts(directory, null);

    Attempt restored =
        originals
            .decrypt(
                new AttemptLine(0, "a", null, stored, originals.encrypt(written, stored, store)))
            .attempt();

    assertThat(RedactedText.guard(withValue, restored).read(blob)).asString(UTF_8).isEqualTo(VALUE);
    assertThatThrownBy(() -> RedactedText.guard(store, restored).read(blob))
        .hasMessageContaining("removed from the artifact key");
  }
}
