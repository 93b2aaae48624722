package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.redact.Encryption;
import dev.evalpipe.runtime.redact.RedactedText;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.run.AttemptLine;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps an encrypted copy of each attempt that redaction alters, so that it can be scored again as
 * it was written. The key stays in the user's state directory, so a shared run reveals nothing. On
 * a cluster a second copy is encrypted with the cluster's secret, for an exporter that has another
 * disk.
 */
public final class OriginalAttempts {
  private static final Logger LOG = LoggerFactory.getLogger(OriginalAttempts.class);

  /** An attempt whose altered artifacts are larger than this in all gets no copy. */
  private static final int MAX_ARTIFACT_BYTES = 4 << 20;

  /** Between two copies. Base64 has no such character. */
  private static final String SEPARATOR = " ";

  private final Path keyFile;
  private final byte @Nullable [] clusterKey;

  /** An attempt as it was written, with the content of each artifact that redaction altered. */
  record Original(Attempt attempt, List<byte[]> alteredArtifacts) {}

  public OriginalAttempts(Path stateDirectory, @Nullable String clusterSecret) {
    this.clusterKey =
        clusterSecret == null
            ? null
            : Sha256.digest().digest(("originals " + clusterSecret).getBytes(UTF_8));
    this.keyFile = stateDirectory.resolve("redaction.key");
  }

  /** The copy to store beside the redacted attempt, or null where none can be made. */
  @Nullable String encrypt(Attempt original, Attempt redacted, BlobStore source) {
    List<Attempt.Artifact> altered =
        original.artifacts().stream().filter(file -> !redacted.artifacts().contains(file)).toList();
    if (altered.stream().mapToLong(Attempt.Artifact::size).sum() > MAX_ARTIFACT_BYTES) {
      return null;
    }
    List<byte[]> contents = altered.stream().map(file -> source.read(file.blob())).toList();
    try {
      // Only a worker that has a masked value can put it back, so others must know that it is gone.
      boolean masked = false;
      for (byte[] content : contents) {
        masked |= RedactedText.hasMask(new ByteArrayInputStream(content));
      }
      ObjectNode tree = Json.MAPPER.valueToTree(original);
      Attempt kept =
          masked ? Json.MAPPER.treeToValue(tree.put("redacted", true), Attempt.class) : original;
      byte[] json = Json.bytes(new Original(kept, contents));
      List<String> copies = new ArrayList<>();
      try {
        createKey();
      } catch (IOException e) {
        LOG.debug("{} cannot be made", keyFile, e);
      }
      for (byte[] key : keys()) {
        copies.add(Encryption.encrypt(key, json));
      }
      return copies.isEmpty() ? null : String.join(SEPARATOR, copies);
    } catch (IOException | GeneralSecurityException e) {
      LOG.debug("Only the redacted attempt is kept, since {} cannot be used", keyFile, e);
      return null;
    }
  }

  /** Gives the redacted attempt where there is no copy, or this user lacks its key. */
  Original decrypt(AttemptLine line) {
    String copies = line.encryptedOriginal();
    for (String copy : copies == null ? new String[0] : copies.split(SEPARATOR, -1)) {
      for (byte[] key : keys()) {
        try {
          Original original = Json.read(Encryption.decrypt(key, copy), Original.class);
          return new Original(
              original.attempt().withKeptVerdict(line.attempt().keptVerdict()),
              original.alteredArtifacts());
        } catch (GeneralSecurityException | IllegalArgumentException e) {
          LOG.debug("A key does not decrypt the attempt of {}", line.itemId(), e);
        }
      }
    }
    return new Original(line.attempt(), List.of());
  }

  private List<byte[]> keys() {
    List<byte[]> keys = new ArrayList<>();
    try {
      keys.add(Files.readAllBytes(keyFile));
    } catch (IOException e) {
      LOG.debug("{} cannot be read", keyFile, e);
    }
    if (clusterKey != null) {
      keys.add(clusterKey);
    }
    return keys;
  }

  /** A link never replaces a file, so processes that race here all use the first one's key. */
  private void createKey() throws IOException {
    if (Files.exists(keyFile)) {
      return;
    }
    Path directory = PrivateFiles.createDirectories(keyFile.resolveSibling(""));
    Path ownerOnly = Files.createTempFile(directory, "redaction", ".partial");
    try {
      Files.write(ownerOnly, Encryption.randomBytes(Encryption.KEY_BYTES), StandardOpenOption.SYNC);
      Files.createLink(keyFile, ownerOnly);
    } catch (FileAlreadyExistsException lostRace) {
      LOG.debug("{} has just been made by another run", keyFile);
    } finally {
      Files.delete(ownerOnly);
    }
  }
}
