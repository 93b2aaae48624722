package dev.evalpipe.runtime.blob;

import dev.evalpipe.schemas.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Predicate;
import software.amazon.awssdk.core.ResponseBytes;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.S3Object;
import software.amazon.awssdk.services.s3.model.UploadPartRequest;

/**
 * Blobs as objects in an S3 bucket. They move in parts, each a request that can be retried. So
 * memory stays flat, and a reader may take hours over a blob, as the loader does with a run's
 * tasks.
 */
final class S3BlobStore implements SharedBlobStore {
  static final int PART_BYTES = 8 << 20;

  private static final int MAX_PARTS = 10_000;
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final int RANGE_NOT_SATISFIABLE = 416;

  private final S3Settings settings;
  private final S3Requests s3;
  private final String bucket;
  private final String prefix;

  private S3BlobStore(S3Settings settings, String prefix) {
    this.settings = settings;
    this.s3 = new S3Requests(settings);
    this.bucket = settings.bucket();
    this.prefix = prefix;
  }

  /** Returns the interface, so that the JVM loads no class of the SDK until this is called. */
  static SharedBlobStore open(S3Settings settings, String folder) {
    return new S3BlobStore(settings, settings.prefix() + folder);
  }

  /** Creates a bucket that is missing, except at Amazon, where buckets are billed and governed. */
  @Override
  public void check() {
    s3.checkCredentials();
    Function<S3Client, ListObjectsV2Response> list =
        client -> client.listObjectsV2(get -> get.bucket(bucket).prefix(prefix).maxKeys(1));
    try {
      if (settings.endpoint() != null && s3.probe(list, NOT_FOUND).isEmpty()) {
        s3.probe(client -> client.createBucket(create -> create.bucket(bucket)), CONFLICT);
      }
      if (s3.probe(list).map(ListObjectsV2Response::name).isEmpty()) {
        throw s3.failure("does not answer as an S3 server");
      }
    } catch (UncheckedIOException e) {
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
    String name = Sha256.of(bytes);
    putDocument(name, bytes);
    return name;
  }

  /** The content waits in a temporary file, since its name is known only at its end. */
  @Override
  public String put(Content content) {
    try {
      Path spool = Files.createTempFile("evalpipe-blob-", "");
      try (OutputStream out = new FileOutputStream(spool.toFile());
          RandomAccessFile file = new RandomAccessFile(spool.toFile(), "r")) {
        // The open streams keep the file, and a process that is killed leaves nothing behind.
        Files.delete(spool);
        String name = Sha256.write(content, out);
        long size = file.length();
        InputStream in = new FileInputStream(file.getFD());
        if (size <= PART_BYTES) {
          return put(in.readAllBytes());
        }
        putInParts(
            key(name), in, Math.toIntExact(Math.max(PART_BYTES, Math.ceilDiv(size, MAX_PARTS))));
        return name;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  @Override
  public InputStream open(String name) {
    return new RangeReader(name);
  }

  @Override
  public long size(String name) {
    return s3.send(client -> client.headObject(head -> head.bucket(bucket).key(key(name))))
        .contentLength();
  }

  @Override
  public List<BlobInfo> list() {
    return objects("", Sha256::isName);
  }

  @Override
  public boolean putDocument(String key, byte[] content) {
    RequestBody body = RequestBody.fromBytes(content);
    AtomicInteger tries = new AtomicInteger();
    s3.send(
        client -> {
          tries.incrementAndGet();
          return client.putObject(put -> put.bucket(bucket).key(prefix + key), body);
        });
    return tries.get() == 1;
  }

  @Override
  public Optional<byte[]> document(String key) {
    return s3.sendUnless(
            client -> client.getObjectAsBytes(get -> get.bucket(bucket).key(prefix + key)),
            NOT_FOUND)
        .map(ResponseBytes::asByteArrayUnsafe);
  }

  @Override
  public List<BlobInfo> documents(String folder) {
    return objects(folder, key -> !key.endsWith("/"));
  }

  @Override
  public void removeDocument(String key) {
    s3.send(client -> client.deleteObject(delete -> delete.bucket(bucket).key(prefix + key)));
  }

  private List<BlobInfo> objects(String folder, Predicate<String> wanted) {
    List<BlobInfo> blobs = new ArrayList<>();
    ListObjectsV2Request.Builder next =
        ListObjectsV2Request.builder().bucket(bucket).prefix(prefix + folder);
    ListObjectsV2Response page;
    do {
      page = s3.send(client -> client.listObjectsV2(next.build()));
      for (S3Object object : page.contents()) {
        String name = object.key().substring(prefix.length());
        if (wanted.test(name)) {
          blobs.add(new BlobInfo(name, object.size(), object.lastModified()));
        }
      }
      next.continuationToken(page.nextContinuationToken());
    } while (Boolean.TRUE.equals(page.isTruncated()));
    return blobs;
  }

  @Override
  public boolean removeIfBefore(String name, Instant time) {
    // Last-Modified leaves out fractions of a second.
    boolean old =
        s3.sendUnless(
                client -> client.headObject(head -> head.bucket(bucket).key(key(name))), NOT_FOUND)
            .filter(head -> !head.lastModified().plusSeconds(1).isAfter(time))
            .isPresent();
    if (old) {
      removeDocument(name);
    }
    return old;
  }

  private void putInParts(String key, InputStream in, int partBytes) throws IOException {
    String upload =
        s3.send(client -> client.createMultipartUpload(create -> create.bucket(bucket).key(key)))
            .uploadId();
    try {
      List<CompletedPart> parts = new ArrayList<>();
      UploadPartRequest.Builder next =
          UploadPartRequest.builder().bucket(bucket).key(key).uploadId(upload);
      for (byte[] part = in.readNBytes(partBytes);
          part.length > 0;
          part = in.readNBytes(partBytes)) {
        int number = parts.size() + 1;
        RequestBody body = RequestBody.fromBytes(part);
        String tag =
            s3.send(client -> client.uploadPart(next.partNumber(number).build(), body)).eTag();
        parts.add(CompletedPart.builder().partNumber(number).eTag(tag).build());
      }
      s3.send(
          client ->
              client.completeMultipartUpload(
                  end ->
                      end.bucket(bucket)
                          .key(key)
                          .uploadId(upload)
                          .multipartUpload(all -> all.parts(parts))));
    } catch (IOException | UncheckedIOException e) {
      s3.probe(
          client ->
              client.abortMultipartUpload(abort -> abort.bucket(bucket).key(key).uploadId(upload)),
          NOT_FOUND);
      throw e;
    }
  }

  private String key(String name) {
    return prefix + Sha256.checked(name);
  }

  /** Fetches the first part at once, so that a missing blob fails where it is opened. */
  private final class RangeReader extends InputStream {
    private final String name;
    private ByteArrayInputStream part;
    private long fetched;
    private long size;

    RangeReader(String name) {
      this.name = name;
      this.part = fetch();
    }

    @Override
    public int read() {
      return current().read();
    }

    @Override
    public int read(byte[] into, int offset, int length) {
      return length == 0 ? 0 : current().read(into, offset, length);
    }

    private ByteArrayInputStream current() {
      if (part.available() == 0 && fetched < size) {
        part = fetch();
      }
      return part;
    }

    private ByteArrayInputStream fetch() {
      byte[] bytes =
          s3.sendUnless(this::nextRange, NOT_FOUND)
              .orElseThrow(
                  () ->
                      s3.failure(
                          "has no blob " + name + "; every service must use the same blob store"));
      if (bytes.length == 0 && fetched < size) {
        throw s3.failure("has only part of the blob " + name);
      }
      fetched += bytes.length;
      return new ByteArrayInputStream(bytes);
    }

    private byte[] nextRange(S3Client client) {
      String range = "bytes=" + fetched + "-" + (fetched + PART_BYTES - 1);
      try {
        ResponseBytes<GetObjectResponse> got =
            client.getObjectAsBytes(get -> get.bucket(bucket).key(key(name)).range(range));
        String sent = got.response().contentRange();
        size = sent == null ? 0 : Long.parseLong(sent.substring(sent.indexOf('/') + 1));
        return got.asByteArrayUnsafe();
      } catch (S3Exception e) {
        if (e.statusCode() == RANGE_NOT_SATISFIABLE) {
          return new byte[0]; // An empty object has no first byte to ask for.
        }
        throw e;
      }
    }
  }
}
