package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.console.RunStatistics.PlacedTable;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.testkit.RawHttp;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The console's server over run directories, with no broker. */
class WebServerTest {
  private static final String MANIFEST =
      """
        {"format_version": 1, "run_id": "r", "state": "running", "tasks": 3, "epochs": 1,
         "cells": [{"label": "", "variant": {}, "models": {}, "scorers": ["correct"]}]}""";

  @TempDir static Path runs;
  private static Console console;

  /** Listing and filtering items must not need a pass over the whole run. */
  private static final class NoStatistics implements RunStatistics {
    @Override
    public GrowingSummary summarizer(RunManifest manifest) {
      throw new AssertionError("a summary was computed");
    }

    @Override
    public Comparison compare(
        RunDirectory first, int firstCell, RunDirectory second, int secondCell) {
      throw new AssertionError("a comparison was computed");
    }

    @Override
    public PlacedTable table(
        String name, SuiteManifest suite, Map<String, RunDirectory> runsByCase) {
      throw new AssertionError("a table was computed");
    }
  }

  @BeforeAll
  static void start() {
    console =
        Console.start(
            null,
            runs,
            new NoStatistics(),
            new ConsoleAddress("127.0.0.1", 0, "evals.example", Tokens.secret()),
            new Reopening("evalpipe view", false, runs.resolve(".state")));
  }

  @AfterAll
  static void stop() {
    console.close();
  }

  @Test
  void itAnswersOnlyItsOwnLinkHostAndOrigin() throws IOException {
    assertThat(get("", "localhost:8080", "Origin: http://localhost:8080\r\n"))
        .startsWith("HTTP/1.1 200")
        .contains("default-src 'none'");
    assertThat(get("../api/runs", "localhost", "")).startsWith("HTTP/1.1 401");
    assertThat(get("../" + Tokens.secret() + "/api/runs", "localhost", ""))
        .startsWith("HTTP/1.1 401");
    assertThat(get("", "evals.example", "Origin: https://evals.example\r\n"))
        .startsWith("HTTP/1.1 200");
    assertThat(get("api/runs", "rebound.example", "")).startsWith("HTTP/1.1 403");
    assertThat(get("api/runs", "localhost:1", "Origin: http://localhost:2\r\n"))
        .startsWith("HTTP/1.1 403");
    assertThat(get("api/runs/..%2Fresults%2Fnone", "localhost", "")).startsWith("HTTP/1.1 404");
  }

  @Test
  void filtersAndSearchKeepUpWithAGrowingRun() throws IOException {
    RunDirectory run = new RunDirectory(Files.createDirectory(runs.resolve("r")));
    Files.writeString(run.manifestFile(), MANIFEST);
    append(run, 2, "odd", 0, "It is \\\"Seven\\\".");
    append(run, 1, "even", 1, "Four.");

    assertThat(tasks("")).containsExactly("t1", "t2");
    assertThat(tasks("min=1")).containsExactly("t1");
    assertThat(tasks("q=%22seven")).containsExactly("t2");
    assertThat(tasks("status=error")).isEmpty();

    append(run, 0, "odd", 1, "\\\"SEVEN\\\" again.");

    assertThat(tasks("q=%22seven")).containsExactly("t0", "t2");
    assertThat(tasks("group=parity%3Dodd&max=0")).containsExactly("t2");
  }

  @Test
  void aSuitesCaseOpensUnderTheSuitesId() throws IOException {
    RunDirectory run = new RunDirectory(Files.createDirectories(runs.resolve("nightly/quiz")));
    Files.writeString(run.manifestFile(), MANIFEST);
    append(run, 0, "odd", 1, "One.");

    assertThat(get("api/runs/nightly%2Fquiz/items", "localhost", "")).contains("\"t0\"");
    assertThat(get("api/runs/nightly%2F..%2Fnightly%2Fquiz/items", "localhost", ""))
        .startsWith("HTTP/1.1 404");
  }

  private static void append(RunDirectory run, int index, String parity, int score, String target)
      throws IOException {
    String line =
        """
        {"index":%d,"task_id":"t%1$d","groups":{"parity":"%s"},"status":"scored","error":null,\
        "scores":{"correct":{"value":%d}},"output":"","targets":["%s"],"truncated":false}
        """
            .formatted(index, parity, score, target);
    Files.writeString(
        run.results().file(), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  private static List<String> tasks(String query) throws IOException {
    String response = get("api/runs/r/items?" + query, "127.0.0.1", "");
    assertThat(response).startsWith("HTTP/1.1 200");
    return Json.read(response.substring(response.indexOf("\r\n\r\n")), JsonNode.class)
        .findValuesAsText("task_id");
  }

  private static String get(String path, String host, String headers) throws IOException {
    return RawHttp.get(URI.create(console.link()).resolve(path), host, headers);
  }
}
