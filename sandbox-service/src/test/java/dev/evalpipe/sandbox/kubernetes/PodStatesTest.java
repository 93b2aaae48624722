package dev.evalpipe.sandbox.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ends that a cluster of one node cannot be brought to quickly, or at all. */
class PodStatesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Evicted    | Pod ephemeral local storage usage exceeds the total limit of containers 30Mi. | BROKEN
          Evicted    | Container sandbox exceeded its local ephemeral storage limit "30Mi".          | BROKEN
          Evicted    | The node was low on resource: ephemeral-storage.                              | LOST
          Evicted    | The node was low on resource: memory.                                         | LOST
          Terminated | Pod was terminated in response to imminent node shutdown.                     | LOST
          """)
  void onlyAnEvictionForItsOwnLimitIsTheAgentsDoing(String why, String message, Reason reason) {
    // An earlier kill of one process leaves this reason on the container, however it ends.
    PodStatus status = ended("OOMKilled", 137).withReason(why).withMessage(message).build();
    assertThat(PodStates.end(status, true)).map(SandboxFailure::reason).hasValue(reason);
  }

  @ParameterizedTest
  @CsvSource({
    "OOMKilled, 137, true, BROKEN",
    "OOMKilled, 137, false, LOST",
    "Completed, 0, true, BROKEN",
    "Error, 143, true, BROKEN",
    "Error, 137, true, LOST",
    "Unknown, 255, true, LOST"
  })
  void aContainerThatItsNodeEndedIsLost(String why, int code, boolean limited, Reason reason) {
    assertThat(PodStates.end(ended(why, code).build(), limited))
        .map(SandboxFailure::reason)
        .hasValue(reason);
  }

  @ParameterizedTest
  @CsvSource({
    "Unknown, 255, true",
    "ContainerStatusUnknown, 137, true",
    "Error, 137, true",
    "OOMKilled, 137, false",
    "StartError, 128, false",
    "Error, 1, false"
  })
  void aNodeThatFailsUnderAStartingPodIsNotTheImagesFault(String why, int code, boolean byNode) {
    PodStatus status = ended(why, code).build();
    assertThat(
            PodStates.endedByNode(
                status.getContainerStatuses().getFirst().getState().getTerminated()))
        .isEqualTo(byNode);
  }

  private static PodStatusBuilder ended(String reason, int exitCode) {
    return new PodStatusBuilder()
        .addNewContainerStatus()
        .withName(PodSpecs.SANDBOX)
        .withNewState()
        .withNewTerminated()
        .withReason(reason)
        .withExitCode(exitCode)
        .endTerminated()
        .endState()
        .endContainerStatus();
  }
}
