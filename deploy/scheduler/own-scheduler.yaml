# The cluster's own kube-scheduler, where you run the control plane. It asks the extender about every pod.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
# With a sample of the nodes, the best unit may have none in it.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: default-scheduler
extenders:
  # A scheduler on the host's network has no cluster DNS: put the Service's cluster IP here.
  - urlPrefix: https://tare-extender.tare-system.svc:9876
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    weight: 5
    nodeCacheCapable: true
    # While the extender is down, pods are placed without it. With false, no pod would be, not even Tare's own.
    ignorable: true
    enableHTTPS: true
    # The files are those of the Secret tare-extender.
    tlsConfig:
      serverName: tare-extender
      caFile: /etc/tare/extender/ca.crt
      certFile: /etc/tare/extender/tls.crt
      keyFile: /etc/tare/extender/tls.key
