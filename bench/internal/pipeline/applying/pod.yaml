# A meshed service's pod. The benchmark adds variables, and changes names and sizes in each copy.
metadata:
  name: template
  namespace: default
  generateName: template-
  labels:
    app.kubernetes.io/name: template
    app.kubernetes.io/instance: template
    app.kubernetes.io/component: server
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/version: 4.12.7
    pod-template-hash: 7d9f8b6c54
    security.mesh.example.com/tls-mode: mutual
    team: payments
  annotations:
    checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
    kubectl.kubernetes.io/default-container: app
    prometheus.io/scrape: "true"
    prometheus.io/port: "15020"
    mesh.example.com/status: '{"initContainers":["setup"],"containers":["proxy"],"volumes":["sockets","certificates"],"revision":"default"}'
spec:
  nodeName: template
  nodeSelector: {kubernetes.io/os: linux}
  serviceAccountName: template
  imagePullSecrets: [{name: registry}]
  securityContext: {runAsNonRoot: true, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
  tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: payments}}}}
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: payments}}}
  initContainers:
    - name: setup
      image: registry.example.com/mesh/proxy:1.27.3
      args: [iptables, -p, "15001", -z, "15006", -u, "1337", -m, REDIRECT]
      resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: "1", memory: 128Mi}}
      securityContext: &confined {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  containers:
    - name: app
      image: registry.example.com/shop/template:4.12.7
      args: [serve, --config=/etc/app/config.yaml, --log-format=json]
      ports: [{name: http, containerPort: 8080}, {name: grpc, containerPort: 9000}]
      env: &downward
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
      resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 4Gi}}
      livenessProbe: {httpGet: {path: /healthz, port: http}}
      readinessProbe: {httpGet: {path: /readyz, port: http}}
      startupProbe: {httpGet: {path: /healthz, port: http}, failureThreshold: 30}
      securityContext: *confined
      volumeMounts:
        - {name: config, mountPath: /etc/app, readOnly: true}
        - {name: secrets, mountPath: /etc/secrets, readOnly: true}
        - {name: scratch, mountPath: /tmp}
        - &account {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - name: proxy
      image: registry.example.com/mesh/proxy:1.27.3
      args: [proxy, sidecar, --domain, cluster.local, --log-level=warning]
      ports: [{name: metrics, containerPort: 15090}]
      env: *downward
      resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
      readinessProbe: {httpGet: {path: /healthz/ready, port: 15021}}
      securityContext: *confined
      volumeMounts: [{name: sockets, mountPath: /run/mesh}, {name: certificates, mountPath: /etc/mesh}, *account]
  volumes:
    - {name: config, configMap: {name: template}}
    - {name: secrets, secret: {secretName: template}}
    - {name: scratch, emptyDir: {}}
    - {name: sockets, emptyDir: {medium: Memory}}
    - {name: certificates, configMap: {name: mesh-root}}
    - name: account
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3607}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
