package dev.evalpipe.runtime.blob;

import dev.evalpipe.api.BlobStore;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** The hash that names blobs, cases and data. */
public final class Sha256 {
  private static final Pattern NAME = Pattern.compile("[0-9a-f]{64}");

  private Sha256() {}

  public static MessageDigest digest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  public static String hex(MessageDigest digest) {
    return HexFormat.of().formatHex(digest.digest());
  }

  public static String of(byte[] bytes) {
    return HexFormat.of().formatHex(digest().digest(bytes));
  }

  public static String of(Path file) throws IOException {
    return write(out -> Files.copy(file, out), OutputStream.nullOutputStream());
  }

  /** Writes the content to {@code out}, closes that, and returns the content's hash. */
  public static String write(BlobStore.Content content, OutputStream out) throws IOException {
    MessageDigest digest = digest();
    try (OutputStream hashing =
        new BufferedOutputStream(new DigestOutputStream(out, digest), 1 << 16)) {
      content.writeTo(hashing);
    }
    return hex(digest);
  }

  public static boolean isName(String text) {
    return NAME.matcher(text).matches();
  }

  /** Returns the name if it is a hash, and so cannot point outside a store. */
  public static String checked(String name) {
    if (!isName(name)) {
      throw new IllegalArgumentException("not a blob name: " + name);
    }
    return name;
  }
}
