package workflows

import (
	"testing"

	"github.com/planward/planward/internal/run/wire"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
)

func TestATimeOutAfterAHandBackIsALostAttempt(t *testing.T) {
	handBack := temporal.NewApplicationError("this worker has other settings than that run", wire.ErrorHandedBack)
	if !handedBack(handBack) {
		t.Error("a hand-back is not taken as one")
	}
	for _, kind := range []enumspb.TimeoutType{enumspb.TIMEOUT_TYPE_HEARTBEAT, enumspb.TIMEOUT_TYPE_START_TO_CLOSE} {
		err := temporal.NewTimeoutError(kind, handBack)
		if handedBack(err) || cause(err) != "the worker stopped answering during the call" {
			t.Errorf("%s: handed back is %v, and the cause %q", kind, handedBack(err), cause(err))
		}
	}
}
