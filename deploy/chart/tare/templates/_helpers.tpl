{{/*
Names don't include the release's. A cluster has one Tare, so Helm refuses a second release, which would fight the first.
A template with a dict for its argument takes the chart as `root`, and a `component`.
*/}}

{{- define "tare.selector" -}}
app.kubernetes.io/name: tare
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "tare.labels" -}}
{{ include "tare.selector" . }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* Also takes name, namespace (or cluster: true), labels and annotations. */}}
{{- define "tare.metadata" -}}
metadata:
  name: {{ .name | default (printf "tare-%s" .component) }}
  {{- if not .cluster }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- merge (include "tare.labels" . | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* A pod gets a token only by asking for it. */}}
{{- define "tare.account" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "tare.metadata" . }}
automountServiceAccountToken: false
{{- end }}

{{/* Binds the component's account, which is in accountNamespace, to `role`, else to the role of the same name. */}}
{{- define "tare.binding" -}}
{{- $kind := ternary "ClusterRole" "Role" (not (empty .cluster)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tare.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .role | default .name | default (printf "tare-%s" .component) }}
subjects:
  - kind: ServiceAccount
    name: tare-{{ .component }}
    namespace: {{ .accountNamespace | default .root.Release.Namespace | quote }}
{{- end }}

{{/* A binding, and then its role up to the rules, which the caller adds. */}}
{{- define "tare.grant" -}}
{{ include "tare.binding" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRole" "Role" (not (empty .cluster)) }}
{{ include "tare.metadata" . }}
rules:
{{- end }}

{{/* A Secret that its user fills at run time. So no key passes through Helm or Git, nobody needs the right to create Secrets, and it goes with the release. */}}
{{- define "tare.emptySecret" -}}
apiVersion: v1
kind: Secret
{{ include "tare.metadata" . }}
type: Opaque
{{- end }}

{{- define "tare.metricsService" -}}
apiVersion: v1
kind: Service
{{ include "tare.metadata" . }}
spec:
  clusterIP: None
  selector:
    {{- include "tare.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}

{{- define "tare.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tare.metadata" . }}
spec:
  maxUnavailable: 1
  # A broken Tare must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tare.selector" . | nindent 6 }}
{{- end }}
