{{- if include "tare.hasApplier" . -}}
{{- $own := dict "root" . "component" "applier" -}}
{{- $v := .Values -}}
{{- $extender := include "tare.hasExtender" . -}}
{{ include "tare.account" $own }}
---
{{ include "tare.grant" (merge (dict "cluster" true) $own) }}
  {{- include "tare.inventoryRules" . | nindent 2 }}
  - {apiGroups: [""], resources: [pods, nodes, namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # With power off too, it looks for twins that were left behind.
  - {apiGroups: [joulie.io], resources: [nodetwins], verbs: [list]}
  {{- if or $v.sizing.apply $v.qos.enabled $extender }}
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  {{- end }}
  {{- if $v.sizing.apply }}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  {{- end }}
  {{- if $v.eviction.enabled }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # These tell whether a node's pool can grow.
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  {{- end }}
  {{- if or $v.loadTaint.enabled $v.power.enabled }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- if $v.power.enabled }}
  - {apiGroups: [joulie.io], resources: [nodetwins], verbs: [get, watch, create, patch, delete]}
  - {apiGroups: [joulie.io], resources: [nodetwins/status], verbs: [patch]}
  {{- end }}
  {{- if $v.placement.enabled }}
  - {apiGroups: [scheduling.sigs.x-k8s.io], resources: [resourcepolicies], verbs: [list, watch]}
  - {apiGroups: [scheduling.sigs.x-k8s.io], resources: [resourcepolicies/status], verbs: [update]}
  {{- end }}
  {{- if include "tare.hasWebhook" . }}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [tare], verbs: [get, update]}
  {{- end }}
---
{{ include "tare.grant" $own }}
  # RBAC can't narrow a create to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tare-applier], verbs: [get, update]}
  {{- if $v.eviction.enabled }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tare-evictions], verbs: [get, update]}
  {{- end }}
  {{- if include "tare.hasWebhook" . }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tare], verbs: [get, update]}
  {{- end }}
  {{- if $extender }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tare-extender], verbs: [get, update]}
  {{- end }}
  {{- if or $v.placement.enabled $v.qos.enabled }}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  {{- end }}
  {{- if $v.placement.enabled }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [tare-extender], verbs: [get, update]}
  {{- end }}
  {{- if $v.qos.enabled }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [tare-qos-last-valid], verbs: [get, update]}
---
{{ include "tare.grant" (merge (dict "name" "tare-applier-qos" "namespace" (include "tare.qosNamespace" .)) $own) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $v.qos.configMap.name }}], verbs: [list, watch]}
  {{- end }}
{{- end }}
