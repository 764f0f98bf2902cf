{{- define "tare.recommenderPod" -}}
{{- $once := eq .Values.recommender.kind "CronJob" -}}
{{ include "tare.pod" (dict "root" . "component" "recommender" "checksum" (include "tare.configFiles" .)) }}
  restartPolicy: {{ ternary "Never" "Always" $once }}
  {{- include "tare.awaitDatabase" . | nindent 2 }}
  containers:
    - name: recommender
      {{- include "tare.image" . | nindent 6 }}
      args:
        - recommend
        - --config=/etc/tare/config/config.yaml
        - {{ ternary "--once" "--listen=:8080" $once }}
      env:
        {{- include "tare.databaseEnv" . | nindent 8 }}
        {{- with .Values.recommender.env }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- if not $once }}
      ports:
        {{- include "tare.metricsPort" . | nindent 8 }}
      {{- include "tare.probes" . | nindent 6 }}
      {{- end }}
      {{- include "tare.restricted" . | nindent 6 }}
      resources: {{ toJson .Values.recommender.resources }}
      volumeMounts:
        {{- include "tare.mounts" . | nindent 8 }}
  volumes:
    {{- include "tare.volumes" . | nindent 4 }}
{{- end -}}

{{- $own := dict "root" . "component" "recommender" -}}
# It talks only to the database, so its account has no rights.
{{ include "tare.account" $own }}
---
{{- if eq .Values.recommender.kind "CronJob" }}
apiVersion: batch/v1
kind: CronJob
{{ include "tare.metadata" $own }}
spec:
  schedule: {{ .Values.recommender.schedule | quote }}
  timeZone: {{ dig "sizing" "timezone" "UTC" .Values.config | quote }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      # The next run is the retry. One that hangs must not block all that follow.
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        {{- include "tare.recommenderPod" . | nindent 8 }}
{{- else }}
{{ include "tare.metricsService" $own }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "tare.metadata" $own }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "tare.selector" $own | nindent 6 }}
  template:
    {{- include "tare.recommenderPod" . | nindent 4 }}
{{- end }}
