package source

import (
	"slices"
	"strings"
)

const (
	cpuSeconds = "container_cpu_usage_seconds_total"
	workingSet = "container_memory_working_set_bytes"

	rate = "rate($m[$rate])"
	mean = "avg_over_time($m[1m])"
	// In meanOrLast, the plain selector stands in where scrapes are over a minute apart.
	meanOrLast = "(" + mean + " or $m)"
	atAnyTime  = "max_over_time($m[$span])"
	isSet      = "$m > 0"
	// The cgroup of the pod has no container, and its sandbox has none or "POD".
	realContainer = `container!="",container!="POD"`
	singleCores   = `cpu!="total",cpu!=""`
	oomKilled     = `reason="OOMKilled"`
	// The MMIO interface shows the same package a second time.
	notMMIO = `path!~".*mmio.*"`
)

// Usage, from cAdvisor.
var (
	// On cgroup v1 cAdvisor may have a series for each core, and those of one scrape add up. A total beside them counts once.
	cpuUsage = ofContainer(realContainer, rate, cpuSeconds).ofCores(`cpu=~"total|"`).locally(localCPU).
			or(ofContainer(realContainer, "sum without (cpu) ("+rate+")", cpuSeconds).ofCores(singleCores))
	cpuPressure = ofContainer(realContainer, rate, "container_pressure_cpu_waiting_seconds_total").locally(localPressure)
	memoryUsage = ofContainer(realContainer, "max_over_time($m[$scrape])", workingSet).locally(localMemory)
	inUse       = ofContainer(realContainer, "", workingSet)
	anyUsage    = query{metrics: inUse.metrics, match: realContainer, by: []string{}}
)

// What a long read asks before it begins.
const (
	seriesDuring = "count by ($clusterLabels) (count_over_time($m[$span]))"
	// madeUpRate takes a counter's time of birth and its first slope, the window and the scrape interval.
	madeUpRate = "rate(((vector(time()) - %[1]d) * (vector(time()) - %[1]d + %d) > 0)[%s:%s])"
)

var (
	cpuSeriesDuring  = query{metrics: cpuUsage.metrics, match: realContainer, cores: cpuUsage.cores, form: seriesDuring, apart: true}
	coreSeriesDuring = query{metrics: cpuUsage.metrics, match: realContainer, cores: singleCores, form: seriesDuring, apart: true}
	nodeSeriesDuring = query{metrics: nodeLoad.metrics, form: seriesDuring, apart: true, global: true}
	gpuSeriesDuring  = query{
		metrics: slices.Concat(gpuUtilisation.metrics, gpuUtilisation.others[0].metrics, gpuUtilisation.others[1].metrics), form: seriesDuring, apart: true, global: true,
	}
)

// Readings that can't be true, and the sizes of nodes.
var (
	// suspects is evaluated once for a span, and has few series. Only those are read with dips and leastMemory.
	suspects = ofContainer(realContainer, "resets($m[$reach]) > 0", cpuSeconds).
			or(ofContainer(realContainer, "min_over_time($m[$reach]) == 0", workingSet))
	// suspectCores is the part of suspects that is never streamed.
	suspectCores = ofContainer(realContainer+","+singleCores, suspects.form, cpuSeconds)
	// dips spares a restart, which shows as a counter that begins anew only where no label tells a container's runs apart.
	dips = ofContainer(realContainer, "resets($m[$guard]) > 0 unless 10 * $unnamed < $m offset $guard", cpuSeconds)
	// leastMemory takes in the scrape before a rate's window, from which VictoriaMetrics counts.
	leastMemory = ofContainer(realContainer, "min_over_time($m[$counted])", workingSet)

	nodeSizes    = nodeCapacity.where(`resource=~"cpu|memory"`).during()
	machineCores = ofNode("machine_cpu_cores", "instance").during()
	machineBytes = ofNode("machine_memory_bytes", "instance").during()
)

// How near a container came to its limits during a span, from cAdvisor.
const (
	cache          = "container_memory_cache$same"
	throttledShare = "rate($m[$block]) / (rate(container_cpu_cfs_periods_total$same[$block]) > 0)"
)

var (
	highestRSS      = ofContainer(realContainer, atAnyTime, "container_memory_rss")
	highestCache    = ofContainer(realContainer, atAnyTime, "container_memory_cache")
	highestUncached = ofContainer(realContainer,
		"max_over_time((container_memory_usage_bytes$same - "+cache+" or $m - "+cache+")[$steps:1m])", workingSet)
	highestThrottled = ofContainer(realContainer, "max_over_time(("+throttledShare+")[$steps:5m])", "container_cpu_cfs_throttled_periods_total")
)

// suppressed has the minutes whose CPU rate takes in a time when the agent held the pod back.
var suppressed = query{
	metrics: list("tare_agent_suppressed_pod_limit_cores"),
	form:    "max_over_time($m[$rate]) or max_over_time($m[1m])",
	by:      list("namespace", "pod"),
}

// Start-ups, from cAdvisor. A container that starts gets a new series, or resets its
// counter where the labels that tell its runs apart were dropped.
const (
	containerStart = "container_start_time_seconds$same"
	containerAge   = "(time() - " + containerStart + ")"
	seenBefore     = "last_over_time($m[$lookback] offset $young)"
)

var (
	// These three last a minute longer than a start-up, to take in the minute in which that ends.
	newSeries = ofContainer(realContainer, "$m unless "+seenBefore, cpuUsage.metrics...)
	// counterResets spares the series that name their cgroup, since each run of a container has a new one.
	counterResets = ofContainer(realContainer+`,id=""`, "resets($m[$young]) > 0", cpuUsage.metrics...)
	recentStarts  = ofContainer(realContainer, "(time() - $m) < $old / 2 + 60 > 0", "container_start_time_seconds")
	// wasScraping is empty where every series is new because Prometheus' own history begins.
	wasScraping = query{metrics: cpuUsage.metrics, match: realContainer, form: "count(" + seenBefore + ")", by: []string{}}.
			or(query{metrics: list("up"), form: "count($m offset $young)", global: true})

	cpuScrapes   = query{metrics: cpuUsage.metrics, match: realContainer, form: "$m[$span]", apart: true}
	startScrapes = query{metrics: recentStarts.metrics, match: realContainer, form: cpuScrapes.form, apart: true}
)

// Load and power. Of each list of meters, the first that has a value counts. The agent's
// counter comes last, since its rate fades for minutes after the agent stops, and would hide a live meter.
var (
	nodeLoad  = ofMachine("node_load1", "", "")
	nodeUname = ofMachine("node_uname_info", "", atAnyTime)
	cpuMeters = []meter{
		{"agent", ofMachine("tare_agent_power_watts", `subsystem="cpu"`, mean, "device")},
		{"kepler", ofMachine("kepler_node_cpu_watts", `zone=~"package.*",`+notMMIO, meanOrLast, "zone", "path")},
		{"node_exporter", ofMachine("node_rapl_package_joules_total", notMMIO, rate, "index")},
		{"node_exporter", ofMachine("node_rapl_joules_total", `rapl_zone="package",`+notMMIO, rate, "index")},
		{"kepler", ofMachine("kepler_node_package_joules_total", "", rate, "package", "mode")},
		{"agent", ofMachine("tare_agent_energy_joules_total", `subsystem="cpu"`, rate, "device")},
	}
	gpuMeters = []meter{
		{"agent", ofMachine("tare_agent_power_watts", `subsystem="gpu"`, mean, "device")},
		{"dcgm", ofMachine("DCGM_FI_DEV_POWER_USAGE", "", dcgmWatts, "gpu", "UUID")},
		{"kepler", ofMachine("kepler_node_gpu_watts", "", meanOrLast, "gpu", "gpu_uuid")},
		{"kepler", ofMachine("kepler_node_gpu_joules_total", `mode!=""`, rate, "package", "mode")},
		{"agent", ofMachine("tare_agent_energy_joules_total", `subsystem="gpu"`, rate, "device")},
	}
)

// GPUs, from dcgm-exporter and the agent. They are read from all namespaces, since pods of several may share a GPU.
// The bounds leave out DCGM's codes for "no value".
const (
	gpuMost     = "(max_over_time($m[1m]) or $m)"
	gpuMebibyte = " < 1e7) * 1048576"
	dcgmWatts   = meanOrLast + " < 1e5"
)

func ofGPU(metric, form string) query {
	return ofMachine(metric, "", form, "UUID", "uuid", "gpu", "GPU_I_ID", "GPU_I_PROFILE", "modelName", "model", "namespace", "pod", "pod_namespace", "pod_name")
}

var (
	// DCGM_FI_DEV_GPU_UTIL means nothing for a MIG slice. Where a device has both, `or` takes the first.
	gpuUtilisation = ofGPU("DCGM_FI_DEV_GPU_UTIL", meanOrLast+" / 100 <= 1").where(`GPU_I_ID=""`).
			or(ofGPU("DCGM_FI_PROF_GR_ENGINE_ACTIVE", meanOrLast+" <= 1"), ofGPU("tare_agent_gpu_utilisation_ratio", meanOrLast+" <= 1"))
	gpuMemoryUsed = ofGPU("DCGM_FI_DEV_FB_USED", "("+gpuMost+gpuMebibyte).or(ofGPU("tare_agent_gpu_memory_used_bytes", gpuMost))
	gpuMemorySize = ofGPU("DCGM_FI_DEV_FB_USED", "($m + DCGM_FI_DEV_FB_FREE$same"+gpuMebibyte).or(ofGPU("tare_agent_gpu_memory_total_bytes", ""))
	gpuWatts      = ofGPU("DCGM_FI_DEV_POWER_USAGE", dcgmWatts).or(ofGPU("tare_agent_gpu_power_watts", meanOrLast))
)

// Pods and their owners, from kube-state-metrics.
var (
	ownerLabels = list("owner_kind", "owner_name", "owner_is_controller")

	anyPod         = query{metrics: list("kube_pod_info", "kube_pod_owner"), by: []string{}}
	podInfo        = ofPod("kube_pod_info", "", "node", "created_by_kind", "created_by_name")
	podOwner       = ofPod("kube_pod_owner", "", ownerLabels...)
	podCreated     = ofPod("kube_pod_created", "")
	podDeleted     = ofPod("kube_pod_deletion_timestamp", "")
	podPhase       = ofPod("kube_pod_status_phase", isSet, "phase")
	podClass       = ofPod("kube_pod_status_qos_class", isSet, "qos_class")
	podReady       = ofPod("kube_pod_status_ready", "").where(`condition="true"`)
	podReadyTime   = ofPod("kube_pod_status_ready_time", "")
	podUnscheduled = ofPod("kube_pod_status_scheduled", isSet).where(`condition="false"`)
	podClaims      = ofPod("kube_pod_spec_volumes_persistentvolumeclaims_info", "")
	// Every pod tolerates some of Kubernetes' own taints, which pass, and nearly every pod has the default scheduler.
	podTolerations = ofPod("kube_pod_tolerations", "", "key", "operator", "value", "effect", "toleration_seconds").where(`key!~"node.kubernetes.io/.*"`)
	podScheduler   = ofPod("kube_pod_scheduler", "", "name").where(`name!="default-scheduler"`)
	podDevices     = ofPod("kube_pod_resourceclaim_info", "")
	overheadCPU    = ofPod("kube_pod_overhead_cpu_cores", "")
	overheadMemory = ofPod("kube_pod_overhead_memory_bytes", "")

	containerInfo     = ofPod("kube_pod_container_info", "", "container", "image", "image_spec")
	containerRequests = ofPod("kube_pod_container_resource_requests", "", "container", "resource")
	containerLimits   = ofPod("kube_pod_container_resource_limits", "", "container", "resource")
	initInfo          = ofPod("kube_pod_init_container_info", "", "container", "image", "image_spec", "restart_policy")
	initRequests      = ofPod("kube_pod_init_container_resource_requests", "", "container", "resource")
	initLimits        = ofPod("kube_pod_init_container_resource_limits", "", "container", "resource")
	initRunning       = ofPod("kube_pod_init_container_status_running", isSet, "container")
	restarted         = query{metrics: restarts.metrics, form: isSet, by: initRunning.by}
)

// controllerOwner reads the owners of a kind of controller.
func controllerOwner(kind string) query {
	return ofNamespace("kube_"+strings.ToLower(kind)+"_owner", append(list(nameLabel(kind)), ownerLabels...)...)
}

// metaOf reads the allow-listed labels and annotations of a kind.
func metaOf(kind string, keys []string) query {
	prefix := "kube_" + strings.ToLower(kind)
	q := query{metrics: list(prefix+"_labels", prefix+"_annotations"), by: list("namespace", "uid", nameLabel(kind))}
	// Whatever namespaces are chosen, kube-system may hold the cluster's pause marker.
	q.global = kind == "Node" || kind == "Namespace"
	for _, key := range keys {
		q.by = append(q.by, "label_"+sanitise(key), "annotation_"+sanitise(key))
	}
	return q
}

// OOM kills, from kube-state-metrics.
var (
	lastKilled = ofContainer(oomKilled, isSet,
		"kube_pod_container_status_last_terminated_reason", "kube_pod_init_container_status_last_terminated_reason")
	// nowKilled and memoryLimits take in every scrape, since a Job's pod may come and go between two minutes.
	nowKilled = ofContainer(oomKilled, "max_over_time($m[$lookback]) > 0",
		"kube_pod_container_status_terminated_reason", "kube_pod_init_container_status_terminated_reason")
	lastEnded    = ofContainer("", "", "kube_pod_container_status_last_terminated_timestamp", "kube_pod_init_container_status_last_terminated_timestamp")
	restarts     = ofContainer("", "", "kube_pod_container_status_restarts_total", "kube_pod_init_container_status_restarts_total")
	memoryLimits = ofContainer(`resource="memory"`, "$m or last_over_time($m[1m])",
		"kube_pod_container_resource_limits", "kube_pod_init_container_resource_limits")
)

// OOM kills, from cAdvisor. A series that begins above 0 may hold old kills, unless its container is new.
const eventsBefore = "last_over_time($m[$lookback] offset 1m)"

var (
	anyOOMEvent  = ofContainer(realContainer, atAnyTime+" > 0", "container_oom_events_total")
	newOOMEvents = anyOOMEvent.as("$m > " + eventsBefore + " or ($m > 0 unless " + eventsBefore + ") and " + containerAge + " < $old")
	cgroupLimits = ofContainer(realContainer, "", "container_spec_memory_limit_bytes")
)

// The other objects, from kube-state-metrics.
var (
	namespaceCreated = query{metrics: list("kube_namespace_created")}

	nodeInfo          = ofNode("kube_node_info", "internal_ip", "kubelet_version")
	nodeAddresses     = ofNode("kube_node_status_addresses", "address")
	nodeCapacity      = ofNode("kube_node_status_capacity", "resource")
	nodeAllocatable   = ofNode("kube_node_status_allocatable", "resource")
	nodeRoles         = ofNode("kube_node_role", "role")
	nodeUnschedulable = ofNode("kube_node_spec_unschedulable")
	nodeTaints        = ofNode("kube_node_spec_taint", "key", "value", "effect")
	nodeCreated       = ofNode("kube_node_created")
	// nodePrices is from OpenCost.
	nodePrices = ofNode("node_total_hourly_cost")

	autoscalerImages = query{
		metrics: containerInfo.metrics, match: `image=~".*(karpenter|cluster-autoscaler).*"`, by: list("image"), global: true,
	}
	autoscalerStatus = query{
		metrics: list("kube_configmap_info"), match: `configmap="cluster-autoscaler-status"`, by: []string{}, global: true,
	}

	hpaInfo = ofNamespace("kube_horizontalpodautoscaler_info",
		"horizontalpodautoscaler", "scaletargetref_kind", "scaletargetref_name", "container")
	hpaTargets = ofNamespace("kube_horizontalpodautoscaler_spec_target_metric",
		"horizontalpodautoscaler", "metric_name", "metric_target_type", "container")
	hpaMin      = ofNamespace("kube_horizontalpodautoscaler_spec_min_replicas", "horizontalpodautoscaler")
	hpaMax      = ofNamespace("kube_horizontalpodautoscaler_spec_max_replicas", "horizontalpodautoscaler")
	hpaReplicas = query{
		metrics: list("kube_horizontalpodautoscaler_status_current_replicas", "kube_horizontalpodautoscaler_status_desired_replicas"), by: hpaMin.by,
	}

	limitRanges = ofNamespace("kube_limitrange", "limitrange", "type", "resource", "constraint")
	quotas      = ofNamespace("kube_resourcequota", "resourcequota", "resource").where(`type="hard"`)
	vpaModes    = query{
		metrics: list("kube_verticalpodautoscaler_spec_updatepolicy_updatemode",
			"kube_customresource_verticalpodautoscaler_spec_updatepolicy_updatemode"),
		by: list("namespace", "verticalpodautoscaler", "target_kind", "target_name", "update_mode"),
	}
)

// Signs that an object exists, which an allow-list may keep while it drops what Tare reads.
var (
	anyHPAMetric = query{
		metrics: slices.Concat(hpaMax.metrics, hpaMin.metrics, hpaReplicas.metrics, hpaInfo.metrics, hpaTargets.metrics,
			list("kube_horizontalpodautoscaler_status_condition", "kube_horizontalpodautoscaler_metadata_generation", "kube_horizontalpodautoscaler_labels")),
		by: hpaMin.by,
	}
	anyQuotaMetric = query{
		metrics: list("kube_resourcequota_created", "kube_resourcequota_labels", "kube_resourcequota_annotations", quotas.metrics[0]),
		by:      list("namespace", "resourcequota"),
	}
	anyLimitRangeMetric = ofNamespace("kube_limitrange_created", "limitrange")
	anyCgroupLimit      = query{
		metrics: list(cgroupLimits.metrics[0], "container_spec_cpu_quota", "container_cpu_cfs_periods_total"),
		match:   realContainer, form: isSet, by: list("namespace", "pod"),
	}
	anyPodOwner = ofNamespace(podOwner.metrics[0])
)

// The inspection. Each query is evaluated once, and returns a few series, or one for each node.
const (
	containerLabels = "namespace,pod,container,exported_namespace,exported_pod,exported_container"
	byContainer     = "count by (" + containerLabels + ")"
	labelled        = realContainer + `,namespace!="",pod!=""`
)

var (
	// ping reads no series in bulk, and still has the server parse the selector.
	ping      = query{metrics: list("prometheus_build_info"), form: "count($m)", global: true}
	cpuSeries = query{metrics: cpuUsage.metrics, match: labelled, form: "count($m)"}
	cpuCount  = query{metrics: cpuUsage.metrics, match: labelled, form: "count(" + byContainer + " ($m))"}
	// duplicateCount leaves out the labels that differ between the runs of a container that restarted.
	duplicateCount = query{metrics: inUse.metrics, match: labelled, form: "count(" + byContainer + " (count without (id,name,image) ($m)) > 1)"}
	memoryCount    = query{metrics: inUse.metrics, match: labelled, form: cpuCount.form}
	startTimeCount = query{metrics: list("container_start_time_seconds"), match: labelled, form: "count($m)"}
	renamedCount   = query{metrics: podInfo.metrics, match: `exported_namespace!=""`, form: "count($m)"}

	cpuByNode      = query{metrics: cpuUsage.metrics, match: labelled, by: list("node", "instance")}
	pressureByNode = query{metrics: cpuPressure.metrics, match: labelled, by: cpuByNode.by}

	podCgroupsByNode = query{metrics: inUse.metrics, match: `container=~"POD|",pod!=""`, by: cpuByNode.by, global: true}
	containersByNode = query{metrics: inUse.metrics, match: realContainer, by: cpuByNode.by, global: true}
	zeroCount        = query{metrics: inUse.metrics, match: labelled, form: "count(max by (" + containerLabels + ") ($m) == 0)"}

	// The highest counters belong to containers that have run for long, so they have scrapes to measure.
	longestRunning = query{metrics: cpuUsage.metrics, match: labelled, form: "topk by (job) (3, last_over_time($m[15m]))"}
	recentScrapes  = query{metrics: cpuUsage.metrics, match: labelled, form: "$m[25m]", apart: true}

	// requiredState is what every cluster has, if kube-state-metrics is scraped in full.
	requiredState = []query{
		podInfo, podOwner, controllerOwner("ReplicaSet"), podPhase, containerInfo, containerRequests, containerLimits, restarts, nodeInfo, nodeAllocatable,
	}
	// optionalState have series only if the cluster has such objects.
	optionalState  = []query{controllerOwner("Job"), hpaInfo, hpaTargets, hpaMin, hpaMax, hpaReplicas, limitRanges, quotas}
	limitMetrics   = []query{highestThrottled, highestRSS, anyOOMEvent}
	podAnnotations = query{metrics: list("kube_pod_annotations")}
	// sampleSeries each give one series with all its labels.
	sampleSeries = []query{{metrics: inUse.metrics, form: "topk(1, $m)"}, {metrics: podInfo.metrics, form: "topk(1, $m)"}}
	// labelCarriers are the kinds from which a workload takes its labels.
	labelCarriers = list("Pod", "Namespace", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob")
)
