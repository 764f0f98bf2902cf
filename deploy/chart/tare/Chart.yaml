apiVersion: v2
name: tare
description: Wins back the CPU, memory and power that a Kubernetes cluster reserves and doesn't use
type: application
version: 0.1.0
appVersion: 0.1.0
# The agent's admission policy, and the node name in its token, came with 1.30.
kubeVersion: ">=1.30.0-0"
