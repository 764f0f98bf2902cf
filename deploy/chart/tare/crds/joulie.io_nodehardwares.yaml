---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: nodehardwares.joulie.io
spec:
  group: joulie.io
  names:
    kind: NodeHardware
    listKind: NodeHardwareList
    plural: nodehardwares
    shortNames:
    - nhw
    singular: nodehardware
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .status.cpu.model
      name: CPU
      type: string
    - jsonPath: .status.cpu.totalCores
      name: Cores
      type: integer
    - jsonPath: .status.gpu.model
      name: GPU
      type: string
    - jsonPath: .status.gpu.count
      name: GPUs
      type: integer
    - jsonPath: .status.quality.overall
      name: Quality
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeHardware is what the agent has discovered on one node.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeHardwareSpec names the node.
            properties:
              nodeName:
                maxLength: 253
                minLength: 1
                type: string
            required:
            - nodeName
            type: object
          status:
            description: NodeHardwareStatus is written by the agent. What is not known
              is left out.
            properties:
              capabilities:
                description: Capabilities says what the agent can do on the node.
                properties:
                  cpuControl:
                    type: boolean
                  cpuTelemetry:
                    type: boolean
                  gpuControl:
                    type: boolean
                  gpuTelemetry:
                    type: boolean
                type: object
              cpu:
                description: CPUInfo describes the node's CPU packages.
                properties:
                  capRange:
                    description: CPUCapRange is the caps that one package accepts.
                    properties:
                      maxWattsPerSocket:
                        minimum: 0
                        type: number
                      minWattsPerSocket:
                        minimum: 0
                        type: number
                      type:
                        type: string
                    type: object
                  controlAvailable:
                    type: boolean
                  coresPerSocket:
                    minimum: 0
                    type: integer
                  driverFamily:
                    type: string
                  landmarks:
                    description: Landmarks are the notable frequencies of the CPU.
                    properties:
                      lowestNonlinearFreqMHz:
                        type: number
                      maxBoostMHz:
                        type: number
                      minFreqMHz:
                        type: number
                      nominalFreqMHz:
                        type: number
                    type: object
                  model:
                    description: Model is the key in the hardware catalogue.
                    type: string
                  quality:
                    enum:
                    - exact
                    - heuristic
                    - unavailable
                    type: string
                  rawModel:
                    type: string
                  sockets:
                    minimum: 0
                    type: integer
                  telemetryAvailable:
                    type: boolean
                  totalCores:
                    minimum: 0
                    type: integer
                  vendor:
                    type: string
                  warnings:
                    items:
                      type: string
                    type: array
                type: object
              gpu:
                description: GPUInfo describes the node's GPUs.
                properties:
                  capMaxWatts:
                    description: CapMaxWatts repeats capRangePerGpu.maxWatts.
                    minimum: 0
                    type: number
                  capMinWatts:
                    description: 'CapMinWatts repeats capRangePerGpu.minWatts: both
                      spellings have readers.'
                    minimum: 0
                    type: number
                  capRangePerGpu:
                    description: GPUCapRange is the caps that one GPU accepts.
                    properties:
                      defaultWatts:
                        minimum: 0
                        type: number
                      maxWatts:
                        minimum: 0
                        type: number
                      minWatts:
                        minimum: 0
                        type: number
                    type: object
                  controlAvailable:
                    type: boolean
                  count:
                    minimum: 0
                    type: integer
                  currentCapWatts:
                    minimum: 0
                    type: number
                  model:
                    description: Model is the key in the hardware catalogue.
                    type: string
                  present:
                    type: boolean
                  quality:
                    enum:
                    - exact
                    - heuristic
                    - unavailable
                    type: string
                  rawModel:
                    type: string
                  slicing:
                    description: Slicing says how a GPU can be shared.
                    properties:
                      modes:
                        items:
                          type: string
                        type: array
                      supported:
                        type: boolean
                    type: object
                  telemetryAvailable:
                    type: boolean
                  vendor:
                    type: string
                  warnings:
                    items:
                      type: string
                    type: array
                type: object
              inventoryResolution:
                description: InventoryResolution says which entries of the hardware
                  catalogue describe the node.
                properties:
                  exactness:
                    description: Exactness says how closely each entry matches.
                    properties:
                      cpu:
                        enum:
                        - exact
                        - proxy
                        - generic
                        type: string
                      gpu:
                        enum:
                        - exact
                        - proxy
                        - generic
                        type: string
                    type: object
                  hardwareCatalogKey:
                    description: CatalogKey holds keys of the hardware catalogue.
                    properties:
                      cpu:
                        type: string
                      gpu:
                        type: string
                    type: object
                type: object
              memory:
                description: Memory is the node's RAM.
                properties:
                  totalBytes:
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              network:
                description: Network is the node's fastest link.
                properties:
                  linkClass:
                    type: string
                type: object
              quality:
                description: Quality says how far the discovery can be trusted.
                properties:
                  overall:
                    enum:
                    - exact
                    - heuristic
                    - unavailable
                    type: string
                  warnings:
                    items:
                      type: string
                    type: array
                type: object
              updatedAt:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.nodeName
    served: true
    storage: true
    subresources:
      status: {}
