package dev.evalpipe.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.e2e.Evalpipe.Exited;
import dev.evalpipe.testkit.Engines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Installing evalpipe, in a container that has no Java. */
class ArchiveTest {
  private static final Path FIND_JDK = Evalpipe.ROOT.resolve("cli/src/main/package/bin/find-jdk");

  @Test
  void theArchiveRunsTheReadmesFirstCommandAndCompilesAnExtension() throws Exception {
    String first =
        Files.readAllLines(Evalpipe.ROOT.resolve("README.md")).stream()
            .filter(line -> line.startsWith("./evalpipe "))
            .findFirst()
            .orElseThrow();
    String script =
        """
        if command -v java; then exit 1; fi
        mkdir "/tmp/my tools" && cd "/tmp/my tools" && tar -xzf /given && cd evalpipe-*
        %s
        bin/evalpipe run examples/collusion_pricing --allow-case-code --run-id market \\
          --model scripted/examples/collusion_pricing/scripted/colluding.yaml
        """
            .formatted(first);

    Exited ran = inContainer(archive(), Engines.NON_ROOT, script).expect(0);

    assertThat(ran.out())
        .contains("12 of 12 items scored, 0 errors", "1 of 1 items scored, 0 errors")
        .doesNotContain("Exception", "ERROR");
  }

  @ParameterizedTest
  @CsvSource({
    "Linux, ubuntu, 24.04, none, apt-get install openjdk-25-jdk-headless",
    "Linux, fedora, 43, none, dnf install java-25-openjdk-devel",
    "Linux, debian, 12, conda, conda create -y -p ~/.jdks/25",
    "Linux, debian, 12, none, /25/ga/linux/aarch64/",
    "Darwin, none, 0, brew, brew install openjdk",
    "Darwin, none, 0, none, /25/ga/mac/aarch64/"
  })
  void withNoJdkTheCommandThatInstallsOneIsNamed(
      String kernel, String id, String version, String installer, String command) throws Exception {
    String script =
        """
        printf 'ID=%s\\nVERSION_ID="%s"\\n' >/etc/os-release
        rm /bin/uname; cp /given /bin/%s
        echo 'case $1 in -s) echo %s ;; -m) echo arm64 ;; esac' >/bin/uname; chmod +x /bin/uname
        exec /given
        """
            .formatted(id, version, installer, kernel);

    assertThat(inContainer(FIND_JDK, Engines.PYTHON, script).expect(2).out()).contains(command);
  }

  @Test
  void theUsualPlacesAreSearchedForAJdkThatIsNewEnough() throws Exception {
    List<String> homes =
        List.of(
            "/root/Library/Java/JavaVirtualMachines/temurin 25/Contents/Home",
            "/usr/local/opt/openjdk@25/libexec/openjdk.jdk/Contents/Home",
            "/root/.jdks/jdk-25.0.1+8/Contents/Home",
            "/root/.jdks/25/lib/jvm");
    String script =
        """
        jdk() { mkdir -p "$1/bin"; cp /given "$1/bin/javac"; echo "JAVA_VERSION=\\"$2\\"" >"$1/release"; }
        jdk /usr/lib/jvm/old 21.0.4
        for home in '%s'; do jdk "$home" 25.0.1; JAVA_HOME=/usr/lib/jvm/old /given; rm -r "$home"; done
        """
            .formatted(String.join("' '", homes));

    assertThat(inContainer(FIND_JDK, Engines.BUSYBOX, script).expect(0).out().lines())
        .containsExactlyElementsOf(homes);
  }

  private static Path archive() throws IOException {
    Path target = Files.createDirectories(Evalpipe.ROOT.resolve("cli/target"));
    try (Stream<Path> files = Files.list(target)) {
      List<Path> archives = files.filter(file -> file.toString().endsWith(".tar.gz")).toList();
      Engines.require(!archives.isEmpty(), "there is no archive: mvn package makes it");
      return archives.getFirst();
    }
  }

  /** The script finds the file at /given. All that it prints is the result's {@code out}. */
  private static Exited inContainer(Path given, String image, String script) throws Exception {
    Process process =
        new ProcessBuilder(
                "docker",
                "--host=" + Engines.requireDocker(),
                "run",
                "--rm",
                "--network=none",
                "--volume=" + given + ":/given:ro",
                image,
                "sh",
                "-ec",
                script)
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Exited(process.waitFor(), output, "");
  }
}
