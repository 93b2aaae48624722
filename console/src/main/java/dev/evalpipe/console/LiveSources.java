package dev.evalpipe.console;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.redact.Redactor;

/** What a console with a broker reads besides run directories. */
public record LiveSources(
    BrokerConnection connection,
    Deployment deployment,
    BlobStore blobs,
    Payloads payloads,
    Redactor redactor) {}
