package runs

import (
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// ErrDenied means that the cluster was reached, and did not accept the client.
var ErrDenied = errors.New("refused access")

// denied returns an ErrDenied if err is one, and otherwise nil.
func denied(err error) error {
	if refused, ok := errors.AsType[*serviceerror.PermissionDenied](err); ok {
		return fmt.Errorf("%w: %w", ErrDenied, refused)
	}
	// A proxy in front of the cluster answers so, and Temporal has no type for it.
	if status.Code(err) == codes.Unauthenticated {
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return nil
}
