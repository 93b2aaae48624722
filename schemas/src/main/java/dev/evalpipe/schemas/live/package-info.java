/** What a console asks agent workers about the items that they work on, and their answers. */
@NullMarked
package dev.evalpipe.schemas.live;

import org.jspecify.annotations.NullMarked;
