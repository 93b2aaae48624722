/**
 * The backend {@code rock}: containers of a server of Alibaba's ROCK, reached over its HTTP API.
 */
@NullMarked
package dev.evalpipe.sandbox.rock;

import org.jspecify.annotations.NullMarked;
