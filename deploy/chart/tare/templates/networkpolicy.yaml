{{/* Lets in only the rules that the caller adds. */}}
{{- define "tare.networkPolicy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "tare.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "tare.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
{{- end -}}

{{/* Takes a port, Tare's components that may reach it, and further peers. With neither, anyone may. */}}
{{- define "tare.ingress" -}}
{{- $from := .peers | default list -}}
{{- range .components -}}
{{- $from = append $from (dict "podSelector" (dict "matchLabels" (include "tare.selector" (dict "component" .) | fromYaml))) -}}
{{- end -}}
- ports: [{port: {{ .port }}, protocol: TCP}]
  {{- with $from }}
  from:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled -}}
{{- $metrics := include "tare.ingress" (dict "port" 8080 "peers" $policy.metricsFrom) -}}
{{- range list "collector" "recommender" }}
---
{{ include "tare.networkPolicy" (dict "root" $ "component" .) }}
    {{- $metrics | nindent 4 }}
{{- end }}
{{- if include "tare.hasAgent" . }}
---
{{ include "tare.networkPolicy" (dict "root" . "component" "agent" "namespace" .Values.agent.namespace) }}
    {{- $metrics | nindent 4 }}
{{- end }}
{{- if include "tare.hasApplier" . }}
---
{{ include "tare.networkPolicy" (dict "root" . "component" "applier") }}
    {{- $metrics | nindent 4 }}
    {{- if include "tare.hasWebhook" . }}
    # No selector can name the API server.
    {{- include "tare.ingress" (dict "port" 9443) | nindent 4 }}
    {{- end }}
    {{- if include "tare.hasExtender" . }}
    {{- include "tare.ingress" (dict "port" 9876 "components" (list "applier" "scheduler") "peers" $policy.extenderFrom) | nindent 4 }}
    {{- end }}
{{- end }}
{{- if include "tare.hasDatabase" . }}
---
{{ include "tare.networkPolicy" (dict "root" . "component" "database") }}
    {{- include "tare.ingress" (dict "port" 5432 "components" (list "collector" "recommender" "applier") "peers" $policy.databaseFrom) | nindent 4 }}
{{- end }}
{{- end }}
