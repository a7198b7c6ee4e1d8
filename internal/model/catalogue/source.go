package catalogue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/planward/planward/plan"
)

const (
	maxListBytes = 64 << 20
	fetchTimeout = 2 * time.Minute
)

// A Source is a public list of models.
type Source struct {
	Name, URL string
	parse     func([]byte) (map[string]Model, error)
}

// Sources are in order of trust. LiteLLM follows the model makers' own price
// pages most closely, and catwalk has the resellers that it lacks.
var Sources = []Source{
	{"litellm", "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json", parseLiteLLM},
	{"catwalk", "https://catwalk.charm.land/v2/providers", parseCatwalk},
}

// Fetch reads the source's list from an address or a file. A list from an
// address is dated today, and one from a file by the file's last change.
func (s Source) Fetch(ctx context.Context, from string) (List, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	body, date, err := open(ctx, from)
	if err != nil {
		return List{}, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxListBytes+1))
	if err != nil {
		return List{}, err
	}
	if len(data) > maxListBytes {
		return List{}, fmt.Errorf("it is over %d MiB", maxListBytes>>20)
	}
	models, err := s.parse(data)
	if err != nil {
		return List{}, fmt.Errorf("it is not in the format of %s: %w", s.Name, err)
	}
	for _, m := range models {
		if m.Price != nil {
			return List{Date: date.UTC().Format(time.DateOnly), Models: models}, nil
		}
	}
	return List{}, fmt.Errorf("it holds no price in the format of %s", s.Name)
}

func open(ctx context.Context, from string) (io.ReadCloser, time.Time, error) {
	if !strings.HasPrefix(from, "http://") && !strings.HasPrefix(from, "https://") {
		info, err := os.Stat(from)
		if err != nil {
			return nil, time.Time{}, err
		}
		file, err := os.Open(from)
		return file, info.ModTime(), err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from, nil)
	var response *http.Response
	if err == nil {
		response, err = http.DefaultClient.Do(request)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		// The wrapper quotes the address, in which a mirror may take a token.
		err = wrapper.Err
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, time.Time{}, errors.Join(fmt.Errorf("the server answered HTTP %d", response.StatusCode), response.Body.Close())
	}
	return response.Body, time.Now(), nil
}

// known takes a price of zero for unknown, as it is for subscriptions, unless
// the model's name says that it is free.
func known(name string, p plan.Price) *plan.Price {
	if !p.Valid() || p.Input == 0 && p.Output == 0 && !strings.HasSuffix(name, ":free") {
		return nil
	}
	return &p
}

// round drops the noise of binary fractions from a rate.
func round(rate float64) float64 { return math.Round(rate*1e6) / 1e6 }
