package dev.evalpipe.console;

import dev.evalpipe.api.NoOptions;
import dev.evalpipe.clients.agent.AgentContext;
import dev.evalpipe.clients.agent.Outcome;
import dev.evalpipe.clients.agent.TypedHarness;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.HarnessNeeds;
import java.util.concurrent.atomic.AtomicInteger;

/** A harness whose first attempt meets an infrastructure failure after its model's reply. */
public final class FirstAttemptFails extends TypedHarness<NoOptions> {
  private final AtomicInteger attempts = new AtomicInteger();

  public FirstAttemptFails() {
    super("first_attempt_fails", "Fails once.", NoOptions.class);
  }

  @Override
  protected HarnessNeeds needs(NoOptions options) {
    return HarnessNeeds.DEFAULT.withSandbox(HarnessNeeds.SandboxUse.NEVER).withoutTools();
  }

  @Override
  protected Outcome turn(NoOptions options, AgentContext agent) throws InterruptedException {
    int attempt = attempts.incrementAndGet();
    agent.prompt(Message.user("This is try " + attempt));
    Outcome outcome = Outcome.of(agent.complete(agent.tools()));
    if (attempt == 1) {
      throw new ItemFailure(ItemFailure.Consequence.RETRY_ITEM, ErrorKind.IO_ERROR, "lost");
    }
    return outcome;
  }
}
