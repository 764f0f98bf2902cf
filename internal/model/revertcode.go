package model

// CodeUnconfirmed is that of a revert which is in the pod's spec, but which the kubelet has not answered.
const CodeUnconfirmed Code = "unconfirmed"
