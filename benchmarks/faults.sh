#!/usr/bin/env bash
# The long form of the fault suite: every fault in each seed, on a cluster of real processes.
#
#   benchmarks/faults.sh [SEEDS [ITEMS [FIRST_SEED]]]        default: 20 1000 1
#
# It needs bubblewrap. After eval "$(.ci/cluster)" the blobs go through S3.
set -euo pipefail
cd "$(dirname "$0")/.."

./evalpipe --version >/dev/null
export TEST_COMMAND=$PWD/cli/target/evalpipe/evalpipe/bin/evalpipe

# With CI=true a missing tool fails the suite, which would otherwise be skipped.
CI=true FAULT_SEEDS=${1:-20} FAULT_ITEMS=${2:-1000} FAULT_FIRST_SEED=${3:-1} \
  exec mvn -B --no-transfer-progress -Pslow -pl e2e -am test -Dtest=FaultSuiteTest -Dsurefire.failIfNoSpecifiedTests=false
