# A second kube-scheduler, from the stock image, for the pods whose schedulerName is tare-scheduler.
# While the extender is down those pods wait, and the cluster's own scheduler places all others.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  # The default name is the Lease of the cluster's own scheduler.
  resourceName: tare-scheduler
  resourceNamespace: tare-system
# With a sample of the nodes, the best unit may have none in it.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: tare-scheduler
extenders:
  - urlPrefix: https://tare-extender.tare-system.svc:9876
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    weight: 5
    nodeCacheCapable: true
    ignorable: false
    enableHTTPS: true
    # The files are those of the Secret tare-extender.
    tlsConfig:
      serverName: tare-extender
      caFile: /etc/tare/extender/ca.crt
      certFile: /etc/tare/extender/tls.crt
      keyFile: /etc/tare/extender/tls.key
