package applying

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"path"

	"google.golang.org/protobuf/encoding/protowire"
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
	url string
	// request is a TxnRequest with this many puts.
	request []byte
	puts    int
}

// Field numbers of etcd's API.
const (
	txnSuccess protowire.Number = 2
	opPut      protowire.Number = 2
	putKey     protowire.Number = 1
	putValue   protowire.Number = 2
)

func appendField(out []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), value)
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
	put := appendField(appendField(nil, putKey, []byte(key)), putValue, value.Bytes())
	l.request = appendField(l.request, txnSuccess, appendField(nil, opPut, put))
	if l.puts++; l.puts < mostPuts && len(l.request) < mostBytes {
		return nil
	}
	return l.flush(ctx)
}

// grpc speaks HTTP/2 without TLS. etcd's JSON gateway would spend milliseconds on each pod.
var grpc = func() *http.Client {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Client{Transport: &http.Transport{Protocols: &protocols}}
}()

func (l *loader) flush(ctx context.Context) error {
	// A message follows a byte that says it is not compressed, and its length.
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(l.request))), l.request...)
	l.request, l.puts = l.request[:0], 0
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url+"/etcdserverpb.KV/Txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/grpc")
	reply, err := grpc.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err == nil && reply.Trailer.Get("Grpc-Status") != "0" {
		err = fmt.Errorf("write to etcd: %s %s", reply.Header.Get("Grpc-Message"), reply.Trailer.Get("Grpc-Message"))
	}
	return err
}
