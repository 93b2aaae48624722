package dev.evalpipe.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.EnumNamingStrategies;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.AnnotatedClass;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.jsontype.NamedType;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** The one JSON mapping: snake_case keys and enum values, exact decimals, unknown keys ignored. */
public final class Json {
  public static final ObjectMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  // The default keeps buffers by thread, and every record has a new virtual thread.
                  .recyclerPool(JsonRecyclerPools.newBoundedPool(64))
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
                  .build())
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .annotationIntrospector(new SealedSubtypes())
          .enumNamingStrategy(EnumNamingStrategies.SNAKE_CASE)
          // Readers and writers are made in static initializers, where a virtual thread holds its
          // carrier.
          // Waiting there for Jackson's lock can deadlock, so a type is inspected only at its first
          // use.
          .disable(DeserializationFeature.EAGER_DESERIALIZER_FETCH)
          .disable(SerializationFeature.EAGER_SERIALIZER_FETCH)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private static final int SHORTEST_AS_READER = 256;

  private Json() {}

  /** The subtypes of a sealed interface are those that it permits. */
  private static final class SealedSubtypes extends JacksonAnnotationIntrospector {
    private static final long serialVersionUID = 1;

    @Override
    public List<NamedType> findSubtypes(Annotated annotated) {
      Class<?> type = annotated.getRawType();
      return annotated instanceof AnnotatedClass && type != null && type.isSealed()
          ? Arrays.stream(type.getPermittedSubclasses()).map(NamedType::new).toList()
          : super.findSubtypes(annotated);
    }
  }

  /** Writes a property that can be long with {@link #writeText}. */
  public static final class LongTextSerializer extends JsonSerializer<String> {
    @Override
    public void serialize(String text, JsonGenerator out, SerializerProvider provider)
        throws IOException {
      writeText(out, text);
    }
  }

  /** Jackson encodes a long text faster from a reader, most of all before the JIT has run. */
  public static void writeText(JsonGenerator out, String text) throws IOException {
    if (text.length() < SHORTEST_AS_READER) {
      out.writeString(text);
    } else {
      out.writeString(Reader.of(text), text.length());
    }
  }

  /** Returns the value as one line of UTF-8, with no line break at its end. */
  public static byte[] bytes(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String text(Object value) {
    return new String(bytes(value), UTF_8);
  }

  public static <T> T read(byte[] json, Class<T> type) {
    try {
      return MAPPER.readValue(json, type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static <T> T read(String json, Class<T> type) {
    return read(json.getBytes(UTF_8), type);
  }

  /** Replaces, in place, each value that is neither an object nor an array. */
  public static JsonNode replaceLeaves(JsonNode value, UnaryOperator<JsonNode> replace) {
    value.properties().forEach(entry -> entry.setValue(replaceLeaves(entry.getValue(), replace)));
    for (int i = 0; value instanceof ArrayNode array && i < array.size(); i++) {
      array.set(i, replaceLeaves(array.get(i), replace));
    }
    return value.isContainerNode() ? value : replace.apply(value);
  }

  public static ObjectNode object() {
    return MAPPER.createObjectNode();
  }
}
