package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/store/blob"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
)

// usersKind is the kind of record by which a store knows each namespace that uses
// it. The name is the namespace's id, which no other server's shares, and the data
// says where it is, for a person.
const usersKind = "namespaces"

// Enlist records that a namespace's runs keep blobs in a store.
func Enlist(ctx context.Context, store *blob.Store, n Namespace, place string) error {
	described, err := n.describe(ctx)
	if err != nil {
		return err
	}
	id := described.GetNamespaceInfo().GetId()
	if _, err = store.GetRecord(ctx, usersKind, id); errors.Is(err, blob.ErrMissing) {
		err = store.PutRecord(ctx, usersKind, id, []byte(place))
	}
	return err
}

// users returns every namespace that uses the store, or fails if one is out of reach.
func (j Job) users(ctx context.Context) ([]Namespace, error) {
	described, err := j.describe(ctx)
	if err != nil {
		return nil, err
	}
	own := described.GetNamespaceInfo().GetId()
	ids, err := j.Store.ListRecords(ctx, usersKind)
	if err != nil {
		return nil, err
	}
	if !j.OwnsStore && !slices.Contains(ids, own) {
		return nil, fmt.Errorf("no worker of namespace %s is known to use %s: give the workers' --config and --data-dir, or start `planward worker` once with these", j.Name, j.Store)
	}
	users := []Namespace{j.Namespace}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id == own }) {
		other, err := j.Service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Id: id})
		if isNotFound(err) || errors.As(err, new(*serviceerror.NamespaceNotFound)) {
			place, _ := j.Store.GetRecord(ctx, usersKind, id)
			return nil, fmt.Errorf("%s also holds the blobs of %q, whose runs cannot be read from here: give each server its own blob store. If those runs no longer exist, delete records/%s/%s.rec there",
				j.Store, place, usersKind, id)
		}
		if err != nil {
			return nil, fmt.Errorf("describe namespace %s, which also uses %s: %w", id, j.Store, err)
		}
		users = append(users, Namespace{j.Service, other.GetNamespaceInfo().GetName()})
	}
	return users, nil
}
