package dev.evalpipe.runtime.bus;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The settings' section {@code kafka}, on a real broker. */
class KafkaSettingsTest {
  @TempDir static Path directory;
  private static final String SECRET = Tokens.secret() + "\" \\n;=";
  private static Broker.Address address;
  private static Broker broker;

  @BeforeAll
  static void start() throws Exception {
    address =
        new Broker.Address(Broker.LOOPBACK, Broker.LOOPBACK, Broker.freePort(), Broker.freePort());
    broker = new Broker(address, SECRET, directory);
  }

  @AfterAll
  static void stop() {
    broker.close();
  }

  @Test
  void aClientOfTheForwardedPortLogsInWithAnyPasswordAndStaysOnThatPort() throws Exception {
    Settings own =
        Settings.parse(
            "settings.yaml",
            """
            kafka:
              bootstrap: 127.0.0.1:${env.PORT}
              sasl: { mechanism: PLAIN, username: evalpipe, password: "${env.PASSWORD}" }
            """,
            Map.of("PORT", Integer.toString(address.forwardedPort()), "PASSWORD", SECRET));
    assertThat(own.section("kafka", KafkaSettings.class).clientProperties(Map.of()))
        .containsEntry("security.protocol", "SASL_SSL");

    Settings plain = own.with("kafka", "properties", Map.of("security.protocol", "SASL_PLAINTEXT"));
    try (Admin admin = new KafkaClients(plain.section("kafka", KafkaSettings.class)).admin()) {
      assertThat(admin.describeCluster().nodes().get())
          .extracting(Node::port)
          .containsExactly(address.forwardedPort());
    }
    assertThatThrownBy(
            () ->
                own.with("kafka", "sasl", Map.of("username", "u"))
                    .section("kafka", KafkaSettings.class))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("set both username and password");
  }

  @Test
  void topicsAreMadeAsTheSettingsSayThroughAnyClientProperties() throws Exception {
    Settings own =
        Settings.parse(
            "settings.yaml",
            """
        kafka:
          bootstrap: ${env.BROKER}
          topic_prefix: team.
          partitions: 3
          replication: 1
          retention_hours: 2
          properties:
            security.protocol: SASL_PLAINTEXT
            sasl.mechanism: PLAIN
            sasl.jaas.config: ${env.LOGIN}
            session.timeout.ms: 45000
            request.timeout.ms: 30000
        """,
            Map.of(
                "BROKER",
                address.bootstrap(),
                "LOGIN",
                new KafkaSettings.Sasl("PLAIN", "evalpipe", SECRET).jaasConfig()));

    KafkaClients kafka = new KafkaClients(own.section("kafka", KafkaSettings.class));
    try (KafkaConsumer<String, byte[]> member = kafka.groupMember("test", Map.of());
        Admin admin = kafka.admin()) {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> member.partitionsFor("team.attempts").size() == 3);
      ConfigResource results = new ConfigResource(ConfigResource.Type.TOPIC, "team.results");
      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreExceptions()
          .untilAsserted(
              () -> {
                assertThat(
                        admin
                            .describeTopics(List.of("team.results"))
                            .allTopicNames()
                            .get()
                            .get("team.results")
                            .partitions())
                    .hasSize(3);
                assertThat(
                        admin
                            .describeConfigs(List.of(results))
                            .all()
                            .get()
                            .get(results)
                            .get("retention.ms")
                            .value())
                    .isEqualTo("7200000");
              });
    }
    assertThatThrownBy(
            () ->
                new KafkaClients(
                    own.with("kafka", "topic_prefix", "wide.")
                        .with("kafka", "replication", 3)
                        .section("kafka", KafkaSettings.class)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("replication factor", "kafka.replication");
    assertThatThrownBy(
            () ->
                new KafkaClients(
                    own.with("kafka", "properties", Map.of("security.protocol", "SSH"))
                        .section("kafka", KafkaSettings.class)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("security.protocol", "kafka.properties");
  }
}
