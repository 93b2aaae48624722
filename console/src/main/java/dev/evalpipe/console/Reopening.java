package dev.evalpipe.console;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * How an open page gets its runs back once the console has stopped.
 *
 * @param command starts a console on the same runs. Null for a service, whose options are its
 *     operator's
 * @param sameToken whether the next console has this one's token
 * @param stateDirectory where a console leaves what its successor needs to admit that page
 */
public record Reopening(@Nullable String command, boolean sameToken, Path stateDirectory) {}
