package crash

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"time"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/model/scripted"
)

// A point is a moment of a call: the nth to a tool, or for a task of the model.
type point struct {
	name string
	nth  int
	// served is false before the other side acts on the request, and true after.
	served bool
}

func (p point) String() string {
	if p.served {
		return fmt.Sprintf("%s %d, served", p.name, p.nth)
	}
	return fmt.Sprintf("%s %d, not served", p.name, p.nth)
}

// A proxy stands before the shop and its scripted model. It holds the request
// at one point until the caller is gone.
type proxy struct {
	shop *shop.Shop
	hold point
	held chan struct{}

	mu       sync.Mutex
	arrived  map[string]int
	arrivals []time.Time
}

func newProxy(hold point) *proxy {
	return &proxy{shop: shop.New(), hold: hold, held: make(chan struct{}), arrived: map[string]int{}}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A hang-up is noticed only once the body has been read.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	task := r.Header.Get("X-Planward-Task")
	var behind http.Handler = p.shop
	if task != "" {
		behind = scripted.Handler(shop.Script)
	}
	name := cmp.Or(task, path.Base(r.URL.Path))
	p.mu.Lock()
	p.arrived[name]++
	p.arrivals = append(p.arrivals, time.Now())
	hold := name == p.hold.name && p.arrived[name] == p.hold.nth
	p.mu.Unlock()
	if !hold {
		behind.ServeHTTP(w, r)
		return
	}
	if p.hold.served {
		behind.ServeHTTP(httptest.NewRecorder(), r)
	}
	close(p.held)
	<-r.Context().Done()
}

func (p *proxy) counts() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.arrived)
}

// firstSince returns when the first request after a time arrived, if one has.
func (p *proxy) firstSince(since time.Time) (time.Time, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, at := range p.arrivals {
		if at.After(since) {
			return at, true
		}
	}
	return time.Time{}, false
}
