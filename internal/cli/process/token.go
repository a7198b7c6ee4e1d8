package process

import (
	"os"
	"strings"
	"sync"

	"github.com/planward/planward/internal/run/proof"
)

// TokenVariable holds the token that proves the user's name.
const TokenVariable = "PLANWARD_TOKEN"

// Signer returns the user's, or nil if they have set no token.
var Signer = sync.OnceValue(func() *proof.Signer {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return proof.NewSigner(token)
	}
	return nil
})
