package applying

import (
	"bytes"
	"context"
	"path"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// etcd takes 128 operations and 1.5 MiB in a transaction.
const (
	mostPuts  = 128
	mostBytes = 1 << 20
)

// loader writes objects into the benchmark's own etcd, as the API server stores them. Through
// the API server, with its validation and managed fields, 50,000 pods would take many minutes.
type loader struct {
	etcd etcdserverpb.KVClient
	// puts wait for the next transaction, and have this many bytes.
	puts  []*etcdserverpb.RequestOp
	bytes int
}

var stored = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// put queues an object. folder is the name of its kind in etcd.
func (l *loader) put(ctx context.Context, folder string, object client.Object) error {
	kind, err := apiutil.GVKForObject(object, scheme.Scheme)
	if err != nil {
		return err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetResourceVersion("")
	var value bytes.Buffer
	if err := stored.Encode(object, &value); err != nil {
		return err
	}
	key := path.Join("/registry", folder, object.GetNamespace(), object.GetName())
	put := &etcdserverpb.PutRequest{Key: []byte(key), Value: value.Bytes()}
	l.puts = append(l.puts, &etcdserverpb.RequestOp{Request: &etcdserverpb.RequestOp_RequestPut{RequestPut: put}})
	if l.bytes += value.Len(); len(l.puts) < mostPuts && l.bytes < mostBytes {
		return nil
	}
	return l.flush(ctx)
}

func (l *loader) flush(ctx context.Context) error {
	_, err := l.etcd.Txn(ctx, &etcdserverpb.TxnRequest{Success: l.puts})
	l.puts, l.bytes = nil, 0
	return err
}
