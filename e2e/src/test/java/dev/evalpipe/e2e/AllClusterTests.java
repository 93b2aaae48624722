package dev.evalpipe.e2e;

import org.junit.platform.suite.api.SelectPackages;
import org.junit.platform.suite.api.Suite;

/**
 * Runs the tests of clusters one after another, beside the other tests. Even an idle cluster can
 * take half a core, so several at once would starve each other.
 */
@Suite
@SelectPackages("dev.evalpipe.e2e.cluster")
class AllClusterTests {}
