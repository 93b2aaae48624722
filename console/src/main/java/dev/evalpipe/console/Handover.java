package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets an open page find the next console on the same runs, though each has a new token.
 *
 * <p>A console gives its pages a ticket, and saves it in a private file. The next console takes the
 * same port, and shows the ticket's proof with every 401. Only then does a page send the ticket's
 * pass, for which it gets the new token. So another user who takes the free port learns nothing,
 * and a ticket is used up before its proof is shown.
 */
final class Handover {
  private static final Logger LOG = LoggerFactory.getLogger(Handover.class);
  private static final Duration VALID = Duration.ofDays(1);
  private static final Duration SAVE_EVERY = Duration.ofMinutes(1);

  /** What a console shares with its open pages and its successor. */
  record Ticket(int port, String proof, String pass) {}

  private final Path directory;
  private final String prefix;
  private final String proof = Tokens.secret();
  private final String pass = Tokens.secret();
  private boolean spent;
  private long nextSaveNanos = System.nanoTime();
  private volatile int port;
  private volatile @Nullable Ticket inherited;

  Handover(Path stateDirectory, Path runs, String host) {
    this.directory = stateDirectory.resolve("consoles");
    this.prefix = Sha256.of((host + " " + runs.toAbsolutePath().normalize()).getBytes(UTF_8)) + "-";
  }

  /**
   * Listens on the wanted port. If that is 0, it prefers one where a page waits.
   *
   * @param bind returns the port that it listens on, or throws BadInputException
   */
  int listen(int wanted, IntUnaryOperator bind) {
    for (Ticket ticket : savedTickets()) {
      try {
        if (wanted == 0 || wanted == ticket.port()) {
          port = bind.applyAsInt(ticket.port());
          inherited = ticket;
          return port;
        }
      } catch (BadInputException taken) {
        LOG.debug("The port of an earlier console is in use", taken);
      }
    }
    port = bind.applyAsInt(wanted);
    return port;
  }

  /** The ticket of the console that last had this port. It cannot be inherited again. */
  synchronized @Nullable Ticket useInherited() {
    if (inherited != null && !spent) {
      spent = true;
      inherited = file().toFile().delete() ? inherited : null;
    }
    return inherited;
  }

  /** The ticket for this console's pages. It stays valid for a day after one last asked. */
  synchronized Ticket issue() {
    Ticket ticket = new Ticket(port, proof, pass);
    if (System.nanoTime() - nextSaveNanos < 0) {
      return ticket;
    }
    nextSaveNanos = System.nanoTime() + SAVE_EVERY.toNanos();
    useInherited();
    try {
      Path partial = Files.createTempFile(PrivateFiles.createDirectories(directory), null, null);
      Files.move(Files.write(partial, Json.bytes(ticket)), file(), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      LOG.debug("No later console will admit this one's pages", e);
    }
    return ticket;
  }

  private Path file() {
    return directory.resolve(prefix + port);
  }

  /** Newest first. Removes those that have expired. */
  private List<Ticket> savedTickets() {
    File[] files = Objects.requireNonNullElse(directory.toFile().listFiles(), new File[0]);
    SortedMap<Long, Ticket> tickets = new TreeMap<>();
    for (File file : files) {
      try {
        if (file.lastModified() < System.currentTimeMillis() - VALID.toMillis()) {
          PrivateFiles.remove(file.toPath());
        } else if (file.getName().startsWith(prefix)) {
          tickets.put(
              file.lastModified(), Json.read(Files.readAllBytes(file.toPath()), Ticket.class));
        }
      } catch (IOException | UncheckedIOException e) {
        LOG.debug("{} is no ticket", file, e);
      }
    }
    return List.copyOf(tickets.reversed().values());
  }
}
