package dev.evalpipe.runtime.bus;

import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.avro.Item;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.Decoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.DirectBinaryEncoder;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificDatumWriter;
import org.apache.avro.specific.SpecificRecord;
import org.apache.avro.util.ClassSecurityValidator;
import org.jspecify.annotations.Nullable;

/** The Apicurio wire format: a zero byte, the schema's four-byte content id, then Avro. */
public final class WireFormat {
  static {
    String generated = Item.class.getPackageName();
    ClassSecurityValidator.setGlobal(
        ClassSecurityValidator.composite(
            ClassSecurityValidator.getGlobal(), type -> type.getPackageName().equals(generated)));
  }

  private static final int HEADER_BYTES = 5;

  /** Enough for an event, which most records are. */
  private static final int FIRST_BUFFER_BYTES = 320;

  private final SchemaIds ids;
  private final SpecificData generatedCoders = new SpecificData();
  private final Map<Class<?>, DatumWriter<SpecificRecord>> writers = new ConcurrentHashMap<>();
  private final Map<Integer, DatumReader<SpecificRecord>> readers = new ConcurrentHashMap<>();

  /** Throws {@link BadInputException} where a registry is set and does not take the schemas. */
  public WireFormat(KafkaSettings settings) {
    this(new SchemaIds(settings, SchemaIds::released));
  }

  WireFormat(SchemaIds ids) {
    this.ids = ids;
    generatedCoders.setCustomCoders(true);
  }

  public byte[] encode(SpecificRecord value) {
    ByteArrayBuilder out = new ByteArrayBuilder(FIRST_BUFFER_BYTES);
    out.append(0);
    out.appendFourBytes(ids.of(value.getSchema()));
    try {
      writers
          .computeIfAbsent(
              value.getClass(), _ -> new SpecificDatumWriter<>(value.getSchema(), generatedCoders))
          .write(value, new ArrayEncoder(out));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  /** Avro's own copies each buffer before it writes it. */
  private static final class ArrayEncoder extends DirectBinaryEncoder {
    ArrayEncoder(OutputStream out) {
      super(out);
    }

    @Override
    public void writeFixed(ByteBuffer bytes) throws IOException {
      if (bytes.hasArray()) {
        writeFixed(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
      } else {
        super.writeFixed(bytes);
      }
    }
  }

  /** Throws an unchecked exception for bytes that are not a record of that type. */
  public <T extends SpecificRecord> T decode(byte @Nullable [] bytes, Class<T> type) {
    if (bytes == null || bytes.length < HEADER_BYTES || bytes[0] != 0) {
      throw new IllegalArgumentException("the record does not start with a schema id");
    }
    Decoder data =
        DecoderFactory.get().binaryDecoder(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES, null);
    try {
      return type.cast(
          readers.computeIfAbsent(ByteBuffer.wrap(bytes).getInt(1), this::reader).read(null, data));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Reads what was written with that id's schema into this release's class of the same name. */
  private DatumReader<SpecificRecord> reader(int id) {
    Schema written = ids.schema(id);
    SpecificData classes = SpecificData.get();
    return new SpecificDatumReader<>(written, classes.getSchema(classes.getClass(written)));
  }
}
