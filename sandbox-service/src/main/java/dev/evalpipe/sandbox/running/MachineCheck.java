package dev.evalpipe.sandbox.running;

import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.ShellCode;
import java.util.List;

/** Tells a shortage of the machine, which is not the agent's doing, from one of the sandbox. */
record MachineCheck(SandboxInstance instance, CommandRunner commands, long memoryLimit) {
  private static final String OOM_KILL =
      ShellCode.resource(MachineCheck.class, "machine-oom-kill.sh");
  private static final String DISK_FULL =
      ShellCode.resource(MachineCheck.class, "machine-disk-full.sh");
  private static final String NO_SPACE = "No space left on device";

  /** Fails as LOST if the machine, short of memory, killed a process. */
  void requireMemory() throws InterruptedException {
    if (instance.machineKilledProcess()
        || (instance.details().hasImage()
            && instance.mayHaveKilledProcess()
            && commands.succeeds(ShellCode.with(OOM_KILL, List.of(Long.toString(memoryLimit)))))) {
      throw new SandboxFailure(
          Reason.LOST,
          "the machine ran out of memory, and killed a process of a sandbox that was within its"
              + " limit. Lower the setting sandbox.capacity");
    }
  }

  /** Fails as LOST if the command met a full disk, and it was not this sandbox that filled it. */
  void requireDiskSpace(CommandResult result) throws InterruptedException {
    if ((result.stderr().contains(NO_SPACE) || result.stdout().contains(NO_SPACE))
        && commands.succeeds(
            ShellCode.with(DISK_FULL, List.of(instance.details().workdir(), "/")))) {
      throw new SandboxFailure(Reason.LOST, "the disk that holds the sandbox's files is full");
    }
  }
}
