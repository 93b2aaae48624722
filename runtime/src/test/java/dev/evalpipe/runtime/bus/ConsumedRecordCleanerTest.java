package dev.evalpipe.runtime.bus;

import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.settings.Settings;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConsumedRecordCleanerTest {
  @Test
  void aBrokerThatDoesNotAnswerInTimeIsNoFailure(@TempDir Path directory) throws Exception {
    Broker.Address address = Broker.Address.loopback(Broker.freePort());
    String secret = Tokens.secret();
    KafkaSettings settings =
        Settings.of(Map.of())
            .with("kafka", "bootstrap", address.bootstrap())
            .with("kafka", "secret", secret)
            .with("kafka", "partitions", 1)
            .section("kafka", KafkaSettings.class);
    KafkaClients kafka;
    try (Broker _ = new Broker(address, secret, directory)) {
      kafka = new KafkaClients(settings);
    }
    ConsumedRecordCleaner cleaner =
        new ConsumedRecordCleaner(kafka, new TopicReader(kafka, new WireFormat(settings)), 1 << 30);

    assertThatNoException().isThrownBy(cleaner::clean);
    cleaner.disconnect();
  }
}
