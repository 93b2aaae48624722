package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.schemas.plan.CaseTemplate;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** The page's own files, and the template of a new case. */
final class PageRoutes {
  private static final Pattern ASSET = Pattern.compile("[a-z]+\\.(html|css|js|svg)");
  private static final Map<String, String> ASSET_TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  private static final String TEMPLATE_ID = "my_case";

  private PageRoutes() {}

  static void addTo(Routes routes) {
    routes.json("/api/template", _ -> CaseTemplate.files(TEMPLATE_ID));
    routes.get("/" + TEMPLATE_ID + ".zip", PageRoutes::template);
    routes.get("/", request -> asset(request, "index.html"));
    routes.get("/:asset", request -> asset(request, request.text("asset")));
  }

  private static void template(PageRequest request) throws IOException {
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(archive)) {
      for (Map.Entry<String, String> file : CaseTemplate.files(TEMPLATE_ID).entrySet()) {
        zip.putNextEntry(new ZipEntry(TEMPLATE_ID + "/" + file.getKey()));
        zip.write(file.getValue().getBytes(UTF_8));
      }
    }
    request.send("application/zip", archive.toByteArray());
  }

  private static void asset(PageRequest request, String name) throws IOException {
    Matcher form = ASSET.matcher(name);
    try (InputStream in =
        form.matches() ? PageRoutes.class.getResourceAsStream("/console/" + name) : null) {
      if (in == null) {
        throw new NoSuchElementException("There is no such page.");
      }
      request.send(ASSET_TYPES.get(form.group(1)) + "; charset=utf-8", in.readAllBytes());
    }
  }
}
