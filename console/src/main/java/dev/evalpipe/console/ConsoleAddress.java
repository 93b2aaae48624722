package dev.evalpipe.console;

import dev.evalpipe.runtime.Tokens;

/**
 * How a browser reaches a console.
 *
 * @param port 0 takes any free one
 * @param name the host name that it answers to, besides localhost and IP addresses
 * @param token the first part of every path
 */
public record ConsoleAddress(String host, int port, String name, String token) {
  /** An address with a new token. */
  public ConsoleAddress(String host, int port) {
    this(host, port, host, Tokens.secret());
  }
}
