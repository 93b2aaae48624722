/**
 * The backend {@code kubernetes}: a pod for each sandbox. All goes through the API server, so a
 * worker need not be in the cluster.
 */
@NullMarked
package dev.evalpipe.sandbox.kubernetes;

import org.jspecify.annotations.NullMarked;
