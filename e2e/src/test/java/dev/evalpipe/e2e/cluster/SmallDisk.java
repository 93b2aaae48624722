package dev.evalpipe.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.runtime.PrivateFiles;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A small tmpfs in a mount namespace of its own, so that it ends with the test's processes. */
final class SmallDisk implements AutoCloseable {
  private final Process holder;
  private final Path directory;
  private final int mebibytes;

  SmallDisk(Path directory, int mebibytes) throws IOException {
    this.directory = Files.createDirectories(directory);
    this.mebibytes = mebibytes;
    this.holder =
        new ProcessBuilder(
                "unshare",
                "--mount",
                "--map-root-user",
                "sh",
                "-c",
                "mount -t tmpfs -o size="
                    + mebibytes
                    + "m small \"$0\" && echo mounted && exec cat",
                directory.toString())
            .redirectErrorStream(true)
            .start();
    assertThat(holder.inputReader().readLine()).isEqualTo("mounted");
  }

  /** What to start a process under, so that it sees the disk. */
  List<String> wrapper() {
    return List.of(
        "nsenter",
        "--user",
        "--mount",
        "--preserve-credentials",
        "--target",
        Long.toString(holder.pid()),
        "env",
        "--chdir=" + directory.getParent());
  }

  /** The way to the disk from outside its namespace. */
  Path path() {
    return Path.of("/proc/" + holder.pid() + "/root" + directory);
  }

  void fill() {
    assertThatThrownBy(
            () -> {
              try (OutputStream out = new FileOutputStream(path().resolve("filler").toFile())) {
                byte[] mebibyte = new byte[1 << 20];
                for (int written = 0; written <= mebibytes; written++) {
                  out.write(mebibyte);
                }
              }
            })
        .isInstanceOf(IOException.class);
  }

  /** Takes all of the free space but that much, so that no write of another process fails. */
  void fillLeaving(int bytes) throws IOException {
    Files.write(path().resolve("filler"), new byte[(int) path().toFile().getUsableSpace() - bytes]);
  }

  void empty() throws IOException {
    try (Stream<Path> entries = Files.list(path())) {
      entries.forEach(PrivateFiles::remove);
    }
    assertThat(path()).isEmptyDirectory();
  }

  void free() throws IOException {
    Files.delete(path().resolve("filler"));
  }

  @Override
  public void close() {
    holder.destroyForcibly();
  }
}
