package dev.evalpipe.agent.external;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.evalpipe.agent.attempt.AgentResources;
import dev.evalpipe.agent.attempt.AgentSession;
import dev.evalpipe.agent.attempt.AttemptContext;
import dev.evalpipe.agent.external.gateway.ModelGateway;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.OptionValues;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.clients.agent.Outcome;
import dev.evalpipe.clients.agent.program.AgentProgram;
import dev.evalpipe.clients.agent.program.AgentServer;
import dev.evalpipe.clients.agent.program.ProgramFailure;
import dev.evalpipe.clients.agent.program.ProgramOptions;
import dev.evalpipe.clients.sandbox.Tunnel;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import dev.evalpipe.schemas.plan.AgentImage;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Runs an agent's program inside its sandbox, never on the worker's own machine, or asks a server.
 */
public final class ExternalAgentRunner implements AgentResources.ExternalAgents {
  private static final Pattern VERSION = Pattern.compile("\\d+(\\.\\d+)+[\\w.+-]{0,40}");
  private static final int NOT_FOUND = 127;
  private static final int MAX_CACHED_IMAGES = 1000;
  private static final String PROBE =
      "mkdir -p -m 700 \"$1\" \"$1/skills\" || exit 1; command -v \"$2\" >/dev/null || exit 127;"
          + " export HOME=$1; shift; [ $# = 1 ] || \"$@\" || exit 1";

  private final Supplier<Vertx> vertx;
  private final AgentServerClient servers;

  /** Asking for a version costs a start, so it is done once for each launch, worker and image. */
  private final Cache<String, String> versions =
      Caffeine.newBuilder().maximumSize(MAX_CACHED_IMAGES).build();

  public ExternalAgentRunner(Settings settings, BlobStore blobs, Supplier<Vertx> vertx) {
    this.vertx = vertx;
    this.servers = new AgentServerClient(settings, blobs, vertx);
  }

  @Override
  public Outcome run(AgentSession agent, AgentProgram program) throws InterruptedException {
    ProgramOptions options = OptionValues.read(agent.options(), ProgramOptions.class);
    IntegrityGuard guard = new IntegrityGuard(agent.attempt().id(), options.fewShot());
    // The dot keeps it from an agent's `rm -rf /tmp/*`.
    String directory = "/tmp/." + guard.newSession();
    // Only some items pay for asking the version, so it is not on their clock.
    AttemptContext attempt = agent.attempt();
    attempt
        .budget()
        .withClockPaused(() -> probe(agent, program, options, directory))
        .ifPresent(version -> attempt.harnessVersion(agent.spec().harness(), version));
    try (Service _ =
            attempt.activities().begin(Kind.PROGRAM, agent.agentId(), agent.spec().harness());
        ModelGateway gateway =
            new ModelGateway(
                vertx.get(),
                agent,
                options.hideTools(),
                program.placeholderFields(),
                guard::inspect);
        Tunnel tunnel = agent.sandbox().tunnel(gateway.address())) {
      ProgramEnvironment environment =
          ProgramEnvironment.create(agent, options, tunnel.port(), gateway.token(), directory);
      return new ProgramRun(agent, program, guard, environment, gateway, tunnel).run();
    } finally {
      ProgramPrompt.markRead(agent);
    }
  }

  @Override
  public Outcome run(AgentSession agent, AgentServer server) throws InterruptedException {
    try {
      return servers.ask(agent, server);
    } finally {
      ProgramPrompt.markRead(agent);
    }
  }

  /** Makes the run's directory, finds the program, and returns its version if it has one. */
  private Optional<String> probe(
      AgentSession agent, AgentProgram program, ProgramOptions options, String directory) {
    String executable = program.executable(options);
    String key =
        Json.text(
            Arrays.asList(
                agent.attempt().item().getLaunchId(),
                agent.attempt().sandboxes().worker(),
                agent.sandbox().realized().imageDigest(),
                options.agentImage(),
                executable));
    String known = versions.getIfPresent(key);
    List<String> arguments = new ArrayList<>(List.of(directory, executable));
    arguments.addAll(known == null ? program.versionArguments() : List.of());
    CommandResult found =
        agent.sandbox().exec(agent.asAgent(ProgramEnvironment.script(PROBE, arguments)));
    if (found.exitCode() == NOT_FOUND && agent.lastReply() == null) {
      throw missing(agent, executable);
    }
    if (!found.succeeded()) {
      throw new ProgramFailure(
          "%s cannot start in this sandbox:\n%s"
              .formatted(
                  agent.spec().harness(),
                  found.stderr().lines().limit(5).collect(Collectors.joining(" "))));
    }
    Optional<String> printed =
        VERSION.matcher(found.stdout()).results().findFirst().map(MatchResult::group);
    printed.ifPresent(version -> versions.put(key, version));
    return printed.or(() -> Optional.ofNullable(known));
  }

  private static ItemFailure missing(AgentSession agent, String executable) {
    AgentImage image = agent.spec().needs().image();
    String fix = "Put it in the profile's image or files, or in the image of options.agent_image";
    if (agent.sandbox().realized().image() == null) {
      fix = "Install it under /usr/local, or add its directory to the setting sandbox.local_paths";
    } else if (image != null && !image.required()) {
      fix =
          "Run 'docker build -t %s images/%s', or name an image that has it in options.agent_image"
              .formatted(image.name(), agent.spec().harness());
    }
    // Where each task has an image of its own, the next may have the program.
    return new ItemFailure(
        agent.attempt().scenario().hasOwnSandbox(agent.attempt().task())
            ? ItemFailure.Consequence.END_ITEM
            : ItemFailure.Consequence.STOP_RUN,
        ErrorKind.HARNESS_MISSING,
        "the sandbox has no program '" + executable + "'. " + fix);
  }
}
