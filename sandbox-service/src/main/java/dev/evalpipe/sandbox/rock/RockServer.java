package dev.evalpipe.sandbox.rock;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Map;
import java.util.Objects;

/**
 * The setting {@code sandbox.rock}.
 *
 * @param url the admin server's address, without the path of its API
 * @param headers sent with every call; their values are secrets
 */
record RockServer(String url, Map<String, String> headers) {
  static final String API_PATH = "/apis/envs/sandbox/v1";

  RockServer {
    url = Objects.requireNonNullElse(url, "").replaceFirst("(" + API_PATH + ")?/*$", "");
    if (!isPlainAddress(url)) {
      throw new IllegalArgumentException(
          "url must be like http://rock-admin:8080, with no login and no query");
    }
    headers.forEach(
        (name, value) -> {
          if (!name.matches("[\\w-]+") || value == null || !value.matches("[ -~]*")) {
            throw new IllegalArgumentException(
                "headers take a name such as X-Key, and one line of ASCII text each");
          }
        });
  }

  private static boolean isPlainAddress(String url) {
    try {
      URI parsed = new URI(url);
      return url.matches("https?://[^@?#]+")
          && parsed.getHost() != null
          && parsed.getPort() < 65_536;
    } catch (URISyntaxException e) {
      return false;
    }
  }

  @Override
  public String toString() {
    return "ROCK at " + url;
  }
}
