{{- if include "tare.hasApplier" . -}}
{{- $own := dict "root" . "component" "applier" -}}
{{ include "tare.account" $own }}
---
{{ include "tare.grant" (merge (dict "cluster" true) $own) }}
  {{- include "tare.inventoryRules" . }}
  {{- include "tare.rules" (dict "root" . "role" "applier") }}
---
{{ include "tare.grant" $own }}
  {{- include "tare.rules" (dict "root" . "role" "applierInOwnNamespace") }}
{{- if .Values.qos.enabled }}
---
{{ include "tare.grant" (merge (dict "name" "tare-applier-qos" "namespace" (include "tare.qosNamespace" .)) $own) }}
  {{- include "tare.rules" (dict "root" . "role" "applierInQoSNamespace" "name" .Values.qos.configMap.name) }}
{{- end }}
{{- end }}
