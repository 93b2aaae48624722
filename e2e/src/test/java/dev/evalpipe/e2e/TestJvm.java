package dev.evalpipe.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.cli.Main;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The command that starts a JVM for a test. It starts from a cache like the one that users have,
 * which is made once for each build and saves most of the cost of each start.
 */
final class TestJvm {
  private static final List<String> JAVA =
      List.of(
          Path.of(System.getProperty("java.home"), "bin", "java").toString(),
          "-XX:TieredStopAtLevel=1",
          "-XX:CompileThresholdScaling=4",
          "-XX:+UseSerialGC",
          "-Xmn64m",
          "-XX:TLABSize=128k",
          "-XX:UserThreadWaitAttemptsAtExit=0",
          "-XX:+ExitOnOutOfMemoryError",
          "-Xlog:disable",
          "--enable-native-access=ALL-UNNAMED",
          "--sun-misc-unsafe-memory-access=allow");
  private static final List<Path> BUILT =
      Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
          .distinct()
          .map(Path::of)
          .filter(Files::exists)
          .toList();
  private static final Path HOME = Evalpipe.ROOT.resolve("e2e/target/test-jvm");
  private static final Path CACHE = HOME.resolve("startup.aot");
  private static final String CLASS_PATH =
      BUILT.stream()
          .map(entry -> jarOf(entry).toString())
          .collect(Collectors.joining(File.pathSeparator));

  private static boolean prepared;

  private TestJvm() {}

  /** The words up to the arguments of {@code evalpipe}. */
  static List<String> command(List<String> options, List<Path> plugins, Class<?> main)
      throws IOException {
    prepare();
    String jars =
        plugins.stream().map(jar -> File.pathSeparator + jar).collect(Collectors.joining());
    return Stream.of(
            JAVA,
            options,
            List.of("-Devalpipe.root=" + Evalpipe.ROOT),
            List.of("-XX:AOTCache=" + CACHE, "-cp", CLASS_PATH + jars, main.getName()))
        .flatMap(List::stream)
        .toList();
  }

  /** Makes a package of the real scripts and the test's classes, and returns its command. */
  static Path packageIn(Path home) throws IOException {
    Path bin = Files.createDirectories(home.resolve("bin"));
    for (String script : List.of("evalpipe", "find-jdk")) {
      Files.copy(Evalpipe.ROOT.resolve("cli/src/main/package/bin/" + script), bin.resolve(script));
    }
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
    manifest
        .getMainAttributes()
        .putValue(
            "Class-Path",
            BUILT.stream().map(entry -> entry.toUri().toString()).collect(Collectors.joining(" ")));
    Path jar = Files.createDirectories(home.resolve("lib")).resolve("classes.jar");
    new JarOutputStream(Files.newOutputStream(jar), manifest).close();
    return bin.resolve("evalpipe");
  }

  /** A cache takes classes only from jars, so a directory of classes is packed into one. */
  private static Path jarOf(Path entry) {
    return Files.isDirectory(entry) ? HOME.resolve(BUILT.indexOf(entry) + ".jar") : entry;
  }

  /** The first of the test processes makes the cache, and the others wait for it. */
  private static synchronized void prepare() throws IOException {
    if (prepared) {
      return;
    }
    try (FileChannel lock = FileChannel.open(HOME.resolveSibling("test-jvm.lock"), CREATE, WRITE)) {
      lock.lock();
      Path made = HOME.resolve("made-" + Integer.toHexString(build().hashCode()));
      if (!Files.exists(made)) {
        PrivateFiles.remove(HOME);
        Files.createDirectories(HOME);
        BUILT.stream().filter(Files::isDirectory).forEach(TestJvm::pack);
        practise();
        Files.createFile(made);
      }
    }
    prepared = true;
  }

  /** What tells this build from another: each file of the class path, with its time. */
  private static List<String> build() throws IOException {
    List<String> files = new ArrayList<>();
    for (Path entry : BUILT) {
      try (Stream<Path> within = Files.walk(entry)) {
        within.forEach(file -> files.add(file + " " + file.toFile().lastModified()));
      }
    }
    return files;
  }

  private static void pack(Path classes) {
    String[] words = {"-c0f", jarOf(classes).toString(), "-C", classes.toString(), "."};
    assertThat(ToolProvider.findFirst("jar").orElseThrow().run(System.out, System.err, words))
        .isZero();
  }

  private static void practise() throws IOException {
    Path work = HOME.resolve("practice");
    try (ScriptedModel model = ScriptedModel.start(Sums::answer)) {
      Path sums = Sums.write(new Evalpipe(work), 2);
      List<String> command = new ArrayList<>(JAVA);
      command.addAll(List.of("-XX:AOTCacheOutput=" + CACHE, "-cp", CLASS_PATH));
      command.addAll(List.of(Main.class.getName(), "run", sums.toString(), "--model", "openai/m"));
      ProcessBuilder builder =
          new ProcessBuilder(command).directory(work.toFile()).redirectErrorStream(true);
      builder.environment().clear();
      builder.environment().putAll(Map.of("HOME", work.toString(), "OPENAI_BASE_URL", model.url()));
      Process process = builder.start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.onExit().join().exitValue()).as(output).isZero();
      assertThat(CACHE).as(output).exists();
    }
  }
}
