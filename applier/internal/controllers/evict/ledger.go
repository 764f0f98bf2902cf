package evict

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/kube"
)

const (
	ledgerName = "tare-evictions"
	ledgerKey  = "tare.sh/evictions"
)

// ledger keeps the recent evictions on a Lease, so that the next leader knows them.
// Its optimistic lock also stops a deposed leader from evicting.
type ledger struct {
	reader client.Reader
	writer client.Writer
	key    client.ObjectKey
	// lease is nil until it has been read, and again after a failed write.
	lease   *coordinationv1.Lease
	records []recordV1
}

func (l *ledger) load(ctx context.Context) ([]recordV1, error) {
	if l.lease != nil {
		return l.records, nil
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}}
	if err := l.reader.Get(ctx, l.key, lease); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the recent evictions from Lease %s: %w", l.key, err)
	}
	records, err := kube.Annotation[[]recordV1](lease, ledgerKey)
	if err != nil {
		return nil, fmt.Errorf("the annotation %s of Lease %s is not what Tare wrote: delete the Lease", ledgerKey, l.key)
	}
	l.lease, l.records = lease, records
	return records, nil
}

// save replaces the records. It must follow a load.
func (l *ledger) save(ctx context.Context, records []recordV1) error {
	lease := l.lease
	l.lease = nil
	kube.Annotate(lease, ledgerKey, records)
	if err := optimistic.Save(ctx, l.writer, lease); err != nil {
		return fmt.Errorf("note the recent evictions on Lease %s: %w", l.key, err)
	}
	l.lease, l.records = lease, records
	return nil
}
