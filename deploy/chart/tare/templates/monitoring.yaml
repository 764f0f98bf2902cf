{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "tare.metadata" (dict "root" . "component" "monitoring" "name" "tare" "labels" .Values.serviceMonitor.labels) }}
spec:
  namespaceSelector:
    matchNames: {{ list .Release.Namespace (ternary .Values.agent.namespace "" (not (empty (include "tare.hasAgent" .)))) | compact | uniq | toJson }}
  selector:
    matchLabels: {app.kubernetes.io/name: tare}
  # So that a fresh shard doesn't hide a stale one from the alerts.
  podTargetLabels: [tare.sh/shard]
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A namespace or pod in Tare's metrics is the one measured, not Tare's own.
      honorLabels: true
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "tare.metadata" (dict "root" . "component" "monitoring" "name" "tare" "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | required "the chart lacks files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" | trimPrefix "tare-" | lower | replace "_" "-" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tare.metadata" (merge (dict "root" $ "component" "dashboard" "name" (print "tare-dashboard-" $name)) $.Values.dashboards) }}
data:
  # The sidecar puts the files of all charts into one folder.
  tare-{{ $name }}.json: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
