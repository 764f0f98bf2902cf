{{- include "tare.check" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "tare.metadata" (dict "root" . "component" "config") }}
data:
  {{- include "tare.configFiles" . | nindent 2 }}
