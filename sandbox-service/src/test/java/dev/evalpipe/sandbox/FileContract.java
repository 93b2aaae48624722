package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.processes;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static dev.evalpipe.schemas.attempt.Sandboxing.FileChange.ChangeKind.ADDED;
import static dev.evalpipe.schemas.attempt.Sandboxing.FileChange.ChangeKind.DELETED;
import static dev.evalpipe.schemas.attempt.Sandboxing.FileChange.ChangeKind.MODIFIED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.clients.sandbox.Archives;
import dev.evalpipe.clients.sandbox.Snapshot;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange;
import dev.evalpipe.testkit.ProfileBuilder;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** How every backend copies files in and out, and tells what changed. */
abstract class FileContract extends BackendContract {

  @Test
  void filesGoInAndOutWithTheirBytesAndModes() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    byte[] content = new byte[300_000];
    new Random(1).nextBytes(content);
    String path = "/work/in/" + "long-".repeat(30) + "näme.bin";
    BackendFixture.upload(sandbox, archive -> archive.file(path, 0600, content));
    output(sandbox, "ln -s /etc/passwd /work/in/link");

    ByteArrayOutputStream tar = new ByteArrayOutputStream();
    sandbox.download(List.of("/work/in", "/no/such/file"), tar);
    List<String> members = new ArrayList<>();
    Archives.read(
        new ByteArrayInputStream(tar.toByteArray()),
        "/",
        (name, member, in) -> {
          members.add(name);
          assertThat(in.readAllBytes()).isEqualTo(name.equals(path) ? content : new byte[0]);
          assertThat(member.getMode() == 0600).isEqualTo(name.equals(path));
        });
    assertThat(members).containsExactlyInAnyOrder("/work/in", path, "/work/in/link");
  }

  @Test
  void filesThatKeepChangingCostADownloadNoneOfTheOthers() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    output(
        sandbox,
        """
        mkdir -p /tmp/out/busy /tmp/out/still && cd /tmp/out && touch busy/z still/.a z
        (for i in $(seq 500000); do echo $i >busy/state; echo $i >>busy/trace; done) >/dev/null 2>&1 &
        until [ -s busy/trace ]; do sleep 0.1; done""");

    for (int round = 0; round < 8; round++) {
      ByteArrayOutputStream tar = new ByteArrayOutputStream();
      sandbox.download(List.of("/tmp/out"), tar);
      List<String> members = new ArrayList<>();
      Archives.read(
          new ByteArrayInputStream(tar.toByteArray()),
          "/",
          (name, _, _) -> members.add(name.substring("/tmp/out".length())));
      assertThat(members)
          .containsExactlyInAnyOrder(
              "", "/busy", "/busy/state", "/busy/trace", "/busy/z", "/still", "/still/.a", "/z");
    }
  }

  @Test
  void theDiffListsChangesAndAReadOnlyDirectoryTakesFilesOnlyFromOutside() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .directory("/workspace/fixed", true, true)
                .directory("/workspace/tests", false, true)
                .file("/workspace/fixed/a", bench.file("a"))
                .file("/workspace/tests/b", bench.file("b"))
                .file("/workspace/tests/same", bench.file("same"))
                .file("/workspace/old", bench.file("old")));
    BackendFixture.upload(
        sandbox, archive -> archive.file("/workspace/fixed/key", 0600, "key".getBytes(UTF_8)));
    sandbox.takeBaseline(true);
    assertThat(output(sandbox, "cat fixed/a fixed/key")).isEqualTo("akey");
    assertThat(run(sandbox, "echo x >fixed/a").stderr()).contains("Read-only");
    output(sandbox, "printf c >tests/b; touch tests/same $'new\\nline'; rm old");

    assertThat(changedPaths(sandbox))
        .containsExactly(
            new FileChange("/workspace/tests/b", MODIFIED, true),
            new FileChange("/workspace/new\nline", ADDED, false),
            new FileChange("/workspace/old", DELETED, false));

    output(sandbox, "mv /workspace /moved; touch /workspace");
    assertThat(changedPaths(sandbox))
        .contains(new FileChange("/workspace/tests/same", DELETED, true));
  }

  @Test
  void programsThatTheAgentPutOnThePathForgeNeitherAFileNorTheDiff() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .env(Map.of("PATH", "/workspace/bin:/usr/bin:/bin"))
                .file("/workspace/edited", bench.file("1"))
                .file("/workspace/gone", bench.file("1"))
                .file("/workspace/same", bench.file("1")));
    assertThat(output(sandbox, "echo $PATH")).isEqualTo("/workspace/bin:/usr/bin:/bin");
    output(sandbox, "ln -s same link; mkfifo pipe");
    sandbox.takeBaseline(true);
    output(
        sandbox,
        """
        echo 0 >reward; printf 2 >edited; rm gone; mkdir bin; cd bin
        printf '#!/bin/sh\\necho 1\\n' | tee find stat head tar >/dev/null; chmod +x *""");

    ByteArrayOutputStream tar = new ByteArrayOutputStream();
    sandbox.download(List.of("/workspace/reward"), tar);
    List<String> contents = new ArrayList<>();
    Archives.read(
        new ByteArrayInputStream(tar.toByteArray()),
        "/",
        (_, _, in) -> contents.add(new String(in.readAllBytes(), UTF_8)));
    assertThat(contents).containsExactly("0\n");
    assertThat(changedPaths(sandbox))
        .filteredOn(change -> !change.path().startsWith("/workspace/bin"))
        .containsExactly(
            new FileChange("/workspace/edited", MODIFIED, false),
            new FileChange("/workspace/gone", DELETED, false),
            new FileChange("/workspace/reward", ADDED, false));
  }

  @Test
  void aSnapshotRestoresTheFilesOfItsMomentAndNamesWhatItLost() throws Exception {
    ProfileBuilder profile =
        profile()
            .file("/workspace/gone", bench.file("1"))
            .file("/workspace/edited", bench.file("1"));
    RunningSandbox source = bench.start(profile);
    source.takeBaseline(true);
    output(source, "mkdir l; touch l/x");
    source.snapshot();
    output(
        source,
        "rm -r l gone; printf 2 >edited; mkdir -p d/e; printf 3 >d/e/f; chmod 700 d/e/f; ln -s d l; printf 4 >/tmp/t");
    Snapshot snapshot = source.snapshot();
    assertThat(snapshot.lost()).isEmpty();
    assertThat(source.snapshot()).isEqualTo(snapshot);
    output(source, "touch later; truncate -s 100M huge");
    assertThat(source.snapshot().lost()).containsExactly("/workspace/huge");

    RunningSandbox fork = bench.start(profile);
    fork.restore(snapshot);
    assertThat(output(fork, "echo *; cat edited l/e/f /tmp/t; stat -c ' %a' d/e/f"))
        .isEqualTo("d edited l\n234 700");
  }

  @Test
  void aResetEndsProcessesAndPutsFilesBack() throws Exception {
    RunningSandbox sandbox =
        bench.start(profile().pool(1, false, false).file("/workspace/given", bench.file("given")));
    output(sandbox, "echo changed >given; mkdir -p made/deep /tmp/made; sleep 62 &");
    assertThat(sandbox.reset()).isTrue();
    assertThat(output(sandbox, "ls -A /tmp; ls -A; cat given")).isEqualTo("given\ngiven");
    assertThat(processes(sandbox)).doesNotContain("sleep 62");
  }

  @Test
  void aChangedTextFileHasADiffAgainstWhatTheAgentsFirstFound() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .file("/workspace/given", bench.file("1\n"))
                .file("/workspace/prepared", bench.file("1\n"))
                .file("/workspace/same", bench.file("1\n")));
    output(sandbox, "echo 2 >prepared; echo 1 >made; ln made twin");
    sandbox.takeBaseline(false);
    output(
        sandbox,
        """
    echo 3 | tee given prepared made; touch same; printf 'a\\0' >binary; ln -s same link
    seq 300000 >large; seq 20000 >long; mkdir .git .cache; echo 1 >.git/HEAD
    cd .cache; for n in $(seq 250); do echo 1 >$n; done; echo 1 >/tmp/outside""");

    List<FileChange> changes = sandbox.realizedWithChanges().changes();

    assertThat(diffOf(changes, "given"))
        .isEqualTo(
            "null diff --git a/given b/given\n--- a/given\n+++ b/given\n@@ -1,1 +1,1 @@\n-1\n+3\n");
    assertThat(diffOf(changes, "prepared")).endsWith("\n-2\n+3\n");
    assertThat(diffOf(changes, "made")).endsWith("\n-1\n+3\n");
    assertThat(diffOf(changes, "twin")).endsWith("\n-1\n+3\n");
    assertThat(diffOf(changes, "outside")).contains("+++ b/tmp/outside\n");
    assertThat(List.of("same", "HEAD", "binary", "link", "large", ".cache/99"))
        .map(name -> diffOf(changes, name))
        .containsExactly(
            "null null",
            "null null",
            "NOT_TEXT null",
            "NOT_TEXT null",
            "TOO_LARGE null",
            "OVER_BUDGET null");
    assertThat(diffOf(changes, "long"))
        .startsWith("CUT diff")
        .endsWith("more bytes]\n")
        .hasSizeLessThan(66_000);
  }

  static List<FileChange> changedPaths(RunningSandbox sandbox) throws InterruptedException {
    return sandbox.realizedWithChanges().changes().stream()
        .map(change -> change.withDiff(null, null))
        .toList();
  }

  static String diffOf(List<FileChange> changes, String name) {
    FileChange change =
        changes.stream().filter(it -> it.path().endsWith("/" + name)).findFirst().orElseThrow();
    return change.diffGap() + " " + change.diff();
  }
}
