package dev.evalpipe.sandbox.kubernetes;

import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicySpecBuilder;
import java.util.Locale;

/** Which of evalpipe's network policies selects a pod. */
enum NetworkRole {
  /** No traffic in or out. */
  NONE,
  /** No traffic in. What may go out is for the cluster's own policies to say. */
  PUBLIC,
  /** Every pod of the namespace may connect to it, and it may connect to its like. */
  SELF_CHECK;

  static final String LABEL = "evalpipe.dev/network";

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  String policyName() {
    return "evalpipe-network-" + label();
  }

  NetworkPolicy policy() {
    LabelSelector own = new LabelSelectorBuilder().addToMatchLabels(LABEL, label()).build();
    NetworkPolicySpecBuilder spec =
        new NetworkPolicySpecBuilder().withPodSelector(own).withPolicyTypes("Ingress");
    if (this != PUBLIC) {
      spec.addToPolicyTypes("Egress");
    }
    if (this == SELF_CHECK) {
      spec.addNewIngress().addNewFrom().withPodSelector(new LabelSelector()).endFrom().endIngress();
      spec.addNewEgress().addNewTo().withPodSelector(own).endTo().endEgress();
    }
    return new NetworkPolicyBuilder()
        .withNewMetadata()
        .withName(policyName())
        .endMetadata()
        .withSpec(spec.build())
        .build();
  }
}
