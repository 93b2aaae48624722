package dev.evalpipe.schemas.run;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class PaceTest {
  @Test
  void aHundredItemsOfTenSecondsLeaveAboutSixteenMinutes() {
    Pace pace = new Pace(0, 0);
    assertThat(pace.secondsLeft(100, 9_000)).isNull();

    pace.update(10_000, 1);

    assertThat(pace.secondsLeft(99, 10_000)).isEqualTo(990);
    assertThat(pace.secondsLeft(99, 19_000)).isEqualTo(990);
    assertThat(pace.secondsLeft(99, 110_000)).as("in a stall").isEqualTo(9900);
  }

  @Test
  void itemsFromBeforeAResumeAndASlowStartSetNoPace() {
    Pace pace = new Pace(0, 5000);
    for (int item = 1; item <= 400; item++) {
      pace.update(60_000 + item * 1000L, 5000 + item);
    }

    assertThat(pace.rate(460_000)).isEqualTo(1);
  }

  @Property(seed = "19", tries = 100)
  void itemsInWavesGiveASteadyRate(
      @ForAll @IntRange(min = 1, max = 200) int width,
      @ForAll @IntRange(min = 2, max = 600) int seconds) {
    Pace pace = new Pace(0, 0);
    double truth = (double) width / seconds;
    for (int wave = 1; wave <= 12; wave++) {
      long now = wave * seconds * 1000L;
      for (int item = 1; item <= width; item++) {
        pace.update(now - width + item, (wave - 1) * width + item);
      }
      assertThat(pace.rate(now + seconds * 500L)).isBetween(truth * 0.9, truth * 1.35);
    }
  }
}
