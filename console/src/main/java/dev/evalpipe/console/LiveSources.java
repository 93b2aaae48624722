package dev.evalpipe.console;

import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.redact.Redactor;

/** What a console with a broker reads besides run directories. */
public record LiveSources(
    BrokerConnection connection,
    Deployment deployment,
    SharedBlobStore blobs,
    Payloads payloads,
    Redactor redactor) {}
