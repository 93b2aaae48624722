/** The copy of a cluster's run directories that the blob store holds, and its readers. */
@NullMarked
package dev.evalpipe.runtime.stored;

import org.jspecify.annotations.NullMarked;
