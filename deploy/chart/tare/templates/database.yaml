{{- if include "tare.hasDatabase" . -}}
{{- $own := dict "root" . "component" "database" -}}
{{- $bundled := .Values.database.bundled -}}
{{- $script := .Files.Get "files/database.sh" -}}
{{ include "tare.account" $own }}
---
{{ include "tare.grant" $own }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tare-database, tare-grafana], verbs: [get, update]}
---
{{ include "tare.emptySecret" $own }}
---
{{ include "tare.emptySecret" (merge (dict "name" "tare-grafana") $own) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tare.metadata" $own }}
data:
  start.sh: |
    {{- $script | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ include "tare.metadata" $own }}
spec:
  selector:
    {{- include "tare.selector" $own | nindent 4 }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "tare.metadata" $own }}
spec:
  replicas: 1
  serviceName: tare-database
  # With the default, a pod that never becomes ready would not be replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "tare.selector" $own | nindent 6 }}
  template:
    {{- include "tare.pod" (merge (dict "checksum" $script "securityContext" $bundled.podSecurityContext) $own) | nindent 4 }}
      terminationGracePeriodSeconds: 120
      initContainers:
        - name: passwords
          {{- include "tare.image" . | nindent 10 }}
          args: [chart, passwords, tare-database, tare-grafana]
          {{- include "tare.restricted" . | nindent 10 }}
          {{- include "tare.smallResources" . | nindent 10 }}
          # Only this container has a token.
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      containers:
        - name: database
          image: {{ printf "%s:%s" $bundled.image.repository $bundled.image.tag | quote }}
          imagePullPolicy: {{ $bundled.image.pullPolicy }}
          command: [sh, /etc/tare/database/start.sh]
          args:
            - --listen_addresses=*
            - --unix_socket_directories=/run/tare
            {{- range $name, $value := $bundled.settings }}
            - {{ printf "--%s=%s" $name (ternary (toString $value) (toJson $value) (kindIs "string" $value)) | quote }}
            {{- end }}
          env:
            - {name: PGDATA, value: /var/lib/tare/data}
            - {name: PGHOST, value: /run/tare}
            - {name: PGPORT, value: "5432"}
            - {name: PGUSER, value: postgres}
            - name: OWNER_PASSWORD
              valueFrom:
                secretKeyRef: {name: tare-database, key: password}
            - name: GRAFANA_PASSWORD
              valueFrom:
                secretKeyRef: {name: tare-grafana, key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          # There is no liveness probe: a restart would only begin a long recovery again.
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=tare, --dbname=tare]
            periodSeconds: 5
            timeoutSeconds: 5
          {{- include "tare.restricted" . | nindent 10 }}
          resources: {{ toJson $bundled.resources }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/tare}
            - {name: script, mountPath: /etc/tare/database, readOnly: true}
            - {name: socket, mountPath: /run/tare}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: script
          configMap: {name: tare-database}
        - name: socket
          emptyDir: {}
        # Parallel queries need more than a container's usual 64 MB.
        - name: shared-memory
          emptyDir: {medium: Memory}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI:
                  items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
  volumeClaimTemplates:
    # The API server adds these two, and Argo CD would see a difference.
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $bundled.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $bundled.storage }}}
{{- end }}
