package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
)

const (
	maxPDFTime = 2 * time.Minute
	// maxPDFMemory is 1 GB, in WebAssembly's pages.
	maxPDFMemory = 1 << 14
	maxPDFsOpen  = 2
	killGrace    = 5 * time.Second
)

var ErrEngine = errors.New("the PDF engine did not start")

// A Reader reads files. It is safe for concurrent use, and starts its PDF engine on the first PDF.
type Reader struct {
	cacheDir string
	once     sync.Once
	// ready is closed when pool or err is set.
	ready chan struct{}
	pool  pdfium.Pool
	err   error
}

// NewReader returns a Reader that keeps its compiled PDF engine in cacheDir.
func NewReader(cacheDir string) *Reader {
	return &Reader{cacheDir: cacheDir, ready: make(chan struct{})}
}

func (r *Reader) start() {
	defer close(r.ready)
	runtime := wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithMemoryLimitPages(maxPDFMemory)
	// With no cache the engine is only slower to start.
	if cache, err := wazero.NewCompilationCacheWithDir(r.cacheDir); err == nil {
		if r.pool, r.err = newPool(runtime.WithCompilationCache(cache)); r.err == nil {
			return
		}
	}
	r.pool, r.err = newPool(runtime)
}

func newPool(runtime wazero.RuntimeConfig) (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		MaxIdle: maxPDFsOpen, MaxTotal: maxPDFsOpen, RuntimeConfig: runtime, Stdout: io.Discard, Stderr: io.Discard,
		// The default would let the engine see the whole disk.
		FSConfig: wazero.NewFSConfig(),
	})
}

// Close frees the PDF engine, without waiting for one that is still starting.
func (r *Reader) Close() error {
	r.once.Do(func() {
		r.err = errors.New("the reader is closed")
		close(r.ready)
	})
	go func() {
		if <-r.ready; r.pool != nil {
			_ = r.pool.Close() // it fails only if it is closed already
		}
	}()
	return nil
}

// readPDF returns the text of a PDF as one document.
func (r *Reader) readPDF(ctx context.Context, data []byte) (Contents, error) {
	if !bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) {
		return Contents{}, errors.New("not a PDF file")
	}
	// Compiling goes on after ctx ends, so the next call need not begin again.
	r.once.Do(func() { go r.start() })
	select {
	case <-r.ready:
	case <-ctx.Done():
		return Contents{}, ctx.Err()
	}
	if r.err != nil {
		return Contents{}, fmt.Errorf("%w: %w", ErrEngine, r.err)
	}
	engine, err := r.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return Contents{}, fmt.Errorf("%w: %w", ErrEngine, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxPDFTime, fmt.Errorf("the PDF took over %s to read: split it", maxPDFTime))
	defer cancel()
	// Kill takes no lock, so it is only for an engine that is stuck within one page.
	stuck, kill := context.WithCancel(context.Background())
	defer kill()
	cancelKill := context.AfterFunc(stuck, func() { _ = engine.Kill() })
	defer context.AfterFunc(ctx, func() { time.AfterFunc(killGrace, kill) })()
	contents, err := readPages(ctx, engine, data)
	if !cancelKill() {
		return Contents{}, context.Cause(ctx)
	}
	_ = engine.Close() // the text is out, and the instance is thrown away either way
	return contents, err
}

// PDFium joins a word that is split across lines, and leaves a mark where the hyphen was.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x02", "", "\ufffe", "", "\x00", "",
	"ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl")

func readPages(ctx context.Context, engine pdfium.Pdfium, data []byte) (Contents, error) {
	file, err := engine.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) {
		return Contents{}, errors.New("the PDF has a password: save a copy with none")
	} else if err != nil {
		return Contents{}, fmt.Errorf("the PDF is damaged: %w", err)
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return Contents{}, fmt.Errorf("the PDF is damaged: %w", err)
	}
	var contents Contents
	var text strings.Builder
	var pictured []int
	for i := range count.PageCount {
		if ctx.Err() != nil {
			return Contents{}, context.Cause(ctx)
		}
		page := pdfPage{engine, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}}}
		written, textErr := page.text()
		if more, err := page.showsMore(written); textErr != nil || err != nil {
			contents.fault("page %d is damaged", i+1)
		} else if more {
			pictured = append(pictured, i+1)
		}
		if text.WriteString(written + "\n\n"); text.Len() > maxTextBytes {
			return Contents{}, errTooLong
		}
	}
	d := Document{Text: strings.TrimSpace(text.String())}
	if d.Text == "" {
		return Contents{}, errors.New("the PDF has no text layer: if it is a scan, run OCR on it")
	}
	if len(pictured) > 0 {
		contents.fault("%s: a scan or a large picture, whose text is not read: run OCR on the file", numbered("page", pictured))
	}
	if title, err := engine.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: "Title"}); err == nil {
		d.Title = Line(title.Value, maxTitle)
	}
	contents.Documents = []Document{d}
	return contents, nil
}
