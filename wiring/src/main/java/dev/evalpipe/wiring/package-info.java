/** Builds the services of one process. */
@NullMarked
package dev.evalpipe.wiring;

import org.jspecify.annotations.NullMarked;
