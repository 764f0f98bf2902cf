{{- if include "tare.hasAgent" . -}}
{{- $namespace := .Values.agent.namespace -}}
{{- $own := dict "root" . "component" "agent" "cluster" true "accountNamespace" $namespace -}}
{{ include "tare.account" (dict "root" . "component" "agent" "namespace" $namespace) }}
---
{{ include "tare.grant" $own }}
  {{- include "tare.rules" (dict "root" . "role" "agent") }}
---
# RBAC can't narrow a right to one node. The token of a pod names its node, so admission can.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "tare.metadata" $own }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [joulie.io]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [nodetwins, nodetwins/status, nodehardwares, nodehardwares/status]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == "system:serviceaccount:{{ $namespace }}:tare-agent"
  variables:
    - name: node
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
  validations:
    - expression: variables.node != ""
      message: the agent needs the token of a pod on a node
      reason: Forbidden
    # A name is checked on creation, so that no agent can take that of another node's object.
    - expression: >-
        object.spec.nodeName == variables.node &&
        (oldObject == null ? object.metadata.name == variables.node : oldObject.spec.nodeName == variables.node)
      messageExpression: '"the agent of node " + variables.node + " may write only the objects of that node"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "tare.metadata" $own }}
spec:
  policyName: tare-agent
  validationActions: [Deny]
{{- end }}
