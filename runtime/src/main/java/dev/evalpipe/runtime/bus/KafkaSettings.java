package dev.evalpipe.runtime.bus;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.runtime.settings.Default;
import dev.evalpipe.schemas.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The section {@code kafka}.
 *
 * @param secret the secret of a broker that evalpipe started
 * @param envSecret encrypts the values of {@code --env}; by default {@code secret} does
 * @param replication -1 for the broker's default
 * @param sasl the login to a broker that evalpipe did not start
 * @param registryProperties properties of the Apicurio client, such as its login
 * @param properties Kafka client properties, which override evalpipe's own
 */
public record KafkaSettings(
    @Nullable String bootstrap,
    @Nullable String secret,
    @Nullable String envSecret,
    @Default("") String topicPrefix,
    @Default("12") int partitions,
    @Default("-1") short replication,
    @Default("168") int retentionHours,
    @Nullable Sasl sasl,
    @Nullable String registryUrl,
    Map<String, String> registryProperties,
    Map<String, String> properties) {

  /** A login with a password, which may hold any character. */
  public record Sasl(
      @Default("SCRAM-SHA-512") String mechanism,
      @Default("") String username,
      @Default("") String password) {
    public Sasl {
      if (!List.of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512").contains(mechanism)) {
        throw new IllegalArgumentException(
            "mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; set any other in properties");
      }
      if (username.isEmpty() || password.isEmpty()) {
        throw new IllegalArgumentException("set both username and password");
      }
    }

    String jaasConfig() {
      String module =
          mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
      return "org.apache.kafka.common.security.%s required username=%s password=%s;"
          .formatted(module, Json.text(username), Json.text(password));
    }

    private Map<String, String> clientProperties(String protocol) {
      return Map.of(
          "security.protocol",
          protocol,
          "sasl.mechanism",
          mechanism,
          "sasl.jaas.config",
          jaasConfig());
    }
  }

  /** Users may not set these, since evalpipe's guarantees depend on its own values. */
  private static final List<String> RESERVED =
      List.of(
          "group.id",
          "group.protocol",
          "enable.auto.commit",
          "auto.offset.reset",
          "transactional.id");

  public KafkaSettings {
    for (String name : RESERVED) {
      if (properties.containsKey(name)) {
        throw new IllegalArgumentException(
            "properties may not set " + name + ": evalpipe manages its own groups and offsets");
      }
    }
    if (registryUrl != null && !registryUrl.matches("https?://[^\\s@]+")) {
      throw new IllegalArgumentException(
          "registry_url must be like http://HOST:8080/apis/registry/v3, with any login in registry_properties");
    }
    if (partitions < 1 || retentionHours < 1 || replication == 0 || replication < -1) {
      throw new IllegalArgumentException(
          "partitions, replication and retention_hours must be 1 or more");
    }
    if (!topicPrefix.matches("[\\w.-]*")) {
      throw new IllegalArgumentException(
          "topic_prefix may hold only letters, digits, '.', '_' and '-'");
    }
  }

  /** The secret that all of a cluster's processes encrypt with, if they have one. */
  public @Nullable String encryptionSecret() {
    return envSecret == null ? secret : envSecret;
  }

  /** What any Kafka client needs to reach the broker, over {@code defaults}. */
  public Map<String, Object> clientProperties(Map<String, Object> defaults) {
    Map<String, Object> all = new HashMap<>(defaults);
    all.put("bootstrap.servers", requireNonNull(bootstrap, "bootstrap"));
    all.putIfAbsent("retry.backoff.ms", 10);
    // Kafka's own socket buffers hold a few long replies. With -1 the kernel sizes them.
    all.put("send.buffer.bytes", -1);
    all.put("receive.buffer.bytes", -1);
    all.put("enable.metrics.push", false);
    all.put("metric.reporters", "");
    if (sasl != null) {
      all.putAll(sasl.clientProperties("SASL_SSL"));
    } else if (secret != null) {
      all.putAll(new Sasl("PLAIN", "evalpipe", secret).clientProperties("SASL_PLAINTEXT"));
    }
    all.putAll(properties);
    return all;
  }
}
