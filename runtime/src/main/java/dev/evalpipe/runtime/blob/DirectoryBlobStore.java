package dev.evalpipe.runtime.blob;

import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.capacity.DiskSpace;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Blobs as files in a directory. */
public sealed class DirectoryBlobStore implements SharedBlobStore permits EmbeddedBlobStore {
  private final Path root;
  private final DiskSpace disk;

  /** A store whose writes fail when the disk is full. */
  public DirectoryBlobStore(Path root) {
    this(root, DiskSpace.UNWATCHED);
  }

  /** A store whose writes wait while the disk is full. */
  public DirectoryBlobStore(Path root, DiskSpace disk) {
    this.root = root;
    this.disk = disk;
  }

  /** Claims all of the space at once, so that half-written blobs cannot fill the disk. */
  @Override
  public String put(byte[] bytes) {
    return withSpace(bytes.length, () -> write(out -> out.write(bytes), DiskSpace.UNWATCHED));
  }

  @Override
  public String put(Content content) {
    return write(content, disk);
  }

  /** Gives a complete file its blob's name. */
  void commit(Path partial, String name) throws IOException {
    Files.move(partial, path(name), StandardCopyOption.ATOMIC_MOVE);
  }

  private <T> T withSpace(int bytes, Supplier<T> write) {
    while (true) {
      try (Service _ = disk.claim(bytes, DiskSpace.Writer.BLOBS)) {
        return write.get();
      } catch (UncheckedIOException e) {
        if (disk.equals(DiskSpace.UNWATCHED) || !DiskSpace.isOutOfSpace(e)) {
          throw e;
        }
        disk.pause();
      }
    }
  }

  private String write(Content content, DiskSpace space) {
    try {
      Path partial = Files.createTempFile(PrivateFiles.createDirectories(root), "partial-", "");
      try {
        OutputStream out =
            new FileOutputStream(partial.toFile()) {
              @Override
              public void write(byte[] bytes, int offset, int length) throws IOException {
                try (Service _ = space.claim(length, DiskSpace.Writer.BLOBS)) {
                  super.write(bytes, offset, length);
                }
              }
            };
        String name = Sha256.write(content, out);
        commit(partial, name);
        return name;
      } finally {
        Files.deleteIfExists(partial);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot store a blob in " + root + ": " + e.getMessage(), e);
    }
  }

  @Override
  public InputStream open(String name) {
    try {
      return new BufferedInputStream(new FileInputStream(path(name).toFile()));
    } catch (IOException e) {
      throw unreadable(name, e);
    }
  }

  /** An unbuffered file knows its length, and so is read into one array. */
  @Override
  public byte[] read(String name) {
    try (InputStream in = new FileInputStream(path(name).toFile())) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw unreadable(name, e);
    }
  }

  private UncheckedIOException unreadable(String name, IOException cause) {
    return new UncheckedIOException(
        "cannot read blob %s in %s; every service must use the same blob store"
            .formatted(name, root),
        cause);
  }

  @Override
  public long size(String name) {
    return path(name).toFile().length();
  }

  @Override
  public List<BlobInfo> list() {
    File[] files = root.toFile().listFiles(file -> Sha256.isName(file.getName()));
    return Arrays.stream(files == null ? new File[0] : files)
        .map(
            file ->
                new BlobInfo(
                    file.getName(), file.length(), Instant.ofEpochMilli(file.lastModified())))
        .toList();
  }

  @Override
  public boolean removeIfBefore(String name, Instant time) {
    File file = path(name).toFile();
    return file.lastModified() < time.toEpochMilli() && file.delete();
  }

  @Override
  public boolean putDocument(String key, byte[] content) {
    Path _ = withSpace(content.length, () -> replace(root.resolve(key), content));
    return true;
  }

  private static Path replace(Path file, byte[] content) {
    try {
      Path folder = PrivateFiles.createDirectories(file.resolveSibling(""));
      Path partial = Files.createTempFile(folder, ".partial-", "");
      try {
        Files.write(partial, content, StandardOpenOption.SYNC);
        return Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(partial);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot store " + file + ": " + e.getMessage(), e);
    }
  }

  @Override
  public Optional<byte[]> document(String key) {
    try {
      return Optional.of(Files.readAllBytes(root.resolve(key)));
    } catch (NoSuchFileException missing) {
      return Optional.empty();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public List<BlobInfo> documents(String folder) {
    List<BlobInfo> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(root.resolve(folder), "[!.]*")) {
      for (Path entry : entries) {
        String key = folder + entry.getFileName();
        File file = entry.toFile();
        if (file.isDirectory()) {
          found.addAll(documents(key + "/"));
        } else {
          found.add(new BlobInfo(key, file.length(), Instant.ofEpochMilli(file.lastModified())));
        }
      }
    } catch (NoSuchFileException missing) {
      return List.of();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return found;
  }

  @Override
  public void removeDocument(String key) {
    PrivateFiles.remove(root.resolve(key));
  }

  /** Where the blob is, or would be. */
  public Path path(String name) {
    return root.resolve(Sha256.checked(name));
  }
}
