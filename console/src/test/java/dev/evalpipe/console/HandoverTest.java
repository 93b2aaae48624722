package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.schemas.BadInputException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which console may admit the pages of an earlier one. */
class HandoverTest {
  private static final IntUnaryOperator FREE = port -> port == 0 ? 9000 : port;

  @TempDir Path state;
  private Handover.Ticket ticket;

  @BeforeEach
  void issue() {
    Handover first = handover("results");
    first.listen(7000, FREE);
    ticket = first.issue();
  }

  @Test
  void theNextConsoleOnTheSameRunsTakesThePortAndUsesTheTicketUp() throws IOException {
    assertThat(Files.getPosixFilePermissions(state.resolve("consoles")))
        .isEqualTo(PosixFilePermissions.fromString("rwx------"));
    assertThat(handover("results").listen(0, FREE)).as("a run that no page finds").isEqualTo(7000);
    Handover next = handover("results");

    assertThat(next.listen(0, FREE)).isEqualTo(7000);
    assertThat(next.useInherited()).isEqualTo(ticket);
    assertThat(handover("results").listen(0, FREE)).isEqualTo(9000);
    assertThat(next.issue().pass()).isNotEqualTo(ticket.pass());
  }

  @Test
  void noConsoleOnAnotherPortOrOtherRunsShowsTheProof() {
    Handover displaced = handover("results");
    displaced.listen(
        0,
        port -> {
          if (port == 7000) {
            throw new BadInputException("in use", "choose another");
          }
          return 9000;
        });
    Handover moved = handover("results");
    moved.listen(8000, FREE);
    Handover other = handover("other");
    other.listen(7000, FREE);

    assertThat(List.of(displaced, moved, other))
        .allSatisfy(console -> assertThat(console.useInherited()).isNull());
  }

  @Test
  void aTicketExpiresAfterADay() {
    for (File file : state.resolve("consoles").toFile().listFiles()) {
      assertThat(file.setLastModified(System.currentTimeMillis() - Duration.ofHours(25).toMillis()))
          .isTrue();
    }

    assertThat(handover("results").listen(0, FREE)).isEqualTo(9000);
    assertThat(state.resolve("consoles")).isEmptyDirectory();
  }

  private Handover handover(String runs) {
    return new Handover(state, Path.of(runs), "127.0.0.1");
  }
}
