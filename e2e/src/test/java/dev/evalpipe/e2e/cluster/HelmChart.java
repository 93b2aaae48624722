package dev.evalpipe.e2e.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.testkit.Engines;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The objects that the real helm makes of the chart, for a release named {@code evalpipe}. */
record HelmChart(List<JsonNode> objects) {
  static final String DIRECTORY = Path.of("../deploy/helm/evalpipe").toAbsolutePath().toString();

  /** A program's exit status, and all that it printed. */
  record ToolOutput(int status, String text) {
    String successful() {
      assertThat(status).as(text).isZero();
      return text;
    }
  }

  static HelmChart render(String values) throws IOException, InterruptedException {
    String yaml = template(values).successful();
    return new HelmChart(
        new YAMLMapper().readerFor(JsonNode.class).<JsonNode>readValues(yaml).readAll());
  }

  static ToolOutput template(String values) throws IOException, InterruptedException {
    return run(values, "helm", "template", "evalpipe", DIRECTORY, "-n", "default", "-f", "-");
  }

  /** Runs a program of {@code .ci/kubernetes} in the network of its node. */
  static ToolOutput run(String input, String program, String... arguments)
      throws IOException, InterruptedException {
    String node = System.getenv().getOrDefault("TEST_KUBERNETES_PID", "");
    Engines.require(!node.isEmpty(), "no Kubernetes: eval \"$(.ci/kubernetes)\" starts one");
    List<String> command = new ArrayList<>(List.of("nsenter", "--net", "--target", node));
    command.add(System.getenv("TEST_KUBERNETES_BIN") + "/" + program);
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("KUBECONFIG", System.getenv("TEST_KUBECONFIG"));
    Process process = builder.start();
    try (OutputStream in = process.getOutputStream()) {
      in.write(input.getBytes(UTF_8));
    }
    String text = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new ToolOutput(process.waitFor(), text);
  }

  List<JsonNode> all(String kind) {
    return objects.stream().filter(object -> object.path("kind").asText().equals(kind)).toList();
  }

  JsonNode get(String kind, String component) {
    return all(kind).stream()
        .filter(object -> object.at("/metadata/name").asText().equals("evalpipe-" + component))
        .findFirst()
        .orElseThrow();
  }

  /** The components whose Deployment holds this text as JSON. */
  List<String> deploymentsWith(String text) {
    return all("Deployment").stream()
        .filter(deployment -> deployment.toString().contains(text))
        .map(deployment -> deployment.at("/spec/template/spec/containers/0/name").asText())
        .toList();
  }

  /** A service's settings as its pod reads them. A variable from a Secret is {@code NAME/KEY}. */
  Settings settings(String service) {
    Map<String, String> variables = new HashMap<>();
    for (JsonNode variable :
        get("Deployment", service).at("/spec/template/spec/containers/0/env")) {
      JsonNode secret = variable.at("/valueFrom/secretKeyRef");
      variables.put(
          variable.path("name").asText(),
          variable
              .path("value")
              .asText(secret.path("name").asText() + "/" + secret.path("key").asText()));
    }
    return Settings.parse(
        service, get("ConfigMap", service).at("/data/settings.yaml").asText(), variables);
  }
}
