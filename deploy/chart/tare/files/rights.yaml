# The RBAC rules of the collector, the applier and the agent, by role. `for` lists the uses of a rule.
# The chart grants a rule if any of its uses is switched on (see tare.uses), and `tare doctor` checks the same rules, use by use.
# The kinds that own pods are in values.yaml, as ownerKinds.

# Part of both the collector's and the applier's ClusterRole: what the guard rails read.
inventory:
  - {for: [inventory], apiGroups: [""], resources: [pods, nodes, namespaces, limitranges, resourcequotas], verbs: [list, watch]}
  - {for: [inventory], apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {for: [vpas], apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list, watch]}

collector:
  - {for: [budgets], apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {for: [readHardware], apiGroups: [joulie.io], resources: [nodehardwares], verbs: [list, watch]}
  - {for: [readCaps], apiGroups: [joulie.io], resources: [nodetwins], verbs: [list, watch]}

collectorInKubeSystem:
  - {for: [autoscalerDetection], apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}

applier:
  - {for: [liveObjects], apiGroups: [""], resources: [pods, nodes, namespaces], verbs: [get]}
  - {for: [events], apiGroups: [""], resources: [events], verbs: [create, patch]}
  # With power off too, it looks for twins that were left behind.
  - {for: [power, leftTwins], apiGroups: [joulie.io], resources: [nodetwins], verbs: [list]}
  - {for: [resizing, qos, placement, reservations, extender], apiGroups: [""], resources: [pods], verbs: [patch]}
  - {for: [resizing], apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {for: [hpaDecoupling], apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, patch]}
  - {for: [hpaDecoupling], apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, patch]}
  - {for: [eviction, placement], apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {for: [placement], apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {for: [poolGrowth], apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get]}
  - {for: [poolGrowth], apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - {for: [volumes], apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get]}
  - {for: [volumes], apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list]}
  - {for: [loadTaint, power], apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {for: [power], apiGroups: [joulie.io], resources: [nodetwins], verbs: [get, watch, create, patch, delete]}
  - {for: [power], apiGroups: [joulie.io], resources: [nodetwins/status], verbs: [patch]}
  - {for: [placement], apiGroups: [scheduling.sigs.x-k8s.io], resources: [resourcepolicies], verbs: [list, watch]}
  - {for: [placement], apiGroups: [scheduling.sigs.x-k8s.io], resources: [resourcepolicies/status], verbs: [update]}
  - {for: [webhook], apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [tare], verbs: [get, update]}

# RBAC can't narrow a create to a name, so those are rules of their own.
applierInOwnNamespace:
  - {for: [createLeases], apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {for: [leaderElection], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tare-applier], verbs: [get, update]}
  - {for: [eviction], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tare-evictions], verbs: [get, update]}
  - {for: [webhookCertificate], apiGroups: [""], resources: [secrets], resourceNames: [tare], verbs: [get, update]}
  - {for: [extenderCertificate], apiGroups: [""], resources: [secrets], resourceNames: [tare-extender], verbs: [get, update]}
  - {for: [createConfigMaps], apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {for: [reservations], apiGroups: [""], resources: [configmaps], resourceNames: [tare-extender], verbs: [get, update]}
  - {for: [qosBackup], apiGroups: [""], resources: [configmaps], resourceNames: [tare-qos-last-valid], verbs: [get, update]}

# It is narrowed to the ConfigMap that the settings name.
applierInQoSNamespace:
  - {for: [qosPolicies], apiGroups: [""], resources: [configmaps], verbs: [list, watch]}

agent:
  - {for: [ownNode], apiGroups: [""], resources: [nodes], verbs: [get]}
  - {for: [poolOfNodes], apiGroups: [""], resources: [nodes], verbs: [list]}
  - {for: [readTwins], apiGroups: [joulie.io], resources: [nodetwins], verbs: [list, watch]}
  - {for: [publishHardware], apiGroups: [joulie.io], resources: [nodehardwares], verbs: [list, create]}
  - {for: [publishHardware], apiGroups: [joulie.io], resources: [nodehardwares/status], verbs: [update]}
  - {for: [reportCaps], apiGroups: [joulie.io], resources: [nodetwins/status], verbs: [patch]}
  - {for: [suppression, podCaps], apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {for: [suppression, podCaps], apiGroups: [""], resources: [namespaces], verbs: [get, watch]}
