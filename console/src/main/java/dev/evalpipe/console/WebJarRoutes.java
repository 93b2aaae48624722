package dev.evalpipe.console;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves the page's libraries from their WebJars, as {@code lib/NAME/PATH} with no version. */
final class WebJarRoutes {
  private static final Pattern FILE =
      Pattern.compile("/lib/([a-z-]+)((?:/[\\w-]+){0,4}/\\w[\\w.-]*\\.(js|css|woff2))$");
  private static final Map<String, String> TYPES =
      Map.of(
          "js", "text/javascript; charset=utf-8",
          "css", "text/css; charset=utf-8",
          "woff2", "font/woff2");

  private WebJarRoutes() {}

  static void addTo(Routes routes) {
    routes.get("/lib/*", WebJarRoutes::file);
  }

  /** The address holds this start's token, so what a browser keeps is never out of date. */
  private static void file(PageRequest request) throws IOException {
    Matcher path = FILE.matcher(request.context().normalizedPath());
    if (!path.find()) {
      throw missing();
    }
    String name = path.group(1);
    Properties artifact = new Properties();
    try (InputStream in = open("maven/org.webjars.npm/" + name + "/pom.properties")) {
      artifact.load(in);
    }
    String root = "resources/webjars/" + name + "/" + artifact.getProperty("version");
    try (InputStream in = open(root + path.group(2))) {
      request.response().putHeader("Cache-Control", "private, max-age=86400");
      request.send(TYPES.getOrDefault(path.group(3), ""), in.readAllBytes());
    }
  }

  private static InputStream open(String name) {
    InputStream in = WebJarRoutes.class.getResourceAsStream("/META-INF/" + name);
    if (in == null) {
      throw missing();
    }
    return in;
  }

  private static NoSuchElementException missing() {
    return new NoSuchElementException("There is no such file.");
  }
}
