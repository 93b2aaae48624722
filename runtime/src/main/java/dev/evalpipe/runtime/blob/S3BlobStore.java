package dev.evalpipe.runtime.blob;

import static java.nio.charset.StandardCharsets.UTF_8;
import static software.amazon.awssdk.http.SdkHttpMethod.DELETE;
import static software.amazon.awssdk.http.SdkHttpMethod.GET;
import static software.amazon.awssdk.http.SdkHttpMethod.HEAD;
import static software.amazon.awssdk.http.SdkHttpMethod.POST;
import static software.amazon.awssdk.http.SdkHttpMethod.PUT;

import dev.evalpipe.runtime.blob.S3Bucket.Call;
import dev.evalpipe.schemas.BadInputException;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.w3c.dom.Element;

/**
 * Blobs as objects in an S3 bucket. They move in parts, each a request that can be repeated. So
 * memory stays flat, and a reader may take hours over a blob, as the loader does with a run's
 * tasks.
 */
final class S3BlobStore implements SharedBlobStore {
  static final int PART_BYTES = 8 << 20;

  private static final int MOST_PARTS = 10_000;
  private static final Duration OUTAGE_PATIENCE = Duration.ofMinutes(2);
  private static final Duration CHECK_PATIENCE = Duration.ofSeconds(2);
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final int RANGE_NOT_SATISFIABLE = 416;

  private final S3Settings settings;
  private final S3Bucket bucket;
  private final String prefix;

  private S3BlobStore(S3Settings settings, String prefix) {
    this.settings = settings;
    this.bucket = new S3Bucket(settings, OUTAGE_PATIENCE);
    this.prefix = prefix;
  }

  /** Returns the interface, so that a caller loads nothing of S3 unless it gets here. */
  static SharedBlobStore open(S3Settings settings, String folder) {
    return new S3BlobStore(settings, settings.prefix() + folder);
  }

  /** Creates a bucket that is missing, except at Amazon, where buckets are billed and governed. */
  @Override
  public void check() {
    Call list = Call.of(GET, "", Map.of("list-type", "2", "max-keys", "1", "prefix", prefix));
    try {
      if (settings.endpoint() != null
          && bucket.send(list, CHECK_PATIENCE, NOT_FOUND).statusCode() == NOT_FOUND) {
        bucket.send(Call.of(PUT, "", Map.of()), CHECK_PATIENCE, CONFLICT);
      }
      S3Bucket.xml(bucket.send(list, CHECK_PATIENCE));
    } catch (IOException e) {
      throw new BadInputException(
          String.valueOf(e.getMessage()),
          "check the endpoint, bucket, region and keys of blobs.s3");
    }
  }

  @Override
  public String put(byte[] bytes) {
    if (bytes.length > PART_BYTES) {
      return put(out -> out.write(bytes));
    }
    try {
      String name = Sha256.of(bytes);
      bucket.send(Call.of(PUT, key(name), Map.of()).with(bytes));
      return name;
    } catch (IOException e) {
      throw unchecked(e);
    }
  }

  /** The content waits in a temporary file, since its name is known only at its end. */
  @Override
  public String put(Content content) {
    try {
      Path spool = Files.createTempFile("evalpipe-blob-", "");
      try (FileOutputStream file = new FileOutputStream(spool.toFile());
          RandomAccessFile in = new RandomAccessFile(spool.toFile(), "r")) {
        // The open streams keep the file, and a process that is killed leaves nothing behind.
        Files.delete(spool);
        MessageDigest digest = Sha256.digest();

        try (OutputStream out =
            new BufferedOutputStream(new DigestOutputStream(file, digest), 1 << 16)) {
          content.writeTo(out);
        }
        long size = in.length();
        if (size <= PART_BYTES) {
          return put(next(in, PART_BYTES));
        }
        String name = Sha256.hex(digest);
        putInParts(
            key(name), in, Math.toIntExact(Math.max(PART_BYTES, Math.ceilDiv(size, MOST_PARTS))));
        return name;
      }
    } catch (IOException e) {
      throw unchecked(e);
    }
  }

  @Override
  public InputStream open(String name) {
    try {
      return new Parts(name);
    } catch (IOException e) {
      throw unchecked(e);
    }
  }

  @Override
  public List<Stored> list() {
    List<Stored> blobs = new ArrayList<>();
    Map<String, String> query = new HashMap<>(Map.of("list-type", "2", "prefix", prefix));
    try {
      while (true) {
        Element page = S3Bucket.xml(bucket.send(Call.of(GET, "", query)));
        for (Element object : S3Bucket.all(page, "Contents")) {
          String name = S3Bucket.text(object, "Key").substring(prefix.length());
          if (Sha256.isName(name)) {
            blobs.add(
                new Stored(
                    name,
                    Long.parseLong(S3Bucket.text(object, "Size")),
                    Instant.parse(S3Bucket.text(object, "LastModified"))));
          }
        }
        if (!S3Bucket.text(page, "IsTruncated").equals("true")) {
          return blobs;
        }
        query.put("continuation-token", S3Bucket.text(page, "NextContinuationToken"));
      }
    } catch (IOException e) {
      throw unchecked(e);
    }
  }

  @Override
  public boolean removeIfBefore(String name, Instant time) {
    try {
      boolean old =
          bucket
              .send(Call.of(HEAD, key(name), Map.of()), NOT_FOUND)
              .headers()
              .firstValue("Last-Modified")
              .map(text -> DateTimeFormatter.RFC_1123_DATE_TIME.parse(text, Instant::from))
              // The header leaves out parts of a second.
              .filter(written -> !written.plusSeconds(1).isAfter(time))
              .isPresent();
      if (old) {
        bucket.send(Call.of(DELETE, key(name), Map.of()));
      }
      return old;
    } catch (IOException e) {
      throw unchecked(e);
    }
  }

  private static byte[] next(RandomAccessFile in, int most) throws IOException {
    byte[] bytes = new byte[(int) Math.min(most, in.length() - in.getFilePointer())];
    in.readFully(bytes);
    return bytes;
  }

  private void putInParts(String key, RandomAccessFile in, int partBytes) throws IOException {
    String upload =
        S3Bucket.text(
            S3Bucket.xml(bucket.send(Call.of(POST, key, Map.of("uploads", "")))), "UploadId");
    try {
      StringBuilder parts = new StringBuilder("<CompleteMultipartUpload>");
      int number = 0;
      for (byte[] part = next(in, partBytes); part.length > 0; part = next(in, partBytes)) {
        number++;
        String tag =
            bucket
                .send(
                    Call.of(
                            PUT,
                            key,
                            Map.of("uploadId", upload, "partNumber", Integer.toString(number)))
                        .with(part))
                .headers()
                .firstValue("ETag")
                .orElse("");
        parts.append(
            "<Part><PartNumber>%s</PartNumber><ETag>%s</ETag></Part>".formatted(number, tag));
      }
      byte[] list = parts.append("</CompleteMultipartUpload>").toString().getBytes(UTF_8);
      // An answer that is cut short is no XML, and may have been an error.
      Element _ =
          S3Bucket.xml(bucket.send(Call.of(POST, key, Map.of("uploadId", upload)).with(list)));
    } catch (IOException e) {
      bucket.send(Call.of(DELETE, key, Map.of("uploadId", upload)), CHECK_PATIENCE, NOT_FOUND);
      throw e;
    }
  }

  private String key(String name) {
    return prefix + Sha256.checked(name);
  }

  private static UncheckedIOException unchecked(IOException failure) {
    return new UncheckedIOException(failure.getMessage(), failure);
  }

  /** Fetches the first part at once, so that a missing blob shows where it is opened. */
  private final class Parts extends InputStream {
    private final String name;
    private ByteArrayInputStream part;
    private long fetched;
    private long size;

    Parts(String name) throws IOException {
      this.name = name;
      this.part = fetch();
    }

    @Override
    public int read() throws IOException {
      return current().read();
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      return length == 0 ? 0 : current().read(into, offset, length);
    }

    private ByteArrayInputStream current() throws IOException {
      if (part.available() == 0 && fetched < size) {
        part = fetch();
      }
      return part;
    }

    private ByteArrayInputStream fetch() throws IOException {
      String range = "bytes=" + fetched + "-" + (fetched + PART_BYTES - 1);
      HttpResponse<byte[]> response =
          bucket.send(
              new Call(GET, key(name), Map.of(), Map.of("Range", range), new byte[0]),
              NOT_FOUND,
              RANGE_NOT_SATISFIABLE);
      if (response.statusCode() == NOT_FOUND) {
        throw new IOException(
            "blob "
                + name
                + " is not in "
                + settings.bucketUrl()
                + "; every service must use the same blob store");
      }
      // An empty object has no first byte to ask for.
      byte[] bytes = response.statusCode() == RANGE_NOT_SATISFIABLE ? new byte[0] : response.body();
      if (bytes.length == 0 && fetched < size) {
        throw new IOException("blob " + name + " ends early in " + settings.bucketUrl());
      }
      fetched += bytes.length;
      size =
          response
              .headers()
              .firstValue("Content-Range")
              .map(text -> Long.parseLong(text.substring(text.indexOf('/') + 1)))
              .orElse(fetched);
      return new ByteArrayInputStream(bytes);
    }
  }
}
