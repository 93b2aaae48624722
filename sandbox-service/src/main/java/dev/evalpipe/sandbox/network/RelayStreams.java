package dev.evalpipe.sandbox.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxProcess;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.function.BiFunction;
import org.apache.commons.io.IOUtils;

/** The relay's standard streams as pipes, so that a download waits for its reader. */
final class RelayStreams implements SandboxProcess.OutputListener, AutoCloseable {
  private final Pipe in = pipe();
  private final Pipe out = pipe();
  private final OutputStream toRelay = Channels.newOutputStream(in.sink());
  private final OutputStream fromRelay = Channels.newOutputStream(out.sink());
  private final SandboxProcess process;
  private volatile String lastError = "it ended at once";

  RelayStreams(BiFunction<InputStream, SandboxProcess.OutputListener, SandboxProcess> start) {
    try {
      process = start.apply(Channels.newInputStream(in.source()), this);
    } catch (SandboxFailure e) {
      closePipes();
      throw e;
    }
  }

  InputStream stdout() {
    return Channels.newInputStream(out.source());
  }

  synchronized void write(byte[] frame) {
    try {
      toRelay.write(frame);
    } catch (IOException e) {
      throw new SandboxFailure(SandboxFailure.Reason.LOST, "the relay has ended", e);
    }
  }

  boolean connectionBroke() {
    return process.connectionBroke();
  }

  String lastError() {
    return lastError;
  }

  @Override
  public void stdout(byte[] data) {
    try {
      fromRelay.write(data);
    } catch (IOException e) {
      ended();
    }
  }

  @Override
  public void stderr(byte[] data) {
    lastError = new String(data, UTF_8).strip();
  }

  @Override
  public void ended() {
    IOUtils.closeQuietly(out.sink());
  }

  @Override
  public void close() {
    closePipes();
    process.close();
  }

  private void closePipes() {
    IOUtils.closeQuietly(in.sink(), in.source(), out.sink(), out.source());
  }

  private static Pipe pipe() {
    try {
      return Pipe.open();
    } catch (IOException e) {
      throw new SandboxFailure(SandboxFailure.Reason.LOST, "cannot open a pipe: " + e, e);
    }
  }
}
