package dev.evalpipe.sandbox.rock;

import dev.evalpipe.api.NoOptions;
import dev.evalpipe.api.sandbox.BackendAbilities;
import dev.evalpipe.api.sandbox.BackendAbilities.ImageSupport;
import dev.evalpipe.api.sandbox.BackendAbilities.IsolationLevel;
import dev.evalpipe.api.sandbox.BackendContext;
import dev.evalpipe.api.sandbox.SandboxBackend;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.schemas.plan.SandboxProfile.Network;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** ROCK puts every container on its machine's default network, so only PUBLIC can be promised. */
public final class RockBackend extends SandboxBackend<NoOptions> {
  static final String NAME = "rock";

  record RockSettings(@Nullable RockServer rock) {}

  public RockBackend() {
    super(
        NAME,
        "A container of the ROCK server in the setting sandbox.rock. It needs network: public.",
        NoOptions.class,
        new BackendAbilities(
            ImageSupport.PREBUILT, IsolationLevel.REACHABLE_CONTAINER, Set.of(Network.PUBLIC)));
  }

  @Override
  public Class<? extends Record> settingsType() {
    return RockSettings.class;
  }

  @Override
  public BackendConnection<NoOptions> connect(BackendContext context) {
    RockServer server = BackendContext.readSettings(context.settings(), RockSettings.class).rock();
    if (server == null) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "no ROCK server is set: give its address in the setting sandbox.rock.url");
    }
    return RockConnection.open(new RockClient(server, context.timeout()), context.workerId());
  }
}
