package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tare-k8s/tare/internal/model"
)

// Group is the settings that one part of Tare reads. A command offers as flags only the groups that it uses.
type Group string

// The groups.
const (
	GroupGeneral     Group = "General"
	GroupServer      Group = "Long-running commands"
	GroupKubernetes  Group = "Kubernetes"
	GroupPrometheus  Group = "Prometheus"
	GroupCollector   Group = "Collector"
	GroupDatabase    Group = "Database"
	GroupPostgres    Group = "Private PostgreSQL"
	GroupRecommender Group = "Recommender"
	GroupSizing      Group = "Sizing"
	GroupApplier     Group = "Applier"
	GroupPower       Group = "Power"
	GroupQoS         Group = "Time-based QoS"
	GroupPlacement   Group = "Placement"
	GroupHardware    Group = "Hardware"
	GroupAgent       Group = "Agent"
	GroupPrices      Group = "Prices"
	// GroupLabels comes with GroupSizing, which reads the labels, and with GroupCollector, which keeps only those that are named.
	GroupLabels Group = "Labels and rules"
)

// setting declares one field of Config. The YAML key, the flag, the variable and the reference page all follow from it.
type setting struct {
	key   string
	flag  string
	value pflag.Value
	// byDefault is written as a user would; empty leaves the field zero.
	byDefault string
	help      string
}

func (s setting) env() string { return "TARE_" + strings.ToUpper(strings.ReplaceAll(s.flag, "-", "_")) }

// alias is the variable of another project that sets it too; empty if there is none.
func (s setting) alias() string { return cmp.Or(powerVariables[s.flag], agentVariables[s.flag]) }

type section struct {
	group    Group
	settings []setting
}

func (c *Config) settings() (all []setting) {
	for _, section := range c.sections() {
		all = append(all, section.settings...)
	}
	return all
}

func (c *Config) sections() []section {
	return []section{
		{GroupGeneral, []setting{
			{"cluster", "cluster", scalar(&c.Cluster, "name", notEmpty), "default", "name of this cluster in every row"},
			{"log.level", "log-level", oneOf(&c.Log.Level, "debug", "info", "warn", "error"), "info", "least level that is logged"},
			{"log.format", "log-format", oneOf(&c.Log.Format, "text", "json"), "text", "format of the log"},
		}},
		{GroupServer, []setting{
			{"listen", "listen", scalar(&c.Listen, "address", hostPort), "127.0.0.1:8080", "address of /metrics, /healthz and /readyz; in a pod, use :8080"},
		}},
		{GroupKubernetes, []setting{
			{"kubernetes.kubeconfig", "kubeconfig", filePath(&c.Kubernetes.Kubeconfig), "", "kubeconfig file; else KUBECONFIG, else the pod's own account"},
			{"kubernetes.context", "context", text(&c.Kubernetes.Context), "", "kubeconfig context; else its current one"},
		}},
		{GroupPrometheus, c.Prometheus.settings()},
		{GroupCollector, []setting{
			{"collector.namespaces", "namespace", list(&c.Collector.Namespaces, namespaceName), "", "read only these namespaces"},
			{"collector.shard", "shard", scalar(&c.Collector.Shard, "name", optional(shardName)), "", "name of this collector, if several share a cluster; without --namespace, it reads what no other lists"},
			{"collector.backfill", "backfill", duration(&c.Collector.Backfill, time.Minute, 0), "14d", "history to read in a scan and on first start; follows --retention unless given"},
			{"collector.settleDelay", "settle-delay", duration(&c.Collector.SettleDelay, 0, time.Hour), "2m", "how far behind now to read, so that late samples count"},
			{"collector.rateWindow", "rate-window", duration(&c.Collector.RateWindow, time.Second, time.Hour), "5m", "window of the CPU rate; widened if under two scrape intervals"},
			{"collector.inventoryInterval", "inventory-interval", duration(&c.Collector.InventoryInterval, time.Minute, 10*time.Minute), "5m", "how often the inventory is read from kube-state-metrics; from Kubernetes it is every minute"},
		}},
		// Two weeks hold a weekly peak twice, so that one that comes late is still known.
		{GroupDatabase, []setting{
			{"database.url", "database-url", text(&c.Database.URL), "", "PostgreSQL URL, such as postgres://tare@db/tare; the PG* variables apply too"},
			{"database.retention", "retention", duration(&c.Database.Retention, 8*day, 0), "14d", "how long usage, history and actions are kept"},
		}},
		{GroupPostgres, []setting{
			{"postgres.dataDir", "data-dir", filePath(&c.Postgres.DataDir), "", "folder of the private database; else ~/.local/share/tare, or /var/lib/tare for root"},
			{"postgres.bin", "postgres-bin", filePath(&c.Postgres.Bin), "", "folder of postgres and initdb; else PATH and the usual folders"},
		}},
		{GroupRecommender, append([]setting{
			{"recommender.schedule", "schedule", scalar(&c.Recommender.Schedule, "cron", schedule), "*/5 * * * *", "when to run: five cron fields in --timezone, optionally after CRON_TZ=Zone"},
		}, c.Energy.settings()...)},
		{GroupSizing, c.Sizing.settings()},
		{GroupLabels, []setting{
			{"labels", "labels", list(&c.Labels, labelKey), "", "workload and namespace labels to show in the views, such as team"},
			{"sizing.groupByLabel", "group-by-label", scalar(&c.Sizing.GroupByLabel, "key", optional(labelKey)), "", "label whose value names the workload of uniquely named Jobs and bare pods"},
			{"sizing.rules", "rule", &ruleList{&c.Sizing.Rules}, "", "bounds for the containers that match, as YAML; may be repeated"},
		}},
		{GroupPrices, c.Prices.settings()},
		{GroupApplier, c.Applier.settings()},
		{GroupPower, c.Power.settings()},
		{GroupQoS, c.QoS.settings()},
		{GroupPlacement, c.Placement.settings()},
		{GroupHardware, []setting{
			{"hardwareCatalog", "hardware-catalog", filePath(&c.HardwareCatalog), "", "YAML file of CPU and GPU models, added to the built-in ones"},
		}},
		{GroupAgent, append(c.Agent.settings(), c.Agent.Suppression.settings()...)},
	}
}

func (p *Prometheus) settings() []setting {
	return []setting{
		{"prometheus.url", "prometheus-url", scalar(&p.URL, "url", httpURL), "", "base URL, with its path prefix if any"},
		{"prometheus.selector", "prometheus-selector", scalar(&p.Selector, "matchers", selector), "", `label matchers for every query, such as cluster="prod"`},
		{"prometheus.clusterLabels", "prometheus-cluster-labels", list(&p.ClusterLabels, metricLabel), "cluster,cluster_name,cluster_id,k8s_cluster,k8s_cluster_name,kubernetes_cluster", "labels that tell clusters apart; two values of one are refused"},
		{"prometheus.bearerToken", "prometheus-bearer-token", text(&p.BearerToken), "", "bearer token"},
		{"prometheus.bearerTokenFile", "prometheus-bearer-token-file", filePath(&p.BearerTokenFile), "", "file with the bearer token"},
		{"prometheus.username", "prometheus-username", text(&p.Username), "", "user for basic authentication"},
		{"prometheus.password", "prometheus-password", text(&p.Password), "", "password for basic authentication"},
		{"prometheus.passwordFile", "prometheus-password-file", filePath(&p.PasswordFile), "", "file with the password for basic authentication"},
		{"prometheus.headers", "prometheus-header", &headers{target: &p.Headers}, "", `extra header as "Name: value"; may be repeated`},
		{"prometheus.caFile", "prometheus-ca-file", filePath(&p.CAFile), "", "CA that signed the server's certificate"},
		{"prometheus.certFile", "prometheus-cert-file", filePath(&p.CertFile), "", "client certificate for mutual TLS"},
		{"prometheus.keyFile", "prometheus-key-file", filePath(&p.KeyFile), "", "key of the client certificate"},
		{"prometheus.insecureSkipVerify", "prometheus-insecure-skip-verify", boolean(&p.InsecureSkipVerify), "false", "accept any server certificate"},
		{"prometheus.sigv4.region", "prometheus-sigv4-region", text(&p.SigV4.Region), "", "sign requests with AWS SigV4 for this region"},
		{"prometheus.sigv4.profile", "prometheus-sigv4-profile", text(&p.SigV4.Profile), "", "AWS profile to sign with"},
		{"prometheus.sigv4.roleARN", "prometheus-sigv4-role-arn", text(&p.SigV4.RoleARN), "", "AWS role to assume"},
		{"prometheus.harmlessWarnings", "prometheus-harmless-warnings", scalar(&p.HarmlessWarnings, "regexp", pattern), "", "warnings that don't mean a partial reply, besides those that Tare knows"},
		{"prometheus.timeout", "prometheus-timeout", duration(&p.Timeout, time.Millisecond, 0), "2m", "time limit of one query"},
		{"prometheus.concurrency", "prometheus-concurrency", count(&p.Concurrency), "4", "most queries at once"},
		{"prometheus.remoteRead", "prometheus-remote-read", boolean(&p.RemoteRead), "true", "stream history through the remote read API, where the server has it"},
	}
}

func (s *Sizing) settings() []setting {
	return []setting{
		{"sizing.mode", "mode", oneOf(&s.Mode, model.ModeOff, model.ModeRecommend, model.ModeApply), "recommend", "mode where no pod, workload or namespace sets " + model.KeyMode},
		{"sizing.recommendOnly", "recommend-only", boolean(&s.RecommendOnly), "false", "treat apply as recommend wherever it is set, for an applier that has no right to size pods"},
		{"sizing.strategy", "strategy", oneOf(&s.Strategy, StrategyCalibrated, StrategyMaxSpike, StrategyPeak), "calibrated", "how much headroom pods get above their usual usage"},
		{"applier.eviction.enabled", "evict", boolean(&s.Evict), "false", "evict pods in apply mode from full nodes, so that requests need only cover the hours ahead; also move pods back to a better unit of their ResourcePolicy; give it to both the recommender and the applier"},
		{"sizing.cpuRisk", "cpu-risk", risk(&s.Risk[model.CPU]), "0.5%", "share of node time for which pods may use more CPU than their node has"},
		{"sizing.memoryRisk", "memory-risk", risk(&s.Risk[model.Memory]), "0.01%", "share of node time for which pods may use more memory than their node has"},
		{"sizing.timezone", "timezone", scalar(&s.Zone, "zone", zone), "UTC", "zone of the clock hours and of the schedule, such as Europe/Paris"},
		{"sizing.cpuBaseWindow", "cpu-base-window", duration(&s.BaseWindow[model.CPU], time.Minute, time.Hour), "10m", "window of the CPU base"},
		{"sizing.memoryBaseWindow", "memory-base-window", duration(&s.BaseWindow[model.Memory], time.Minute, time.Hour), "30m", "window of the memory base"},
		{"sizing.minHistory", "min-history", duration(&s.MinHistory, time.Minute, 7*day), "1d", "history needed before anything shrinks"},
		{"sizing.hpa", "hpa", oneOf(&s.HPA, model.HPALeave, model.HPASize, model.HPADecouple), "size", "how far to go under an HPA's utilisation target, where nothing sets " + model.KeyHPA},
		{"sizing.tightenLimits", "tighten-limits", boolean(&s.TightenLimits), "false", "lower and add limits, which can kill or throttle, where nothing sets " + model.KeyTightenLimits},
		{"sizing.limitHistory", "limit-history", duration(&s.LimitHistory, time.Minute, 7*day), "7d", "history needed to add or lower a limit"},
		{"sizing.perReplica", "per-replica", boolean(&s.PerReplica), "false", "size each replica of a StatefulSet by its own usage, where nothing sets " + model.KeyPerReplica},
		{"sizing.minSamples", "min-samples", count(&s.MinSamples), "30", "minutes of samples needed for any size"},
		{"sizing.staleAfter", "stale-after", duration(&s.StaleAfter, time.Minute, time.Hour), "15m", "age at which a running container's newest sample is stale"},
		{"sizing.keepGuaranteed", "keep-guaranteed", boolean(&s.KeepGuaranteed), "true", "admit Guaranteed pods as Guaranteed, where nothing sets " + model.KeyKeepGuaranteed},
		{"sizing.nodeAutoscaler", "node-autoscaler", oneOf(&s.NodeAutoscaler, AutoscalerDetect, AutoscalerPresent, AutoscalerIgnore), "detect", "on which nodes no pod shrinks below its admission size: those detected as autoscaled, all, or none"},
		{"sizing.allowRestart", "allow-restart", boolean(&s.AllowRestart), "false", "resize containers whose resizePolicy restarts them, where nothing sets " + model.KeyAllowRestart},
		{"sizing.raiseUnderQuota", "raise-under-quota", boolean(&s.RaiseUnderQuota), "false", "raise in place, above the declared size, what a ResourceQuota counts, where nothing sets " + model.KeyRaiseUnderQuota},
		{"sizing.startupGrace", "startup-grace", duration(&s.StartupGrace, 0, 0), "5m", "how long a pod must be Ready before it shrinks"},
		{"sizing.imageEvidence", "image-evidence", duration(&s.ImageEvidence, 0, 7*day), "1h", "how long a new image is watched, and how long it keeps its declared size if it does badly at the learned one"},
		{"sizing.holdNewImages", "hold-new-images", boolean(&s.HoldNewImages), "false", "start every new image at its declared size, not at the learned one"},
		{"sizing.oomRaisesPerDay", "oom-raises-per-day", count(&s.OOMRaisesPerDay), "3", "doublings of a memory limit in a day before a leak is reported instead"},
	}
}

func (a *Applier) settings() []setting {
	return []setting{
		{"applier.leaderElect", "leader-elect", boolean(&a.LeaderElect), "true", "act only while holding a Lease"},
		{"applier.namespace", "own-namespace", text(&a.Namespace), "", "namespace of the Lease and of the webhook's Service and Secret; else the pod's or the kubeconfig's"},
		{"applier.pollInterval", "poll-interval", duration(&a.PollInterval, 10*time.Millisecond, 0), "5s", "how often to look for a new recommender run"},
		{"applier.maxPlanAge", "max-plan-age", duration(&a.MaxPlanAge, time.Second, 0), "15m", "age beyond which a plan is not acted on"},
		{"applier.webhook.service", "webhook-service", text(&a.Webhook.Service), "", "size pods at admission, through port 443 of this Service"},
		{"applier.webhook.url", "webhook-url", scalar(&a.Webhook.URL, "url", httpsOrigin), "", "size pods at admission, through this https://host:port"},
		{"applier.webhook.listen", "webhook-listen", scalar(&a.Webhook.Listen, "address", hostPort), ":9443", "address that the webhook is served on"},
		{"applier.webhook.certDir", "webhook-cert-dir", filePath(&a.Webhook.CertDir), "", "folder with tls.crt, tls.key and perhaps ca.crt; else Tare makes and rotates its own"},
		{"applier.webhook.name", "webhook-name", scalar(&a.Webhook.Name, "name", notEmpty), "tare", "name of the MutatingWebhookConfiguration and of the Secret"},
		{"applier.canary.soak", "canary-soak", duration(&a.Canary.Soak, 0, 0), "5m", "how long each step of a large shrink is watched before the next"},
		{"applier.canary.stepPercent", "canary-step-percent", percent(&a.Canary.StepPercent), "50", "most that one step of a large shrink takes off a request or a limit"},
		{"applier.canary.perMinute", "canary-per-minute", count(&a.Canary.PerMinute), "60", "most steps of large shrinks in a minute, in the whole cluster"},
		{"applier.canary.hold", "canary-hold", duration(&a.Canary.Hold, time.Second, 0), "1d", "how long the last good size is held after a rollback"},
		{"applier.eviction.interval", "eviction-interval", duration(&a.Eviction.Interval, 0, 0), "1m", "least time between two evictions in the cluster"},
		{"applier.hpaDecoupling.enabled", "hpa-decoupling", boolean(&a.DecoupleHPAs), "false", "edit the targets of the HPAs and ScaledObjects that opt in with " + model.KeyHPA + "=decouple"},
		{"applier.loadTaint.enabled", "load-taint", boolean(&a.LoadTaint.Enabled), "false", "keep new pods off nodes whose load is above their CPU capacity"},
		{"applier.loadTaint.maxPercent", "load-taint-max-percent", percent(&a.LoadTaint.MaxPercent), "20", "most nodes that carry the taint, as a share of all"},
	}
}
