package dev.evalpipe.exporter;

import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.KafkaClients;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.cluster.SpendLedgers;
import dev.evalpipe.runtime.redact.Redactor;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;

/**
 * What the exporter uses for every run.
 *
 * @param out holds a directory for each run, named by its id
 */
public record ExporterResources(
    Path out,
    Runs runs,
    SpendLedgers ledgers,
    SharedBlobStore blobs,
    Payloads payloads,
    Redactor redactor,
    OriginalAttempts originals,
    MeterRegistry metrics,
    KafkaClients kafka,
    Events events) {}
