{{/*
The revert pauses the cluster, which keeps the applier from doing things again until it is deleted.
The pause is lifted only afterwards, when the applier's account and webhook are gone.
Takes root, component (the command), hook and rules.
*/}}
{{- define "tare.uninstallHook" -}}
{{- $own := pick . "root" "component" -}}
{{- $rights := dict "helm.sh/hook" .hook "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" -}}
{{- $job := dict "helm.sh/hook" .hook "helm.sh/hook-delete-policy" "before-hook-creation" -}}
---
{{ include "tare.account" (merge (dict "annotations" $rights) $own) }}
---
{{ include "tare.grant" (merge (dict "cluster" true "annotations" $rights) $own) }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get, patch]}
  {{- .rules | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
{{ include "tare.metadata" (merge (dict "annotations" $job) $own) }}
spec:
  backoffLimit: 2
  # It stays for a day, since the revert's log lists the pods that need a restart.
  ttlSecondsAfterFinished: 86400
  template:
    {{- include "tare.pod" (merge (dict "token" true) $own) | nindent 4 }}
      restartPolicy: Never
      containers:
        - name: {{ .component }}
          {{- include "tare.image" .root | nindent 10 }}
          args: [{{ .component }}]
          {{- include "tare.restricted" .root | nindent 10 }}
          resources: {{ toJson .root.Values.applier.resources }}
{{- end -}}

{{/* For every feature, since one that is off now may have left something behind. */}}
{{- define "tare.revertRules" -}}
- {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, patch]}
- {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
- {apiGroups: [""], resources: [limitranges], verbs: [list]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [joulie.io], resources: [nodetwins], verbs: [list, delete]}
{{- end -}}

{{- define "tare.resumeRules" -}}
- {apiGroups: [""], resources: [namespaces], verbs: [list]}
{{- end -}}

{{- /* A release with no applier can write to no pod or node, not even on its way out. */ -}}
{{- if and .Values.uninstall.revert (include "tare.hasApplier" .) }}
{{ include "tare.uninstallHook" (dict "root" . "component" "revert" "hook" "pre-delete" "rules" (include "tare.revertRules" .)) }}
{{ include "tare.uninstallHook" (dict "root" . "component" "resume" "hook" "post-delete" "rules" (include "tare.resumeRules" .)) }}
{{- end }}
