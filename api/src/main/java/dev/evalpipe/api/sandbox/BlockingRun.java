package dev.evalpipe.api.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxProcess.StdoutReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Runs a {@link SandboxProcess} to its end, within ten minutes, while the caller reads its output.
 */
public final class BlockingRun implements SandboxProcess.OutputListener {
  private static final int KEPT_ERROR_BYTES = 1000;

  private final Pipe stdout;
  private final ByteArrayOutputStream stderr = new ByteArrayOutputStream();
  private final CompletableFuture<Boolean> ended =
      new CompletableFuture<Boolean>().completeOnTimeout(false, 10, TimeUnit.MINUTES);

  private BlockingRun(Pipe stdout) {
    this.stdout = stdout;
    CompletableFuture<Void> _ = ended.thenRun(() -> HostProcess.closeQuietly(stdout.sink()));
  }

  /** Fails as REFUSED, with the standard error, on a status other than 0. */
  public static void complete(
      Function<SandboxProcess.OutputListener, SandboxProcess> start, StdoutReader reader) {
    try {
      new BlockingRun(Pipe.open()).run(start, reader);
    } catch (IOException e) {
      throw new SandboxFailure(Reason.LOST, "a process could not be run to its end: " + e, e);
    }
  }

  private void run(
      Function<SandboxProcess.OutputListener, SandboxProcess> start, StdoutReader reader)
      throws IOException {
    try (InputStream out = Channels.newInputStream(stdout.source());
        SandboxProcess process = start.apply(this)) {
      reader.read(out);
      out.transferTo(OutputStream.nullOutputStream());
      if (process
              .exitCode()
              .orElseThrow(
                  () -> new IOException(("it was cut off. " + stderr.toString(UTF_8)).strip()))
          != 0) {
        throw new SandboxFailure(Reason.REFUSED, stderr.toString(UTF_8).strip());
      }
    } finally {
      ended();
    }
  }

  @Override
  public void stdout(byte[] data) {
    try {
      Channels.newOutputStream(stdout.sink()).write(data);
    } catch (IOException readerHasLeft) {
      ended();
    }
  }

  @Override
  public void stderr(byte[] data) {
    stderr.write(data, 0, stderr.size() < KEPT_ERROR_BYTES ? data.length : 0);
  }

  @Override
  public void ended() {
    ended.complete(true);
  }
}
