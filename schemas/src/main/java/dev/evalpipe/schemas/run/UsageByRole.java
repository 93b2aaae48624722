package dev.evalpipe.schemas.run;

import dev.evalpipe.schemas.chat.Usage;
import java.util.Objects;

/** What models consumed, by the part that they played. The four add up to the total. */
public record UsageByRole(Usage agents, Usage judges, Usage simulatedUser, Usage paraphrasers) {
  public static final UsageByRole NONE =
      new UsageByRole(Usage.NONE, Usage.NONE, Usage.NONE, Usage.NONE);

  public static UsageByRole of(Result result) {
    return new UsageByRole(
        result.usage(),
        result.judgeUsage(),
        Objects.requireNonNullElse(result.userUsage(), Usage.NONE),
        Objects.requireNonNullElse(result.paraphraseUsage(), Usage.NONE));
  }

  public UsageByRole plus(UsageByRole other) {
    return new UsageByRole(
        agents.plus(other.agents),
        judges.plus(other.judges),
        simulatedUser.plus(other.simulatedUser),
        paraphrasers.plus(other.paraphrasers));
  }

  public Usage total() {
    return agents.plus(judges).plus(simulatedUser).plus(paraphrasers);
  }
}
