package dev.evalpipe.console;

import java.nio.file.Path;

/**
 * How an open page gets its runs back once the console has stopped.
 *
 * @param command starts a console on the same runs
 * @param stateDirectory where a console leaves what its successor needs to admit that page
 */
public record Reopening(String command, Path stateDirectory) {}
