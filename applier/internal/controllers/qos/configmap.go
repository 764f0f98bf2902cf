package qos

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

// configMap watches the one ConfigMap by name, so that a Role for just that one is enough.
type configMap struct {
	key      types.NamespacedName
	journal  *journal.Journal
	clock    clock.PassiveClock
	log      *slog.Logger
	informer cache.SharedInformer
	backup   backup

	// uid and version are those of the object last read. After a deletion, version is empty.
	uid      types.UID
	version  string
	policies *qos.Config
	valid    bool
}

func newConfigMap(ctx context.Context, c *Controller) (*configMap, error) {
	core, key := c.Core, c.Config.QoS.ConfigMap
	named := fields.OneTermEqualSelector(metav1.ObjectNameField, key.Name)
	// An informer would retry a refusal for ever.
	if _, err := core.ConfigMaps(key.Namespace).List(ctx, metav1.ListOptions{FieldSelector: named.String()}); err != nil {
		return nil, fmt.Errorf("read the QoS policies in ConfigMap %s, which needs list and watch: %w", key, err)
	}
	return &configMap{
		key: key, journal: c.Journal, clock: c.Clock, log: c.Log,
		informer: cache.NewSharedInformer(cache.NewListWatchFromClient(core.RESTClient(), "configmaps", key.Namespace, named), &corev1.ConfigMap{}, 0),
		backup:   backup{maps: core.ConfigMaps(c.Namespace), log: c.Log},
	}, nil
}

// watch asks for a pass once the ConfigMap has been read or found missing, and after each change.
func (c *configMap) watch(ctx context.Context, queue loop.Queue) error {
	changed := func() { queue.Add(reconcile.Request{}) }
	_, err := c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
	})
	go c.informer.RunWithContext(ctx)
	go func() {
		cache.WaitForCacheSync(ctx.Done(), c.informer.HasSynced)
		changed()
	}()
	return err
}

// read returns the policies in force, nil while they are not known, and whether they are the ConfigMap's present ones.
// The pointer changes whenever the ConfigMap does.
func (c *configMap) read(ctx context.Context) (policies *qos.Config, valid bool) {
	if !c.informer.HasSynced() {
		return nil, false
	}
	item, exists, _ := c.informer.GetStore().GetByKey(c.key.String())
	if !exists {
		if c.policies == nil || c.version != "" {
			c.log.Warn("there are no QoS policies, as their ConfigMap doesn't exist; see --qos-config-map", "configMap", c.key.String())
			c.version, c.policies, c.valid = "", &qos.Config{}, true
		}
		return c.policies, c.valid
	}
	object := item.(*corev1.ConfigMap)
	if object.ResourceVersion != c.version {
		c.load(ctx, object)
	}
	if c.valid {
		c.backup.save(ctx, object, c.clock.Now())
	}
	return c.policies, c.valid
}

func (c *configMap) load(ctx context.Context, object *corev1.ConfigMap) {
	policies, mistakes := qos.FromData(object.Data)
	if mistakes == nil {
		c.uid, c.version, c.policies, c.valid = object.UID, object.ResourceVersion, policies, true
		c.log.Info("read the QoS policies", "configMap", c.key.String(), "policies", len(policies.Policies()))
		return
	}
	last := c.policies
	if object.UID != c.uid {
		var err error
		if last, err = c.backup.load(ctx, object.UID); err != nil {
			// Nothing is decided on a guess: the next pass asks again.
			c.log.Warn("can't read the last valid QoS policies", "error", err)
			return
		}
	}
	c.uid, c.version, c.policies, c.valid = object.UID, object.ResourceVersion, new(*last), false
	text := fmt.Sprintf("invalid, so the last valid policies (%d) stay in force: %s", len(last.Policies()), strings.ReplaceAll(mistakes.Error(), "\n", "; "))
	c.journal.Record(c.about(typeLevel, model.OutcomeRefused, model.Note{Code: model.CodeQoSInvalid, Text: text}))
}

// about makes an action whose Event goes on the ConfigMap.
func (c *configMap) about(actionType string, outcome model.Outcome, why model.Note) model.Action {
	return model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text,
		Workload:  model.Workload{Namespace: c.key.Namespace, Kind: "ConfigMap", Name: c.key.Name},
		Regarding: model.Object{APIVersion: "v1", Kind: "ConfigMap", Name: c.key.Name, UID: string(c.uid)},
	}
}
