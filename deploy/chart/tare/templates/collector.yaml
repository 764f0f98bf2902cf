{{- $own := dict "root" . "component" "collector" -}}
{{- $prometheus := .Values.prometheus -}}
{{- /* Each credential is a file, so that a rotated Secret needs no restart. The key is its flag. */ -}}
{{- $credentials := dict -}}
{{- range $flag, $secret := dict
  "password-file" $prometheus.passwordSecret
  "bearer-token-file" $prometheus.bearerTokenSecret
  "ca-file" $prometheus.caSecret
  "cert-file" (dict "name" $prometheus.clientCertSecret.name "key" "tls.crt")
  "key-file" (dict "name" $prometheus.clientCertSecret.name "key" "tls.key") -}}
{{- if $secret.name }}{{ $_ := set $credentials $flag $secret }}{{ end -}}
{{- end -}}
{{- /* One Deployment for each entry: its name, the labels that set its pods apart, and its own arguments. */ -}}
{{- $collectors := list (dict "name" "tare-collector" "labels" (dict "tare.sh/shard" "default") "args" list) -}}
{{- $holders := dict -}}
{{- $listed := dig "collector" "namespaces" list .Values.config -}}
{{- if kindIs "slice" $listed }}{{ range $listed }}{{ $_ := set $holders (toString .) "config.collector.namespaces" }}{{ end }}{{ end -}}
{{- range $shard, $namespaces := .Values.collector.shards -}}
  {{- $value := printf "collector.shards.%s" $shard -}}
  {{- if eq $shard "default" }}{{ fail "collector.shards.default can't be set: that shard reads all other namespaces" }}{{ end -}}
  {{- range $namespaces -}}
    {{- if hasKey $holders . }}{{ fail (printf "the namespace %s is in both %s and %s" . (get $holders .) $value) }}{{ end -}}
    {{- $_ := set $holders . $value -}}
  {{- end -}}
  {{- $args := list (printf "--shard=%s" $shard) (printf "--namespace=%s" (join "," $namespaces)) -}}
  {{- $collectors = append $collectors (dict "name" (printf "tare-collector-%s" $shard) "labels" (dict "tare.sh/shard" $shard) "args" $args) -}}
{{- end -}}

{{ include "tare.account" (merge (dict "annotations" .Values.collector.serviceAccountAnnotations) $own) }}
---
{{ include "tare.grant" (merge (dict "cluster" true) $own) }}
  {{- include "tare.inventoryRules" . }}
  {{- include "tare.rules" (dict "root" . "role" "collector") }}
---
{{ include "tare.grant" (merge (dict "name" "tare-collector-autoscaler" "namespace" "kube-system") $own) }}
  {{- include "tare.rules" (dict "root" . "role" "collectorInKubeSystem") }}
---
{{ include "tare.metricsService" $own }}
{{- range $collectors }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "tare.metadata" (merge (pick . "name" "labels") $own) }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  # It is ready once it has read the history.
  progressDeadlineSeconds: 3600
  selector:
    matchLabels:
      {{- include "tare.selector" $own | nindent 6 }}
      {{- toYaml .labels | nindent 6 }}
  template:
    {{- include "tare.pod" (merge (dict "labels" .labels "token" true "checksum" (include "tare.configFiles" $)) $own) | nindent 4 }}
      {{- include "tare.awaitDatabase" $ | nindent 6 }}
      containers:
        - name: collector
          {{- include "tare.image" $ | nindent 10 }}
          args:
            - collect
            - --config=/etc/tare/config/config.yaml
            - --listen=:8080
            {{- with $prometheus.username }}
            - {{ printf "--prometheus-username=%s" . | quote }}
            {{- end }}
            {{- range $flag, $_ := $credentials }}
            - --prometheus-{{ $flag }}=/etc/tare/prometheus/{{ $flag }}
            {{- end }}
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "tare.databaseEnv" $ | nindent 12 }}
            {{- with $.Values.collector.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            {{- include "tare.metricsPort" $ | nindent 12 }}
          {{- include "tare.probes" $ | nindent 10 }}
          {{- include "tare.restricted" $ | nindent 10 }}
          resources: {{ toJson $.Values.collector.resources }}
          volumeMounts:
            {{- include "tare.mounts" $ | nindent 12 }}
            {{- if $credentials }}
            - {name: prometheus, mountPath: /etc/tare/prometheus, readOnly: true}
            {{- end }}
      volumes:
        {{- include "tare.volumes" $ | nindent 8 }}
        {{- if $credentials }}
        - name: prometheus
          projected:
            sources:
              {{- range $flag, $secret := $credentials }}
              - secret:
                  name: {{ quote $secret.name }}
                  items: [{key: {{ quote $secret.key }}, path: {{ $flag }}}]
              {{- end }}
        {{- end }}
{{- end }}
