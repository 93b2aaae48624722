package dev.evalpipe.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.broker.Broker;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;

/** A headless Chromium, driven by the few WebDriver commands that these tests need. */
public final class Browser implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final HttpClient http = HttpClient.newHttpClient();
  private final Process driver;
  private final String session;

  /** Skips the test where Chromium or its driver is not on the PATH, or with CI=true fails it. */
  public Browser(Path directory) throws IOException {
    Path chromium = onPath("chromium");
    int port = Broker.freePort();
    ProcessBuilder builder =
        new ProcessBuilder(onPath("chromedriver").toString(), "--port=" + port)
            .redirectErrorStream(true)
            .redirectOutput(directory.resolve("chromedriver.log").toFile());
    builder.environment().put("TMPDIR", directory.toString());
    driver = builder.start();
    List<String> flags =
        new ArrayList<>(
            List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-sync",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-dev-shm-usage",
                "--window-size=1280,900",
                "--user-data-dir=" + directory.resolve("chromium")));
    if (System.getProperty("user.name").equals("root")) {
      flags.add("--no-sandbox");
    }
    Map<String, Object> capabilities =
        Map.of(
            "goog:chromeOptions", Map.of("binary", chromium.toString(), "args", flags),
            "goog:loggingPrefs", Map.of("browser", "SEVERE"));
    String base = "http://127.0.0.1:" + port + "/session";
    try {
      await()
          .atMost(PATIENCE)
          .until(
              () ->
                  Files.readString(directory.resolve("chromedriver.log"))
                      .contains("started successfully"));
      session =
          base
              + "/"
              + post(base, Map.of("capabilities", Map.of("alwaysMatch", capabilities)))
                  .path("sessionId")
                  .asText();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public Browser open(String url) {
    post(session + "/url", Map.of("url", url));
    return this;
  }

  /** Lays the page out for a window of that size. */
  public Browser size(int width, int height) {
    return devTools(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
  }

  public Browser dark(boolean dark) {
    Map<String, String> scheme =
        Map.of("name", "prefers-color-scheme", "value", dark ? "dark" : "light");
    return devTools("Emulation.setEmulatedMedia", Map.of("features", List.of(scheme)));
  }

  /** Writes what the window shows as a PNG file. */
  public Browser screenshot(Path file) throws IOException {
    JsonNode image =
        post(
            session + "/goog/cdp/execute",
            Map.of("cmd", "Page.captureScreenshot", "params", Map.of()));
    Files.write(file, Base64.getDecoder().decode(image.path("data").asText()));
    return this;
  }

  /** Sends a command of the DevTools protocol. */
  public Browser devTools(String command, Map<String, ?> parameters) {
    post(session + "/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
    return this;
  }

  public Browser back() {
    post(session + "/back", Map.of());
    return this;
  }

  public Browser reload() {
    post(session + "/refresh", Map.of());
    return this;
  }

  /** Clicks the first element that the XPath finds, once there is one. A live page redraws. */
  public Browser click(String xpath) {
    patiently().untilAsserted(() -> post(element(xpath) + "/click", Map.of()));
    return this;
  }

  public Browser clickLink(String text) {
    return click("//a[normalize-space()='" + text + "']");
  }

  public Browser type(String xpath, String text) {
    patiently().untilAsserted(() -> post(element(xpath) + "/value", Map.of("text", text)));
    return this;
  }

  /** Waits until the elements that the selector finds show, between them, all of the texts. */
  public Browser sees(String selector, String... texts) {
    patiently().untilAsserted(() -> assertThat(String.join("\n", texts(selector))).contains(texts));
    return this;
  }

  public Browser seesOnly(String selector, String text) {
    patiently().untilAsserted(() -> assertThat(texts(selector)).containsExactly(text));
    return this;
  }

  public List<String> texts(String selector) {
    return script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)
        .valueStream()
        .map(JsonNode::asText)
        .toList();
  }

  public JsonNode script(String body, Object... arguments) {
    return post(session + "/execute/sync", Map.of("script", body, "args", arguments));
  }

  /** Script errors, failed requests and breaches of the page's policy since the last call. */
  public List<String> errors() {
    return post(session + "/se/log", Map.of("type", "browser")).findValuesAsText("message");
  }

  @Override
  public void close() {
    List<ProcessHandle> started =
        Stream.concat(driver.descendants(), Stream.of(driver.toHandle())).toList();
    started.forEach(ProcessHandle::destroyForcibly);
    driver.onExit().join();
    http.close();
  }

  private String element(String xpath) {
    JsonNode found = post(session + "/element", Map.of("using", "xpath", "value", xpath));
    return session + "/element/" + found.elements().next().asText();
  }

  private JsonNode post(String url, Map<String, ?> body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url))
            .version(HttpClient.Version.HTTP_1_1)
            .timeout(PATIENCE)
            .POST(HttpRequest.BodyPublishers.ofByteArray(Json.bytes(body)))
            .build();
    HttpResponse<String> response =
        http.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    JsonNode value = Json.read(response.body(), JsonNode.class).path("value");
    if (response.statusCode() != 200) {
      throw new IllegalStateException(value.path("message").asText());
    }
    return value;
  }

  private static ConditionFactory patiently() {
    return await().atMost(PATIENCE).ignoreException(IllegalStateException.class);
  }

  private static Path onPath(String program) {
    Optional<Path> found =
        Pattern.compile(":")
            .splitAsStream(System.getenv("PATH"))
            .map(directory -> Path.of(directory, program))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(
        found.isPresent() || "true".equals(System.getenv("CI")), program + " is not on the PATH");
    return found.orElseThrow(() -> new AssertionError(program + " is not on the PATH"));
  }
}
