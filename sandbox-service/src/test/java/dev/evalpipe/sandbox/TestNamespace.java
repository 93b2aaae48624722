package dev.evalpipe.sandbox;

import static org.awaitility.Awaitility.await;

import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.testkit.Engines;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import io.fabric8.kubernetes.api.model.rbac.RoleBindingBuilder;
import io.fabric8.kubernetes.api.model.rbac.RoleBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A new namespace in the cluster of {@code .ci/kubernetes}, set up as the docs say: the Pod
 * Security level "baseline", and an account with no more than the permissions that they list.
 */
final class TestNamespace implements AutoCloseable {
  private static final String ACCOUNT = "worker";

  final String name;

  /** An administrator's, in this namespace. */
  final KubernetesClient admin;

  private final Path directory;
  private final Path kubeconfig;

  /** The cluster ignores network policies in a namespace whose name ends in "-unenforced". */
  TestNamespace(Path directory, String ending) {
    String file = System.getenv().getOrDefault("TEST_KUBECONFIG", "");
    Engines.require(!file.isEmpty(), "there is no Kubernetes: run eval \"$(.ci/kubernetes)\"");
    this.directory = directory;
    this.name = "test-" + Tokens.id() + ending;
    this.kubeconfig = directory.resolve(name + ".kubeconfig");
    Config config = Config.fromKubeconfig(new File(file));
    config.setNamespace(name);
    this.admin = new KubernetesClientBuilder().withConfig(config).build();
    admin.resource(new NamespaceBuilder().withMetadata(named(name)).build()).create();
    enforce("baseline");
    admin.resource(new ServiceAccountBuilder().withMetadata(named(ACCOUNT)).build()).create();
    grantRole();
    String token = admin.serviceAccounts().withName(ACCOUNT).tokenRequest().getStatus().getToken();
    try {
      Files.writeString(
          kubeconfig, Files.readString(Path.of(file)).replace(config.getAutoOAuthToken(), token));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    await()
        .atMost(ServiceFixture.PATIENCE)
        .until(() -> admin.serviceAccounts().withName("default").get() != null);
  }

  private void grantRole() {
    admin
        .resource(
            new RoleBuilder()
                .withMetadata(named(ACCOUNT))
                .withRules(
                    rule("", "pods", "create", "get", "list", "delete"),
                    rule("", "pods/exec", "create", "get"),
                    rule("", "events", "list"),
                    rule("batch", "jobs", "create", "get", "patch", "delete", "deletecollection"),
                    rule("networking.k8s.io", "networkpolicies", "create", "list"))
                .build())
        .create();
    admin
        .resource(
            new RoleBindingBuilder()
                .withMetadata(named(ACCOUNT))
                .withNewRoleRef("rbac.authorization.k8s.io", "Role", ACCOUNT)
                .addNewSubject("", "ServiceAccount", ACCOUNT, name)
                .build())
        .create();
  }

  void enforce(String podSecurityLevel) {
    admin
        .namespaces()
        .withName(name)
        .patch(
            PatchContext.of(PatchType.JSON_MERGE),
            "{\"metadata\": {\"labels\": {\"pod-security.kubernetes.io/enforce\": \"%s\"}}}"
                .formatted(podSecurityLevel));
  }

  /** {@code keys} are more lines of the section {@code sandbox.kubernetes}. */
  String settings(String... keys) {
    return """
        sandbox:
          image_backend: kubernetes
          kubernetes:
            namespace: %s
            kubeconfig: %s
            tools_image: %s
            request_share: 0.01
            %s
        """
        .formatted(name, kubeconfig, Engines.BUSYBOX, String.join("\n    ", keys));
  }

  /** From now on, new workers reach the API server through the relay that this returns. */
  BreakableRelay relay() throws IOException {
    int port = admin.getMasterUrl().getPort();
    BreakableRelay relay = new BreakableRelay(port);
    Files.writeString(
        kubeconfig, Files.readString(kubeconfig).replace(":" + port, ":" + relay.port()));
    return relay;
  }

  BackendFixture worker(String settings) {
    return new BackendFixture(directory.resolve(Tokens.id()), Map.of(), settings);
  }

  void apply(String yaml) {
    admin.resource(yaml).create();
  }

  List<Pod> pods() {
    return admin.pods().list().getItems();
  }

  Optional<Pod> podOf(RunningSandbox sandbox) {
    return pods().stream()
        .filter(pod -> sandbox.token().equals(pod.getSpec().getHostname()))
        .findAny();
  }

  private static ObjectMeta named(String name) {
    return new ObjectMetaBuilder().withName(name).build();
  }

  private static PolicyRule rule(String group, String resource, String... verbs) {
    return new PolicyRuleBuilder()
        .withApiGroups(group)
        .withResources(resource)
        .withVerbs(verbs)
        .build();
  }

  @Override
  public void close() {
    admin.namespaces().withName(name).delete();
    admin.close();
  }
}
