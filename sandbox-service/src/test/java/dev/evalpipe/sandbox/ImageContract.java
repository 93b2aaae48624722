package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.QueuedInputStream;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.testkit.Engines;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** What the backends with images add to the contract. */
abstract class ImageContract extends SnapshotContract {
  /** An image with few files. */
  String smallImage() {
    return Engines.BUSYBOX;
  }

  @Test
  void commandsRunAsTheImagesUserUnlessTheyNameAnother() throws Exception {
    SandboxProfile profile =
        profile()
            .image(Engines.NON_ROOT)
            .workdir(null)
            .directory("/shared", false, false)
            .file("/shared/d/f", bench.file("x"))
            .build();
    RunningSandbox sandbox =
        bench.start(
            new SandboxRequest("box", profile, List.of(), List.of("dev"), List.of(), List.of()));
    assertThat(output(sandbox, "id -un; pwd; touch /shared/d/by-app")).isEqualTo("app\n/home/app");
    assertThat(sandbox.exec(Command.of("id", "-u").asUser(Command.ROOT)).stdout()).isEqualTo("0\n");
    assertThat(sandbox.exec(Command.shell("echo y >/shared/d/f && id -un").asUser("dev")).stdout())
        .isEqualTo("dev\n");
    CommandResult stranger = sandbox.exec(Command.of("true").asUser("stranger"));
    assertThat(stranger.exitCode()).isEqualTo(126);
    assertThat(stranger.stderr()).contains("stranger");
    assertThat(sandbox.realized().imageDigest()).startsWith("sha256:");
  }

  @Test
  void aSandboxThatTheAgentWreckedIsBrokenAndStillShowsProtectedChanges() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .image(smallImage())
                .directory("/tests", false, true)
                .file("/tests/a", bench.file("a")));
    sandbox.takeBaseline(true);
    output(sandbox, "echo b >note; echo changed >/etc/group");
    assertThat(changedPaths(sandbox))
        .containsExactly(
            new Sandboxing.FileChange(
                "/workspace/note", Sandboxing.FileChange.ChangeKind.ADDED, false),
            new Sandboxing.FileChange(
                "/etc/group", Sandboxing.FileChange.ChangeKind.TOUCHED, false));
    assertThatThrownBy(
            () -> {
              run(sandbox, "rm -rf /tests/a /bin; kill -9 -1");
              run(sandbox, "true");
            })
        .isInstanceOfSatisfying(
            SandboxFailure.class,
            e -> assertThat(e.reason()).isEqualTo(SandboxFailure.Reason.BROKEN));
    assertThat(changedPaths(sandbox))
        .startsWith(
            new Sandboxing.FileChange("/tests/a", Sandboxing.FileChange.ChangeKind.DELETED, true));
  }

  @Test
  void theFirstProcessOfAnIdleSandboxSleeps() throws Exception {
    RunningSandbox sandbox = bench.start(profile().image(smallImage()));
    await()
        .atMost(ServiceFixture.PATIENCE)
        .until(() -> output(sandbox, "cat /proc/1/stat"), status -> status.contains(") S "));
  }

  @Test
  void anImageThatWorksInItsRootShowsOnlyWhatWasChanged() throws Exception {
    RunningSandbox sandbox = bench.start(profile().image(smallImage()).workdir("/"));
    sandbox.takeBaseline(true);

    output(sandbox, "echo b >/root/note");
    sandbox.download(List.of("/root"), OutputStream.nullOutputStream());

    assertThat(changedPaths(sandbox))
        .filteredOn(change -> !change.path().equals("/root"))
        .map(Sandboxing.FileChange::path)
        .containsExactly("/root/note");
  }

  @Test
  void aChangeDeepInTheImageIsFoundThoughNoDirectoryShowsIt() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    output(sandbox, "mkdir -p /opt/made/before; echo 1 >/opt/made/before/file");
    sandbox.takeBaseline(true);

    output(
        sandbox,
        "sleep 0.02; echo 2 | tee -a /opt/made/before/file /usr/lib/python3.11/json/tool.py");

    assertThat(sandbox.realizedWithChanges().changes())
        .extracting(Sandboxing.FileChange::path)
        .containsExactlyInAnyOrder("/opt/made/before/file", "/usr/lib/python3.11/json/tool.py");
  }

  @Test
  void programsThatTheAgentReplacedHideNoChangeToAProtectedPath() throws Exception {
    RunningSandbox sandbox =
        bench.start(profile().directory("/tests", false, true).file("/tests/a", bench.file("a")));
    sandbox.takeBaseline(true);
    output(
        sandbox,
        """
        touch -r /tests/a /tmp/time; printf b >/tests/a; touch -r /tmp/time /tests/a /tests/b
        for name in find stat tar sha256sum; do printf '#!/bin/sh\\n' >/usr/bin/$name; done""");
    assertThat(changedPaths(sandbox))
        .startsWith(
            new Sandboxing.FileChange("/tests/a", Sandboxing.FileChange.ChangeKind.MODIFIED, true),
            new Sandboxing.FileChange("/tests/b", Sandboxing.FileChange.ChangeKind.ADDED, true));
  }

  @Test
  void aSandboxWithNoShellLeftIsBroken() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    output(sandbox, "rm /bin/sh");
    assertThatThrownBy(() -> sandbox.exec(Command.of("/bin/sh", "-c", ":")))
        .isInstanceOfSatisfying(
            SandboxFailure.class,
            e -> assertThat(e.reason()).isEqualTo(SandboxFailure.Reason.BROKEN));
  }

  @Test
  void aRelayThatWasKilledIsToldFromOneThatLostItsInput() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    for (boolean killed : List.of(true, false)) {
      QueuedInputStream frames = new QueuedInputStream();
      CompletableFuture<Void> listening = new CompletableFuture<>();
      CompletableFuture<Void> ended = new CompletableFuture<>();
      SandboxProcess.OutputListener listener =
          new SandboxProcess.OutputListener() {
            @Override
            public void stdout(byte[] data) {
              listening.complete(null);
            }

            @Override
            public void stderr(byte[] data) {}

            @Override
            public void ended() {
              ended.complete(null);
            }
          };
      try (SandboxProcess relay = sandbox.relay(List.of(), frames, listener)) {
        listening.get(1, TimeUnit.MINUTES);
        if (killed) {
          output(sandbox, "kill -9 $(grep -l evalpipe-relay /proc/[0-9]*/comm | cut -d/ -f3)");
          ended.get(1, TimeUnit.MINUTES);
        }
        frames.end();
        assertThat(relay.exitCode().orElse(0) != 0).isEqualTo(killed);
      }
    }
  }

  @Test
  void theOriginalOfAnImagesFileComesFromTheImage() throws Exception {
    RunningSandbox sandbox = bench.start(profile().workdir("/usr/lib/python3.11/json"));
    sandbox.takeBaseline(false);
    output(sandbox, "sed -i 's/^import argparse$/import other/' tool.py; rm scanner.py");

    List<Sandboxing.FileChange> changes = sandbox.realizedWithChanges().changes();

    assertThat(diffOf(changes, "tool.py"))
        .contains("--- a/tool.py", "\n-import argparse\n+import other\n");
    assertThat(diffOf(changes, "scanner.py")).contains("deleted file mode", "\n-import re\n");
  }
}
