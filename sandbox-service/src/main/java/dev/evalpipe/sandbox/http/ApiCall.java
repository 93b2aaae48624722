package dev.evalpipe.sandbox.http;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** One call of the sandbox API, however it came. */
interface ApiCall {
  /** The name of the operation, in either case. */
  String operation();

  /** Empty if there is none. */
  String header(String name);

  InputStream body();

  /** The body of a successful answer that is not JSON. */
  OutputStream stream();

  /** Ends the answer with JSON, or with nothing. */
  void succeed(@Nullable Object answer);

  void fail(int status, SandboxFailure failure);

  default String bearer() {
    String authorization = header("Authorization");
    return authorization.startsWith("Bearer ") ? authorization.substring(7) : authorization;
  }

  default <T> T read(Class<T> type) throws IOException {
    return Json.read(body().readAllBytes(), type);
  }
}
