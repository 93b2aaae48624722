package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.processes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.clients.sandbox.Archives;
import dev.evalpipe.clients.sandbox.Snapshot;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange.ChangeKind;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** That a fork gets the files of its turn, whether they are all listed or the kernel names them. */
abstract class SnapshotContract extends FileContract {
  private static final String WATCHER = "evalpipe-watch";
  private static final int MANY = 600;

  private static final String FILES =
      """
      mkdir -p many a/deep b/deep; (cd many; seq %d | xargs -r touch)
      for name in kept moved gone mode linked mapped a/deep/f; do echo 1111 >$name; done
      echo 2222 >b/deep/f; mkfifo /dev/shm/go /dev/shm/done""";

  private static final String CONTENTS =
      """
      find /workspace /tmp -printf '%p %y %m %l\\n' | sort
      find /workspace /tmp -type f -links +1 | sort
      find /workspace /tmp -type f -size +0 | sort | xargs -d '\\n' md5sum; true""";

  /** Lets a process that waits in the background go on, and waits for what it then does. */
  private static final String RELEASE = "echo >/dev/shm/go; cat /dev/shm/done";

  private static final List<String> TURNS =
      List.of(
          "touch -r kept /dev/shm/time; echo 2222 >kept; touch -r /dev/shm/time kept",
          "mv moved 'now é'; rm gone; chmod 4750 mode; chmod 700 a; ln -s /etc/passwd link",
          "ln -sfn a/deep/ link; mv a c; mv b a; mv c b; mkdir -p b/deep/new/er",
          "echo 3 >b/deep/new/er/f; echo 4444 >a/deep/f",
          "rm -r b; ln -s a b; mv a/deep /tmp/deep",
          "echo 5555 >/tmp/deep/f; ln linked other-name",
          "echo 6666 >other-name",
          "mkdir holder; ln linked holder/name",
          "mv holder renamed",
          "echo 1 >'C:\\new\\table'",
          "(read -r _ </dev/shm/go; echo 7777 >kept; echo >/dev/shm/done) >/dev/null 2>&1 &",
          RELEASE,
          """
          python3 -c 'import mmap
          file = open("mapped", "r+b"); memory = mmap.mmap(file.fileno(), 0)
          for text in b"88", b"99":
              open("/dev/shm/go").read(); memory[:2] = text; open("/dev/shm/done", "w").close()
          ' >/dev/null 2>&1 &""",
          RELEASE,
          RELEASE,
          "for i in $(seq 5100); do : >many/new$i; done",
          "cd /; mv /workspace /tmp/old; mkdir /workspace; mv /tmp/old/{many,kept} /workspace; rm -r /tmp/old",
          "echo 9999 >many/1; rm many/new*",
          "kill -9 $(grep -l evalpipe-watch /proc/[0-9]*/comm | cut -d/ -f3); echo 0000 >kept",
          "echo 1 >many/2");

  @ParameterizedTest
  @ValueSource(ints = {0, MANY})
  void aForkHasTheFilesOfEachTurn(int files) throws Exception {
    RunningSandbox source = withFiles(files);
    RunningSandbox fork = withFiles(files);
    source.takeBaseline(true);
    assertThat(processes(source).contains(WATCHER)).isEqualTo(files == MANY);

    Snapshot last = source.snapshot();
    assertThat(last.layers()).isEmpty();
    for (String turn : TURNS) {
      output(source, turn);
      Snapshot snapshot = source.snapshot();
      assertThat(snapshot.lost()).isEmpty();
      fork.restore(snapshot.since(last));
      last = snapshot;
      assertThat(contents(fork)).as(turn).isEqualTo(contents(source));
    }

    assertThat(processes(source).contains(WATCHER)).isEqualTo(files == MANY);
    assertThat(source.realizedWithChanges().changes())
        .noneMatch(change -> change.kind() == ChangeKind.TOUCHED && !change.path().equals("/"));
    await().atMost(ServiceFixture.PATIENCE).until(() -> !processes(source).contains(WATCHER));
  }

  @Test
  void changesThatKeepTheSizeAndFollowEachOtherAtOnceAreAllStored() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    sandbox.takeBaseline(true);
    for (int turn = 1; turn < 10; turn++) {
      output(sandbox, "echo " + turn + " >file");
      assertThat(sandbox.snapshot().layers()).hasSize(turn);
    }
  }

  @Test
  void aTurnAmongManyFilesStoresOnlyItsChangeAndOneThatTheKernelHidIsOnRecord() throws Exception {
    RunningSandbox sandbox = withFiles(MANY);
    sandbox.takeBaseline(true);
    output(sandbox, "echo 2222 >many/7");
    List<String> stored = new ArrayList<>();
    try (InputStream tar = bench.blobs.open(sandbox.snapshot().blobs().getFirst())) {
      Archives.read(tar, "/", (path, _, _) -> stored.add(path));
    }
    assertThat(stored).containsExactly("/workspace/many/7");

    output(sandbox, "ln kept brief; echo 2222 >brief; rm brief");
    sandbox.snapshot();
    assertThat(changedPaths(sandbox))
        .containsExactly(
            new FileChange("/workspace/kept", ChangeKind.MODIFIED, false),
            new FileChange("/workspace/many/7", ChangeKind.MODIFIED, false),
            new FileChange("/workspace/kept", ChangeKind.TOUCHED, false));
  }

  @Test
  void theRemovalOfAFileWhoseNameIsNotUtf8IsNamedAsLost() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    output(sandbox, "touch $'caf\\xe9'");
    sandbox.takeBaseline(true);
    output(sandbox, "mv caf* cafe");
    assertThat(sandbox.snapshot().lost()).containsExactly("/workspace/caf\uFFFD");
  }

  @Test
  void filesThatBecomeManyAreNotTakenForChanged() throws Exception {
    RunningSandbox sandbox = withFiles(0);
    sandbox.takeBaseline(false);
    output(sandbox, "cd many; seq " + MANY + " | xargs touch");
    assertThat(sandbox.realizedWithChanges().changes())
        .hasSize(MANY)
        .allMatch(change -> change.kind() == ChangeKind.ADDED);
  }

  private RunningSandbox withFiles(int count) throws InterruptedException {
    RunningSandbox sandbox = bench.start(profile());
    output(sandbox, FILES.formatted(count));
    return sandbox;
  }

  private static String contents(RunningSandbox sandbox) throws InterruptedException {
    return sandbox.exec(Command.shell(CONTENTS).withOutputLimit(1 << 20)).stdout();
  }
}
