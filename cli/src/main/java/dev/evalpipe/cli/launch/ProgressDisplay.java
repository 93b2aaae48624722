package dev.evalpipe.cli.launch;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.exporter.report.Figures;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.Pace;
import dev.evalpipe.schemas.run.Progress;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A run's progress: a bar that redraws itself on a terminal, and a line now and then elsewhere. */
public final class ProgressDisplay implements Service {
  private static final String CLEAR_LINE = "\r\033[K";
  private static final int BAR_WIDTH = 16;
  private static final long LINE_EVERY_MILLIS = 5000;
  private static final int NOTICES_REMEMBERED = 1000;

  private final PrintStream out;
  private final boolean terminal;
  private final LongSupplier clock;
  private final Cache<String, Boolean> printedNotices =
      Caffeine.newBuilder().maximumSize(NOTICES_REMEMBERED).executor(Runnable::run).build();
  private @Nullable Progress progress;
  private @Nullable Pace pace;
  private long lastLineMillis;

  ProgressDisplay(PrintStream out, boolean terminal, LongSupplier clock) {
    this.out = out;
    this.terminal = terminal;
    this.clock = clock;
    this.lastLineMillis = clock.getAsLong() - LINE_EVERY_MILLIS / 2;
  }

  /** Java cannot tell whether standard error is a terminal, so the launcher script says. */
  static ProgressDisplay onStandardError() {
    return new ProgressDisplay(
        System.err, Boolean.getBoolean("evalpipe.terminal"), System::currentTimeMillis);
  }

  /** The counts and the running score, as {@code status} shows them too. */
  public static String describe(Progress progress) {
    String counts =
        String.format(
            Locale.ROOT,
            "%,d/%,d done, %,d errors",
            progress.finished(),
            progress.expected(),
            progress.error());
    String scorer = progress.scores().isEmpty() ? "" : progress.scores().getFirst().scorer();
    List<Progress.RunningMean> cells =
        progress.scores().stream()
            .filter(score -> score.scorer().equals(scorer) && score.count() > 0)
            .toList();
    if (cells.isEmpty()) {
      return counts;
    }
    int items = cells.stream().mapToInt(Progress.RunningMean::count).sum();
    double mean = cells.stream().mapToDouble(cell -> cell.mean() * cell.count()).sum() / items;
    Interval bounds = cells.size() == 1 && progress.error() > 0 ? cells.getFirst().bounds() : null;
    return counts
        + String.format(
            Locale.ROOT,
            ", %,d scored: %s %s",
            items,
            TerminalText.plain(scorer),
            Figures.brief(mean))
        + (bounds == null
            ? ""
            : " (bounds %s to %s)"
                .formatted(Figures.brief(bounds.low()), Figures.brief(bounds.high())));
  }

  synchronized void update(Progress latest) {
    progress = latest;
    long now = clock.getAsLong();
    if (pace == null) {
      pace = new Pace(now, latest.finished());
    }
    pace.update(now, latest.finished());
  }

  /** Prints a message above the bar, once. */
  synchronized void notice(String message) {

    if (printedNotices.asMap().put(message, true) == null) {
      out.println((terminal ? CLEAR_LINE : "") + TerminalText.plain(message));
    }
  }

  synchronized void draw() {
    if (progress == null || pace == null) {
      return;
    }
    long now = clock.getAsLong();
    int done = progress.finished();
    String line = describe(progress) + timeLeft(pace, progress.expected() - done, now);
    if (terminal) {
      int filled = (int) ((long) BAR_WIDTH * done / Math.max(1, progress.expected()));
      // Wrapping is off while the bar is drawn, so that a narrow terminal cuts it and does not
      // scroll.
      out.print(
          CLEAR_LINE
              + "\033[?7l"
              + "█".repeat(filled)
              + "░".repeat(BAR_WIDTH - filled)
              + " "
              + line
              + "\033[?7h");
    } else if (now - lastLineMillis >= LINE_EVERY_MILLIS) {
      lastLineMillis = now;
      out.println(line);
    }
  }

  @Override
  public synchronized void close() {
    if (terminal) {
      out.print(CLEAR_LINE);
    }
  }

  private static String timeLeft(Pace pace, int items, long now) {
    Long seconds = pace.secondsLeft(items, now);
    if (seconds == null) {
      return "";
    }
    double rate = pace.rate(now);
    Duration rest = Duration.ofSeconds(seconds);
    return String.format(Locale.ROOT, rate < 10 ? ", %.2f/s" : ", %,.0f/s", rate)
        + String.format(
            Locale.ROOT,
            ", %d:%02d:%02d left",
            rest.toHours(),
            rest.toMinutesPart(),
            rest.toSecondsPart());
  }
}
