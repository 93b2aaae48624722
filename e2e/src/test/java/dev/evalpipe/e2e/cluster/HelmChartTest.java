package dev.evalpipe.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.S3Settings;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.SandboxSettings;
import dev.evalpipe.schemas.Topic;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What can be known of the chart without starting a pod. {@code .ci/helm} runs it. */
class HelmChartTest {
  private static final List<String> SERVICES =
      List.of("loader", "sandbox", "agent", "scorer", "exporter", "console");

  private static final String TEAM =
      """
      kafka:
        bootstrap: kafka-1.example:9093,kafka-2.example:9093
        tls: { caSecret: authority, clientSecret: identity }
        sasl: { secret: login }
      s3: { bucket: evals, region: eu-west-1, secret: store }
      modelKeySecrets: [model-keys]
      autoscaling: { mode: keda }
      settings:
        kafka: { topic_prefix: team. }
        workers: { drain_seconds: 600, unscored_backlog: 2000000 }
        endpoints: { lab: { base_url: "http://lab.example", headers: { x-key: "${env.LAB}" } } }
      """;

  @Test
  void theApiServerAcceptsEveryObjectAtTheRestrictedLevel() throws Exception {
    HelmChart.run("", "helm", "lint", "--strict", HelmChart.DIRECTORY).successful();
    String own = "chart-" + UUID.randomUUID();
    String values =
        """
        autoscaling: { mode: hpa }
        console: { ingress: { host: evals.example } }
        sandboxes: { namespace: default, createNamespace: false }
        defaults: { tolerations: [{ operator: Exists }], env: [{ name: A, value: "1" }] }
        """;
    HelmChart.run("", "kubectl", "create", "namespace", own).successful();
    try {
      String level = "pod-security.kubernetes.io/warn=restricted";
      HelmChart.run("", "kubectl", "label", "namespace", own, level).successful();
      String objects =
          HelmChart.run(values, "helm", "template", "r", HelmChart.DIRECTORY, "-n", own, "-f", "-")
              .successful();
      assertThat(
              HelmChart.run(objects, "kubectl", "create", "--dry-run=server", "-f", "-")
                  .successful())
          .contains("deployment.apps/r-evalpipe-broker", "horizontalpodautoscaler", "ingress")
          .doesNotContain("Warning");
    } finally {
      HelmChart.run("", "kubectl", "delete", "namespace", own, "--wait=false");
    }
  }

  @Test
  void onlyModelCallersGetKeysAndOnlyTheSandboxServiceGetsAToken() throws Exception {
    HelmChart chart = HelmChart.render("modelKeySecrets: [model-keys]");

    assertThat(chart.deploymentsWith("model-keys")).containsExactly("agent", "scorer");
    assertThat(chart.deploymentsWith("EVALPIPE_CONSOLE_TOKEN")).containsExactly("console");
    assertThat(chart.deploymentsWith("\"automountServiceAccountToken\":false"))
        .containsExactlyInAnyOrder(
            "loader", "agent", "scorer", "exporter", "console", "broker", "store");
    assertThat(chart.deploymentsWith("persistentVolumeClaim")).containsExactly("broker", "store");
    assertThat(chart.all("ClusterRole")).isEmpty();
    assertThat(chart.all("Role"))
        .singleElement()
        .satisfies(
            role -> {
              assertThat(role.at("/metadata/namespace").asText())
                  .isEqualTo("default-evalpipe-sandboxes");
              assertThat(role.path("rules").toString()).doesNotContain("secrets", "*");
            });
    assertThat(chart.all("RoleBinding").getFirst().path("subjects").findValuesAsText("name"))
        .containsExactly("evalpipe-sandbox");
    assertThat(chart.deploymentsWith("\"serviceAccountName\":\"evalpipe-sandbox\""))
        .containsExactly("sandbox");
  }

  @Test
  void everyServiceCanReadItsSettingsAndHasTimeToDrain() throws Exception {
    HelmChart chart = HelmChart.render(TEAM);

    assertThat(chart.all("Deployment")).hasSameSizeAs(SERVICES);
    for (String service : SERVICES) {
      Settings settings = chart.settings(service);
      assertThat(settings.section("kafka", KafkaSettings.class).clientProperties(Map.of()))
          .containsEntry("security.protocol", "SASL_SSL")
          .containsEntry("ssl.truststore.certificates", "authority/ca.crt")
          .containsEntry("ssl.keystore.key", "identity/tls.key")
          .hasEntrySatisfying(
              "sasl.jaas.config", login -> assertThat(login.toString()).contains("login/password"));
      assertThat(settings.section("blobs", BlobSettings.class).s3())
          .isEqualTo(
              new S3Settings(
                  null,
                  "evals",
                  "eu-west-1",
                  "evalpipe/",
                  "store/AWS_ACCESS_KEY_ID",
                  "store/AWS_SECRET_ACCESS_KEY",
                  null));
      int drain = settings.section("workers", WorkerSettings.class).drainSeconds();
      assertThat(drain)
          .isEqualTo(List.of("sandbox", "agent", "scorer").contains(service) ? 600 : 25);
      assertThat(
              chart.get("Deployment", service).findValue("terminationGracePeriodSeconds").asInt())
          .isEqualTo(drain + 30);
    }
    assertThat(SandboxSettings.of(chart.settings("sandbox")).imageBackend())
        .isEqualTo("kubernetes");

    assertThat(chart.get("Deployment", "agent").path("spec").has("replicas")).isFalse();
    for (Map.Entry<String, Topic<?>> stage :
        Map.<String, Topic<?>>of("agent", Topic.SANDBOX_STATUS, "scorer", Topic.ATTEMPTS)
            .entrySet()) {
      JsonNode trigger = chart.get("ScaledObject", stage.getKey()).at("/spec/triggers/0/metadata");
      assertThat(trigger.path("consumerGroup").asText()).isEqualTo("team." + stage.getKey());
      assertThat(trigger.path("topic").asText()).isEqualTo("team." + stage.getValue().name());
      assertThat(trigger.path("sasl").asText()).isEqualTo("scram_sha512");
    }
    assertThat(chart.get("TriggerAuthentication", "kafka").findValuesAsText("parameter"))
        .containsExactlyInAnyOrder("username", "password", "ca", "cert", "key");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          agent: { replica: 2 }                                    | replica
          autoscaling: { mode: KEDA }                              | keda
          kafka: { bootstrap: "ssl://kafka" }                      | write HOST:PORT
          kafka: { sasl: { secret: login } }                       | set kafka.bootstrap too
          s3: { secret: store }                                    | set s3.bucket too
          sandboxes: { namespace: default }                        | can read every Secret
          scorer: { allowCaseCode: true }                          | it is a key of agent
          { autoscaling: { mode: hpa }, settings: { kafka: { partitions: 4 } } } | would get no work
          """)
  void badValuesAreRefusedWithTheirFix(String values, String message) throws Exception {
    HelmChart.ToolOutput output = HelmChart.template(values);

    assertThat(output.status()).isEqualTo(1);
    assertThat(output.text()).contains(message);
  }
}
