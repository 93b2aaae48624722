package dev.evalpipe.runtime.redact;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.schemas.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class RedactorTest {
  private static final String KEY = "q7Zr4Lm9Xw2Vb8Nc5Td1";

  private final Redactor redactor = new Redactor(new Secrets());

  @Test
  void recognizedCredentialsGoAndTheTextAroundThemStays() {
    for (String form :
        List.of(
            "export OPENAI_API_KEY=%s && run",
            "password = \"%s\"",
            "db_password: '%s'\nport: 1",
            "curl -H 'Authorization: Bearer %s' x",
            "authorization: Basic %s",
            "send Bearer %s now",
            "{\"client_secret\": \"%s\"}",
            "{\"arguments\":\"{\\\"apiKey\\\":\\\"%s\\\"}\"}",
            "GET /v1?access_token=%s&page=2",
            "run --api-key=%s",
            "postgres://app:%s@db/main",
            "os.environ[\"HF_TOKEN\"] = \"%s\"",
            "aws_secret_access_key = %s",
            "X-Api-Key: %s")) {
      assertThat(redactor.redact(form.formatted(KEY))).isEqualTo(form.formatted(Secrets.MARK));
    }
    assertThat(redactor.redact("use sk-" + KEY + " or ghp_" + KEY + KEY + "."))
        .isEqualTo("use [REDACTED] or [REDACTED].");
    assertThat(
            redactor.redact("-----BEGIN RSA PRIVATE KEY-----\n" + KEY + "\n" + KEY + "\n-----END"))
        .isEqualTo("-----BEGIN RSA PRIVATE KEY-----\n[REDACTED]-----END");
  }

  @Test
  void aDiffsSignsHideNoCredential() {
    for (String sign : List.of("\n+", "\n-", "\n ", "\\n-")) {
      String diff =
          String.join(
              sign,
              "@@",
              "sk-" + KEY,
              "-----BEGIN PRIVATE KEY-----",
              KEY,
              KEY,
              "-----END",
              "stays");
      assertThat(redactor.redact(diff)).doesNotContain(KEY).endsWith("-----END" + sign + "stays");
    }
  }

  @Test
  void innocentTextStays() {
    for (String text :
        List.of(
            "max_tokens=100",
            "password = \"x\"",
            "token = tokenizer.next_token()",
            "api_key = os.environ[\"KEY\"]",
            "api_key=args.api_key_v2",
            "OPENAI_API_KEY=$OPENAI_API_KEY",
            "api_key: your-api-key-here1",
            "if (password == expected1) {",
            "the bearer instrument",
            "The secret: patience and practice",
            "eos_token=\"<|endoftext|>\"",
            "secret = 123456789",
            "token: string;",
            "risk-adjusted-return-in-2024-figures",
            "http://localhost:8080/a@b",
            "\"password\": \"Enter the password\"",
            "password = hashed_password_from_the_db",
            "const token = userSession2.accessToken;",
            "credentials = defaultCredentialsProvider")) {
      assertThat(redactor.redact(text)).isEqualTo(text);
    }
  }

  @Test
  void treesAreRedactedThroughArraysAndSensitiveKeys() throws IOException {
    String json =
        "{\"a\":[[{\"Password\":\"%s\"}],\"token=%s\"],\"api_key\":[\"%s\"],\"max_tokens\":\"4096abcd\",\"token\":\"the\"}";
    ObjectNode tree = Json.read(json.replace("%s", KEY), ObjectNode.class);

    assertThat(redactor.alters(Json.bytes(Map.of("a", KEY, "token", List.of(KEY))))).isTrue();
    assertThat(redactor.redact(tree)).isTrue();
    assertThat(tree).hasToString(json.replace("%s", Secrets.MARK));
    assertThat(redactor.redact(tree)).isFalse();
  }

  @Test
  void aCredentialBehindTheEscapesOfAToolCallsArgumentsGoes() throws IOException {
    Secrets secrets = new Secrets();
    secrets.add("wJal/rXUt+nFEMI7");
    Redactor withKey = new Redactor(secrets).forData(List.of());
    Map<String, String> stored =
        Map.of(
            "{\"run\":\"export API_KEY\\u003d" + KEY + "\"}",
            "{\"run\":\"export API_KEY=[REDACTED]\"}",
            "{\"run\":\"echo \\u0022wJal\\/rXUt\\u002BnFEMI7 \\\\/\"}",
            "{\"run\":\"echo \\u0022[REDACTED] \\\\/\"}",
            "{\"run\":\"a\\u003db\\/c\"}",
            "{\"run\":\"a\\u003db\\/c\"}");
    for (Map.Entry<String, String> call : stored.entrySet()) {
      ObjectNode tree = Json.object().put("arguments", call.getKey());

      byte[] json = Json.bytes(tree);
      boolean withTextAtHand = withKey.alters(json, "arguments", call.getKey());
      assertThat(withKey.alters(json)).isEqualTo(withTextAtHand).isEqualTo(withKey.redact(tree));
      assertThat(tree.path("arguments").asText()).isEqualTo(call.getValue());
    }
  }

  @Test
  void configuredKeysGoWhateverTheirFormButPlaceholdersStay() {
    Secrets secrets = new Secrets();
    secrets.add("plain words key");
    secrets.add("not-needed");

    assertThat(new Redactor(secrets).redact("a plain words key, not-needed"))
        .isEqualTo("a [REDACTED], not-needed");
  }

  @Test
  void aStreamKeepsItsOtherBytesAndLosesACredentialThatStraddlesAChunk() throws IOException {
    String text = "é\n".repeat(349_521) + "api_key=%s\n" + "é".repeat(10);
    ByteArrayOutputStream out = new ByteArrayOutputStream();

    assertThat(redactor.redact(new ByteArrayInputStream(text.formatted(KEY).getBytes(UTF_8)), out))
        .isTrue();
    assertThat(out.toString(UTF_8).equals(text.formatted(Secrets.MARK))).isTrue();
  }

  /** Quadratic work on these would outlast the test's timeout many times over. */
  @Test
  void megabytesOfNearMissesAreReadOnce() {
    for (String unit :
        List.of(
            "token=",
            "token:$",
            "://a:",
            " sk-a",
            "Bearer a ",
            "-----BEGIN ",
            "a.",
            " eyJaaaaaaaa")) {
      assertThat(redactor.redact(unit.repeat(1_000_000 / unit.length()))).isNotEmpty();
    }
  }

  @Provide
  Arbitrary<String> fragments() {
    return Arbitraries.of(
            "token",
            "password",
            "=",
            ": ",
            "\"",
            "\\",
            " ",
            "\n",
            "Bearer ",
            "://",
            "@",
            "sk-",
            "é",
            "{",
            "\\u003d",
            "\ud83d",
            "\0",
            "[REDACTED:0123abcd]",
            "plain words key",
            KEY)
        .list()
        .ofMaxSize(14)
        .map(parts -> String.join("", parts));
  }

  @Property(seed = "4", tries = 1000)
  void theScanOfADocumentAgreesWithTheRedactionOfItsTree(
      @ForAll("fragments") String first,
      @ForAll("fragments") String key,
      @ForAll("fragments") String text,
      @ForAll boolean inList)
      throws IOException {
    ObjectNode tree = Json.object().put("first", first);
    // Jackson reads no half of a surrogate pair in a key.
    tree.putPOJO(
        key.replace("\ud83d", ""), inList ? List.of(Map.of("a", 1), List.of(text, first)) : text);
    byte[] json = Json.bytes(tree);
    Secrets secrets = new Secrets();
    secrets.add("plain words key");
    Redactor withKey = new Redactor(secrets).forData(List.of());

    assertThat(withKey.alters(json)).isEqualTo(withKey.redact(Json.read(json, ObjectNode.class)));
  }

  @Property(seed = "3", tries = 500)
  void anAssignmentIsFoundAfterAnyText(@ForAll("fragments") String before) {
    assertThat(redactor.redact(before + "\napi_key=Zz9" + KEY)).endsWith("\napi_key=[REDACTED]");
  }
}
