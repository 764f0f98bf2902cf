{{- if include "tare.hasApplier" . -}}
{{- $own := dict "root" . "component" "applier" -}}
{{- $webhook := include "tare.hasWebhook" . -}}
{{- $extender := include "tare.hasExtender" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "tare.metadata" $own }}
spec:
  replicas: {{ .Values.applier.replicas }}
  selector:
    matchLabels:
      {{- include "tare.selector" $own | nindent 6 }}
  template:
    {{- include "tare.pod" (merge (dict "token" true "spread" true "checksum" (include "tare.configFiles" .)) $own) | nindent 4 }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: applier
          {{- include "tare.image" . | nindent 10 }}
          args:
            - apply
            - --config=/etc/tare/config/config.yaml
            - --listen=:8080
            {{- if $webhook }}
            - --webhook-service=tare-webhook
            - --webhook-listen=:9443
            {{- end }}
            {{- if $extender }}
            - --extender-listen=:9876
            - --extender-auth=mutual-tls
            {{- end }}
          env:
            {{- include "tare.databaseEnv" . | nindent 12 }}
            {{- with .Values.applier.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            {{- include "tare.metricsPort" . | nindent 12 }}
            {{- if $webhook }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
            {{- if $extender }}
            - {name: extender, containerPort: 9876}
            {{- end }}
          {{- include "tare.probes" . | nindent 10 }}
          {{- if $webhook }}
          # It goes on serving until the Services have dropped it.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          {{- include "tare.restricted" . | nindent 10 }}
          resources: {{ toJson .Values.applier.resources }}
          volumeMounts:
            {{- include "tare.mounts" . | nindent 12 }}
      volumes:
        {{- include "tare.volumes" . | nindent 8 }}
---
{{ include "tare.disruptionBudget" $own }}
---
{{ include "tare.metricsService" $own }}
{{- if $webhook }}
---
# The applier fills in the webhook and its authority. The object is the release's, and goes with it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "tare.metadata" (merge (dict "name" "tare" "cluster" true) $own) }}
---
{{ include "tare.emptySecret" (merge (dict "name" "tare") $own) }}
---
apiVersion: v1
kind: Service
{{ include "tare.metadata" (merge (dict "name" "tare-webhook") $own) }}
spec:
  selector:
    {{- include "tare.selector" $own | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- end }}
{{- if $extender }}
---
{{ include "tare.emptySecret" (merge (dict "name" "tare-extender") $own) }}
---
apiVersion: v1
kind: Service
{{ include "tare.metadata" (merge (dict "name" "tare-extender") $own) }}
spec:
  selector:
    {{- include "tare.selector" $own | nindent 4 }}
  ports:
    - {name: extender, port: 9876, targetPort: extender}
{{- end }}
{{- end }}
